#include "logs/failure_text.hpp"

#include "model/basics/names.hpp"

namespace sandglass {
namespace {

bool is_status_code(std::string_view word) {
  return word.size() == 3 && (word[0] == '4' || word[0] == '5') &&
         word.find_first_not_of("0123456789") == std::string_view::npos;
}

std::set<std::string> words_of(std::string_view text) {
  std::string plain = to_lower(text);
  std::ranges::replace_if(
      plain, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  std::set<std::string> words;
  for (const std::string_view word : split_words(plain)) {
    if (word.size() > 2) words.emplace(word);
  }
  // A masked word is one that no run says, so it counts against a match.
  for (auto count = std::ranges::count(text, '*'); count > 0; --count) words.emplace(count, '*');
  return words;
}

bool has_any(std::string_view text, const Names& parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

/// What failed, and why.
std::pair<std::string_view, std::string_view> halves_of(std::string_view failure) {
  const size_t colon = std::min(failure.find(": "), failure.size());
  return {failure.substr(0, colon), failure.substr(colon)};
}

/// Whether nearly all of the shorter one's words are in the other, and any status code is the same.
bool say_the_same(std::string_view one, std::string_view other) {
  std::set<std::string> fewer = words_of(one);
  std::set<std::string> more = words_of(other);
  if (fewer.size() > more.size()) std::swap(fewer, more);
  if (fewer.empty()) return more.empty() && one == other;
  const auto is_shared = [&](const std::string& word) { return more.contains(word); };
  const auto is_other_code = [&](const std::string& word) {
    return is_status_code(word) && !is_shared(word);
  };
  return 5 * std::ranges::count_if(fewer, is_shared) >= 4 * std::ssize(fewer) &&
         std::ranges::none_of(fewer, is_other_code);
}

/// Its first line, up to any remark that a reader has put after it.
std::string_view without_remark(std::string_view failure) {
  constexpr size_t longest = 400;
  // In UTF-8, what begins lower is a Latin letter or sign.
  const auto* other_script = std::ranges::find_if(failure, [](unsigned char byte) { return byte >= 0xCA; });
  // Right at the start or after a colon, it is the error itself.
  if (const auto head = trim({failure.begin(), other_script}); head.empty() || head.ends_with(':'))
    other_script = failure.end();
  return trim(failure.substr(
      0, std::min({longest, static_cast<size_t>(other_script - failure.begin()), failure.find(" <-"),
                   failure.find(" # "), failure.find(" // "), failure.find('\n')})));
}

/// An id, a number, a path or an address, which differs from run to run.
bool is_a_value(std::string_view word) {
  return word.find_first_of("0123456789/@=") != std::string_view::npos && !is_status_code(word);
}

/// Each word gives way to what `reword` makes of it. The quotes and stops around it stay.
template <class Reword>
std::string reworded(std::string_view failure, Reword reword) {
  std::vector<std::string> words;
  for (const std::string_view word : split_words(without_remark(failure))) {
    const size_t start = std::min(word.find_first_not_of("\"'([{"), word.size());
    const size_t end = std::max(word.find_last_not_of("\"')]},:;.") + 1, start);
    const std::string_view core = word.substr(start, end - start);
    if (!word.empty()) words.push_back(std::string{word}.replace(start, core.size(), reword(core)));
  }
  return join(words, " ");
}

}  // namespace

std::string without_values(std::string_view failure) {
  return reworded(failure, [](std::string_view word) { return is_a_value(word) ? "#" : word; });
}

std::string shareable(std::string_view failure, const Vocabulary& known, const std::set<std::string>& names) {
  return reworded(failure, [&](std::string_view word) {
    return is_a_value(word) || names.contains(std::string{word}) ? "#" : known.covers(word) ? word : "*";
  });
}

bool is_unreachable(std::string_view failure) {
  return has_any(failure, {"Connection re", "disconnected", "502", "connection attempts failed"});
}

bool tells_of_failure(std::string_view message) {
  return has_any(to_lower(message),
                 {"failed", "could not", "unable to", "timed out", "error:", "exception:", "connection re",
                  "not ready", "not become ready", "unreachable", "oomkilled", "aborted", "died", "crashed"});
}

bool may_be_of_a_sandboxs_server(std::string_view message) {
  return has_any(message, {"Connection re"}) &&
         !has_any(to_lower(message), {"https://", "redis", "postgres", "sql"});
}

bool is_failed_request(std::string_view message) {
  const size_t version = message.find("HTTP/");
  // A service outside, such as a model's, is reached over TLS.
  if (version == std::string_view::npos || (has_any(message, {"https://"}) && !has_any(message, {"andbox"})))
    return false;
  const Names words = split_words(message.substr(version));
  if (words.size() < 2 || !is_status_code(words[1])) return false;
  // A client's look-up may well find nothing, and a server's 4xx is its own caller's mistake.
  return words[1].front() == '5' || has_any(message, {"POST http"});
}

bool says_it_is_gone(std::string_view failure) {
  return has_any(failure, {"No such container"});
}

bool says_the_name_is_taken(std::string_view failure) {
  return has_any(failure, {"already in use"});
}

bool says_it_timed_out(std::string_view failure) {
  return has_any(failure, {"Timeout", "timed out"});
}

bool is_of_a_renewal(std::string_view failure) {
  return has_any(failure, {"renew"});
}

bool is_of_reconciliation(std::string_view failure) {
  return has_any(failure, {"reconciliation"});
}

bool is_same_failure(std::string_view logged, std::string_view simulated) {
  if (logged == simulated && !logged.empty()) return true;
  const auto [what, why] = halves_of(logged);
  const auto [run_what, run_why] = halves_of(simulated);
  const Names closed{"NoneType", "closed"};
  if (logged.empty()) return is_unreachable(run_why) || has_any(run_why, closed);
  // The reason of a logged exception is in its traceback.
  if (why.empty()) return say_the_same(what, run_what);
  if (is_unreachable(why) || is_unreachable(run_why)) return is_unreachable(why) && is_unreachable(run_why);
  return (has_any(why, closed) && has_any(run_why, closed)) ||
         (say_the_same(what, run_what) && say_the_same(why, run_why));
}

}  // namespace sandglass
