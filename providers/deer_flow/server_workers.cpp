#include "providers/deer_flow/server_workers.hpp"

#include <algorithm>

namespace sandglass::deer_flow {
namespace {

std::vector<std::string> command_words(std::string command) {
  std::ranges::replace_if(
      command, [](char letter) { return contains(std::string_view{"\t\n'\"\\;="}, letter); }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split_words(command)) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

/// What follows the last of those words.
std::optional<std::string> value_after(const std::vector<std::string>& words, const Names& names) {
  std::optional<std::string> value;
  for (size_t index = 0; index < words.size(); ++index) {
    if (contains(names, words[index])) value = index + 1 < words.size() ? words[index + 1] : "";
    if (contains(names, "-w") && words[index].size() > 2 && words[index].starts_with("-w"))
      value = words[index].substr(2);
  }
  return value;
}

}  // namespace

std::optional<std::string> workers_started_by(const std::string& command, const Variables& environment,
                                              bool knows_environment) {
  const std::vector<std::string> words = command_words(command);
  const auto runs = [&](const std::string& program) {
    return std::ranges::any_of(
        words, [&](const std::string& word) { return word == program || word.ends_with('/' + program); });
  };
  const auto variable = [&](std::string_view name) {
    const auto set = environment.find(name);
    const auto assigned = value_after(words, {name});
    return assigned || set == environment.end() ? assigned : std::optional{set->second};
  };
  const bool is_gunicorn = runs("gunicorn");
  const bool is_uvicorn = !is_gunicorn && runs("uvicorn");
  if (is_uvicorn && contains(words, "--reload")) return "1";
  const Names flags = is_gunicorn ? Names{"--workers", "-w"} : Names{"--workers"};
  if (auto count = value_after(words, flags)) return count;
  if (!knows_environment) return std::nullopt;
  if (is_gunicorn) {
    const std::vector<std::string> more = command_words(variable("GUNICORN_CMD_ARGS").value_or(""));
    if (auto count = value_after(more, flags)) return count;
    // With neither, a gunicorn.conf.py in the image may say.
    const bool has_config =
        value_after(more, {"-c", "--config"}) ||
        value_after({std::ranges::find(words, "gunicorn"), words.end()}, {"-c", "--config"});
    return has_config ? std::nullopt : variable("WEB_CONCURRENCY");
  }
  if (!is_uvicorn && !words.empty()) return std::nullopt;
  if (auto count = variable("UVICORN_WORKERS")) return count;
  if (auto count = variable("WEB_CONCURRENCY")) return count;
  return is_uvicorn && !contains(words, "--env-file") ? std::optional<std::string>{"1"} : std::nullopt;
}

}  // namespace sandglass::deer_flow
