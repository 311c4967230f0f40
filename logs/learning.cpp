#include "logs/learning.hpp"

#include <set>

#include "logs/dialect.hpp"
#include "logs/line_meaning.hpp"
#include "logs/pattern.hpp"
#include "model/basics/names.hpp"
#include "scenarios/format/config_format.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

constexpr uint64_t hours_to_learn_from = 12;
/// A shorter wording would be found in lines about other things.
constexpr int64_t fewest_letters = 5;

int64_t letters_in(const LoggingCall& call) {
  return std::ranges::count_if(join(call.literals, ""),
                               [](unsigned char each) { return std::isalpha(each) != 0; });
}

/// Nothing unless the call could have written the message.
std::optional<Names> values_in(std::string_view message, const LoggingCall& call) {
  if (!message.starts_with(call.literals.front())) return std::nullopt;
  message.remove_prefix(call.literals.front().size());
  Names values;
  for (const std::string& literal : std::span{call.literals}.subspan(1)) {
    // A logged exception follows the last value.
    const size_t end = literal.empty() ? std::min(message.find(": "), message.size()) : message.find(literal);
    if (end == std::string_view::npos) return std::nullopt;
    values.push_back(message.substr(0, end));
    message.remove_prefix(end + literal.size());
  }
  return values;
}

/// What the runs have shown of one call.
struct Observed {
  int64_t count = 0;
  int64_t at_start = 0;
  int64_t first_seen = 0;
  bool came_with_no_fault = false;
  std::optional<LogLine> in_table;
  std::map<std::optional<LogEvent>, int64_t> meanings;
  std::map<size_t, int64_t> sandbox_values;  ///< by position
  std::map<size_t, int64_t> thread_values;

  /// The position that holds it at least half of the time.
  std::optional<size_t> usual(const std::map<size_t, int64_t>& values) const {
    const auto found =
        std::ranges::find_if(values, [&](const auto& each) { return 2 * each.second >= count; });
    return found == values.end() ? std::nullopt : std::optional{found->first};
  }

  bool names_one() const { return usual(sandbox_values) || usual(thread_values); }

  std::optional<LogEvent> meaning(bool is_warning) const {
    // Such a warning only repeats the config.
    if (is_warning && count > 0 && at_start == count && came_with_no_fault) return std::nullopt;
    if (count == 0) return is_warning ? std::optional{LogEvent::Complains} : std::nullopt;
    const auto most = std::ranges::max_element(meanings, {}, [](const auto& each) { return each.second; });
    const bool needs_all = most->first == LogEvent::Starts || most->first == LogEvent::ShutsDown;
    return needs_all && most->second < count ? std::nullopt : most->first;
  }
};

class Learner {
 public:
  Learner(const ProviderInfo& provider, std::vector<LoggingCall> calls)
      : provider_(provider), calls_(std::move(calls)) {
    std::erase_if(calls_, [](const LoggingCall& call) { return letters_in(call) < fewest_letters; });
    // The first that fits counts, so the wordiest come first.
    std::ranges::stable_sort(calls_, std::greater{}, letters_in);
    observed_.resize(calls_.size());
  }

  void watch(const Ledger& ledger) {
    const auto aliases = threads_by_alias(ledger);
    std::vector<LoggedLine> lines;
    std::vector<Observed*> of_line;
    for (size_t index = 0; index < ledger.trace.events.size(); ++index) {
      const auto* logged = ledger.trace.events[index].as<event::Logged>();
      if (logged == nullptr) continue;
      const std::string_view message = trim(ledger.trace.text(logged->message));
      for (size_t call = 0; call < calls_.size(); ++call) {
        const auto values = values_in(message, calls_[call]);
        if (!values) continue;
        Observed& seen = *of_line.emplace_back(&observed_[call]);
        if (seen.count++ == 0) seen.first_seen = ++calls_seen_;
        if (provider_.logs != nullptr) seen.in_table = provider_.logs->parse_message(message);
        LoggedLine& line = lines.emplace_back(LoggedLine{EventId{index}, calls_[call].is_warning});
        read_values(ledger, aliases, *values, seen, line);
        break;
      }
    }
    find_meanings(ledger, lines);
    for (size_t index = 0; index < lines.size(); ++index) {
      ++of_line[index]->meanings[lines[index].meaning];
      of_line[index]->at_start += lines[index].at_start ? 1 : 0;
      of_line[index]->came_with_no_fault |=
          ledger.faults.empty() || before(lines[index].event, ledger.faults.front().struck);
    }
  }

  std::vector<LogMessage> messages() const {
    std::set<std::string_view> files_that_ran;
    for (size_t index = 0; index < calls_.size(); ++index) {
      if (observed_[index].count > 0) files_that_ran.insert(calls_[index].file);
    }
    std::vector<LogMessage> learned;
    std::vector<std::string> wordings;
    for (size_t index = 0; index < calls_.size(); ++index) {
      const LoggingCall& call = calls_[index];
      const bool is_known = provider_.logs != nullptr && (call.is_warning || observed_[index].in_table);
      if (is_known || !files_that_ran.contains(call.file)) continue;
      learned.push_back({pattern_of(call, observed_[index]), event_of(index)});
      wordings.push_back(call.is_warning ? "" : join(call.literals, "x"));
    }
    // A line that tells nothing is listed only if a later pattern would take it for something else.
    for (size_t index = learned.size(); index-- > 0;) {
      const auto mistakes_it = [&](const LogMessage& later) {
        return later.event && match_pattern(later.pattern, wordings[index]);
      };
      if (!learned[index].event && !wordings[index].empty() &&
          std::ranges::none_of(std::span{learned}.subspan(index + 1), mistakes_it))
        learned.erase(learned.begin() + static_cast<ptrdiff_t>(index));
    }
    return learned;
  }

 private:
  static void read_values(const Ledger& ledger, const std::map<std::string, ThreadId>& aliases,
                          const Names& values, Observed& seen, LoggedLine& line) {
    for (size_t position = 0; position < values.size(); ++position) {
      const std::string_view value = values[position];
      const auto as_thread = aliases.find(sandbox_of(value));
      const auto alias = as_thread != aliases.end() ? as_thread : aliases.find(std::string{value});
      if (alias == aliases.end()) continue;
      ++(alias == as_thread ? seen.thread_values : seen.sandbox_values)[position];
      if (!line.thread) line.thread = alias->second;
    }
    for (size_t index = 0; index < ledger.incarnations.size(); ++index) {
      const IncarnationRecord& made = ledger.incarnations[index];
      const bool is_named =
          line.thread ? made.thread == line.thread : contains(values, ledger.trace.text(made.name));
      if (is_named && before(made.created, line.event)) line.sandbox = IncarnationId{index};
    }
  }

  std::optional<LogEvent> meaning_of(size_t index) const {
    const Observed& seen = observed_[index];
    if (seen.in_table) return seen.in_table->event;
    return seen.meaning(calls_[index].is_warning);
  }

  std::optional<LogEvent> event_of(size_t index) const {
    const auto meaning = meaning_of(index);
    if (!meaning || calls_[index].is_warning) return meaning;
    const bool is_nameless = !observed_[index].names_one();
    const bool is_of_gateway = meaning == LogEvent::Starts || meaning == LogEvent::ShutsDown;
    for (size_t other = 0; other < calls_.size(); ++other) {
      const auto its = meaning_of(other);
      const bool says_it_already =
          its == meaning && (observed_[other].in_table ||
                             (is_of_gateway && observed_[other].first_seen < observed_[index].first_seen));
      if (says_it_already || (is_nameless && !is_of_gateway && its && is_handover(*its))) return std::nullopt;
    }
    return meaning;
  }

  /// "sandbox", "thread", a setting that the text before it names, or nothing.
  std::string_view name_of_value(const LoggingCall& call, const Observed& seen, size_t position) const {
    if (seen.usual(seen.sandbox_values) == position) return "sandbox";
    if (seen.usual(seen.thread_values) == position) return "thread";
    const std::string& before_it = call.literals[position];
    const std::string_view last_word = std::string_view{before_it}.substr(before_it.find_last_of(" (") + 1);
    for (const SettingRule& rule : provider_.application->config.rules(provider_)) {
      if (rule.type == SettingRule::Type::Integer && last_word == std::string{rule.name} + "=")
        return rule.name;
    }
    return {};
  }

  std::string pattern_of(const LoggingCall& call, const Observed& seen) const {
    std::string pattern;
    for (size_t position = 0; position < call.literals.size(); ++position) {
      for (const char letter : call.literals[position]) {
        // A log may have lost the symbol that a message begins with.
        if (pattern.empty() && (letter == ' ' || (letter & 0x80) != 0) && position == 0) continue;
        pattern += letter == '{' ? std::string{"{}"} : std::string{letter};
      }
      if (position + 1 < call.literals.size())
        pattern += "{" + std::string{name_of_value(call, seen, position)} + "}";
    }
    return pattern;
  }

  const ProviderInfo& provider_;
  std::vector<LoggingCall> calls_;
  std::vector<Observed> observed_;  ///< for each of those
  int64_t calls_seen_ = 0;
};

}  // namespace

std::vector<LogMessage> learn_messages(Simulator& simulator, const Campaign& campaign,
                                       const std::vector<LoggingCall>& calls) {
  Learner learner{*campaign.base.provider, calls};
  for (uint64_t run = 0; run < hours_to_learn_from; ++run) {
    const Scenario scenario = scenario_for(campaign, run);
    learner.watch(Ledger{scenario, simulator.run(scenario, {.logs = true})});
  }
  return learner.messages();
}

}  // namespace sandglass
