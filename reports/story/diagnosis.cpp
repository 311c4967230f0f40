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

Story::SourceLine deciding_line(const Ledger& ledger, EventId decided, const ReadSource& read_source) {
  const EventId event = with_stack(ledger, decided);
  std::span<const StackFrame> frames = deciding_frames(ledger, event);
  if (frames.empty()) return {};
  const auto line_of = [&](const StackFrame& frame) -> Story::SourceLine {
    const std::string file{frame.file};
    return {std::string{frame.function}, file, frame.line,
            file.empty() ? "" : read_source(file, frame.line).substr(0, longest_code)};
  };
  const Event& step = ledger.trace[decided];
  const bool is_entry = step.as<event::MethodBegan>() != nullptr ||
                        step.as<event::MethodEnded>() != nullptr || step.as<event::Got>() != nullptr;
  // A hand-over or a release is decided where the provider is entered, whatever that then does.
  if (is_entry) return line_of(event == decided ? ledger.trace.stack(step.stack).back() : frames.front());
  // A function that returns the answer as it comes leaves the decision to its caller.
  Story::SourceLine line = line_of(frames.back());
  return frames.size() > 1 && line.code.starts_with("return ") ? line_of(frames[frames.size() - 2]) : line;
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
  return needs;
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

Diagnosis diagnose(const Ledger& ledger, const Decision& decision, const Finding& finding,
                   const ReadSource& read_source) {
  Diagnosis diagnosis{.title = title_of(decision.name),
                      .decided_at = deciding_line(ledger, decision.at, read_source),
                      .needs = needs_of(ledger, finding)};
  diagnosis.decided_in = deciding_function(ledger, with_stack(ledger, decision.at));
  if (decision.name == misled_poll)
    diagnosis.title += ": " + to_lower(title_of(decision.by).substr(0, 1)) + title_of(decision.by).substr(1);
  // There the path is the gist of an error, which is all that tells two such causes apart.
  if (decision.name.starts_with("serves/") && !decision.by.empty()) diagnosis.title += ": " + decision.by;
  return diagnosis;
}

}  // namespace sandglass
