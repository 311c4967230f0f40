#include "reports/story/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "model/catalog/fault.hpp"
#include "model/catalog/native_provider.hpp"
#include "model/oracle/decisions/titles.hpp"

namespace sandglass {
namespace {

constexpr size_t longest_code = 300;

/// Finds the line to fix, in the project's own code wherever the run has any.
class Blame {
 public:
  Blame(const Ledger& ledger, const ReadSource& read_source)
      : ledger_(ledger), trace_(ledger.trace), read_source_(read_source) {}

  Story::SourceLine line_of(EventId decided, const Violation& violation) const {
    EventId event = with_stack(ledger_, decided);
    std::vector<StackFrame> frames = projects_frames(event);
    const bool is_own_step = !frames.empty();
    for (const EventId other : {nearest_of_caller(decided, violation.at), violation.offender}) {
      if (frames.empty() && other) frames = projects_frames(event = other);
    }
    // All of this story is in an adapter.
    if (frames.empty())
      std::ranges::copy(deciding_frames(ledger_, event = with_stack(ledger_, decided)),
                        std::back_inserter(frames));
    if (frames.empty()) return {};
    if (!std::ranges::all_of(frames, [&](const StackFrame& frame) { return only_passes_on(frame); }))
      std::erase_if(frames, [&](const StackFrame& frame) { return only_passes_on(frame); });

    const Event& step = trace_[decided];
    const bool is_entry = step.as<event::MethodBegan>() != nullptr ||
                          step.as<event::MethodEnded>() != nullptr || step.as<event::Got>() != nullptr;
    // A hand-over or a release is decided where the provider is entered, whatever that then does.
    if (is_entry && event == decided && is_own_step && is_projects(trace_.stack(step.stack).back()) &&
        !only_passes_on(trace_.stack(step.stack).back()))
      return shown(trace_.stack(step.stack).back());
    if (is_entry && (event != violation.offender || is_own_step)) return shown(frames.front());
    // A function that returns the answer as it comes leaves the decision to its caller.
    if (frames.size() > 1 && shown(frames.back()).code.starts_with("return ")) frames.pop_back();
    const bool is_wrong_stop = step.as<event::StopSent>() != nullptr && violation.invariant != "no-leak";
    while (frames.size() > 1 &&
           (is_whole_function(frames.back()) || (is_wrong_stop && always_gets_there(frames.back()))))
      frames.pop_back();
    return shown(frames.back());
  }

 private:
  /// An adapter, and a stand-in that it supplies, import sandglass or lie outside the checkout.
  bool is_projects(const StackFrame& frame) const {
    if (frame.file.empty()) return true;
    const std::vector<std::string>& lines = read_source_(std::string{frame.file});
    return !lines.empty() && std::ranges::none_of(lines, [](const std::string& line) {
      return line.starts_with("import sandglass") || line.starts_with("from sandglass");
    });
  }

  std::vector<StackFrame> projects_frames(EventId event) const {
    std::vector<StackFrame> frames;
    for (const auto stack : {deciding_frames(ledger_, event), trace_.stack(trace_[event].stack)}) {
      if (frames.empty())
        std::ranges::copy_if(stack, std::back_inserter(frames),
                             [&](const StackFrame& frame) { return is_projects(frame); });
    }
    return frames;
  }

  /// The last step before it, or else the first after it, that its caller takes in the project's code.
  EventId nearest_of_caller(EventId decided, EventId end) const {
    const CallerId caller = trace_[decided].caller;
    EventId found;
    for (size_t index = 0; caller && index <= std::max(decided.index(), end.index()); ++index) {
      if (found && index > decided.index()) break;
      if (trace_.events[index].caller == caller && !projects_frames(EventId{index}).empty())
        found = EventId{index};
    }
    return found;
  }

  /// As a decorator's wrapper does.
  bool only_passes_on(const StackFrame& frame) const {
    const std::string code = shown(frame).code;
    return code.find("*args, **kw") != std::string::npos && !code.starts_with("def ");
  }

  /// Whether the function has no branch, loop or lock before that line, and so has decided nothing.
  bool always_gets_there(const StackFrame& frame) const {
    for (int line = frame.line; !frame.file.empty() && line > 0; --line) {
      const std::string text = line_in(read_source_, std::string{frame.file}, line);
      Names words = split_words(text);
      std::erase(words, "async");
      if (words.empty()) continue;
      if (words.front() == "def") return true;
      if (contains(Names{"if", "for", "while", "with", "match"}, words.front())) return false;
    }
    return false;
  }

  bool is_whole_function(const StackFrame& frame) const {
    const auto line = [&](int offset) {
      return frame.file.empty() ? "" : line_in(read_source_, std::string{frame.file}, frame.line + offset);
    };
    const int header = line(-1).starts_with(R"(""")") ? -2 : -1;
    const auto begins_function = [](const std::string& text) {
      return text.starts_with("def ") || text.starts_with("async def ");
    };
    const std::string next = line(1).empty() ? line(2) : line(1);
    if (begins_function(line(0))) return true;
    return begins_function(line(header)) && (next.empty() || begins_function(next) || next.starts_with('@'));
  }

  Story::SourceLine shown(const StackFrame& frame) const {
    const std::string file{frame.file};
    return {std::string{frame.function}, file, frame.line,
            file.empty() ? "" : line_in(read_source_, file, frame.line).substr(0, longest_code)};
  }

  const Ledger& ledger_;
  const Trace& trace_;
  const ReadSource& read_source_;
};

/// The error's type, and its words up to the first stop if there are not too many.
std::string first_clause_of_error(std::string_view summary) {
  constexpr std::string_view lead_in = "failed: ";
  constexpr size_t longest_clause = 90;
  const size_t start = summary.find(lead_in);
  const std::string_view error =
      start == std::string_view::npos ? summary : summary.substr(start + lead_in.size());
  const size_t type_end = std::min(error.find(": "), error.size());
  size_t end = error.size();
  for (const std::string_view stop : {": ", ". ", "; ", " (", " {"})
    end = std::min(end, error.find(stop, type_end + 2));
  Names words = split_words(error.substr(0, end <= longest_clause ? end : type_end));
  // Ids and numbers are of one run, and a title is of all.
  std::erase_if(words, [](std::string_view word) {
    return !word.ends_with(':') && word.find_first_of("0123456789") != std::string_view::npos;
  });
  return join(words, " ");
}

std::string setting_text(const ConfigValue& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

CauseNeeds needs_of(const Ledger& ledger, const Finding& finding) {
  CauseNeeds needs{.gateways = static_cast<int>(ledger.trace.gateways.size()),
                   .assumptions = finding.assumes};
  for (const std::string& fault : finding.faults) {
    const std::string effect{name_of(fault_of(find_named(faults(), "fault", fault).action).effect)};
    if (!effect.empty() && !contains(needs.effects, effect)) needs.effects.push_back(effect);
  }
  for (const auto& [key, value] : ledger.scenario.config) needs.settings[key] = setting_text(value);
  // A search gives every adapter a Redis, whether or not it has a use for one.
  const auto is_on_redis = [](const Event& event) {
    return event.as<event::Call>() != nullptr && event.as<event::Call>()->service == Service::Redis;
  };
  if (ledger.scenario.provider->has(Trait::Adapter) && std::ranges::none_of(ledger.trace.events, is_on_redis))
    std::erase_if(needs.settings, [](const auto& setting) { return setting.second == "redis"; });
  return needs;
}

/// Any number of an adapter's functions may only carry out a stop, so a reaper's and an eviction's may differ
/// in nothing but where they began.
std::string code_that_decided(const Ledger& ledger, EventId event) {
  const Event& step = ledger.trace[event];
  const std::span<const StackFrame> stack = ledger.trace.stack(step.stack);
  std::string function = deciding_function(ledger, event);
  if (!ledger.scenario.provider->has(Trait::Adapter) || step.as<event::StopSent>() == nullptr ||
      stack.empty())
    return function;
  return fmt::format("{}, from {}", function, without_async(stack.front().function));
}

}  // namespace

EventId with_stack(const Ledger& ledger, EventId event) {
  const Trace& trace = ledger.trace;
  const CallerId caller = trace[event].caller;
  const auto will_do = [&](const Event& other) {
    return other.caller == caller && !trace.stack(other.stack).empty();
  };
  if (!caller || will_do(trace[event])) return event;
  const EventId next = first_event(ledger, event, ledger[caller].finished, will_do);
  if (next && trace[event].as<event::MethodBegan>() != nullptr) return next;
  for (size_t index = event.index(); index > ledger[caller].began.index(); --index) {
    if (will_do(trace.events[index])) return EventId{index};
  }
  return next ? next : event;
}

Diagnosis diagnose(const Ledger& ledger, const Violation& violation, const Decision& decision,
                   const Finding& finding, const ReadSource& read_source) {
  Diagnosis diagnosis{.title = title_of(decision.name),
                      .decided_at = Blame{ledger, read_source}.line_of(decision.at, violation),
                      .needs = needs_of(ledger, finding)};
  diagnosis.decided_in = code_that_decided(ledger, with_stack(ledger, decision.at));
  if (decision.name == misled_poll || decision.name == misled_command)
    diagnosis.title += ": " + to_lower(title_of(decision.by).substr(0, 1)) + title_of(decision.by).substr(1);
  // The error is all that tells two such causes apart.
  if (decision.name.starts_with("serves/") && !decision.by.empty())
    diagnosis.title += ": " + first_clause_of_error(violation.summary);
  return diagnosis;
}

}  // namespace sandglass
