#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "model/invariant.hpp"

namespace sandglass {
namespace {

/// The first sign that the caller would fail: a method that failed, a `get` that gave nothing, or its end.
EventId first_trouble(const Ledger& ledger, CallerId caller) {
  const CallerRecord& record = ledger[caller];
  EventId trouble = record.finished;
  for (size_t index = record.finished.index(); index > record.began.index(); --index) {
    const Event& event = ledger.trace.events[index];
    if (event.caller != caller) continue;
    if (event.as<event::Retried>() != nullptr) break;
    const auto* ended = event.as<event::MethodEnded>();
    const auto* got = event.as<event::Got>();
    if ((ended != nullptr && !ended->ok) || (got != nullptr && !got->ok && got->after_acquire) ||
        event.as<event::AnsweredLate>() != nullptr)
      trouble = EventId{index};
  }
  return trouble;
}

/// Whether the call found its handle closed, or its sandbox gone.
bool was_taken_away(const Ledger& ledger, const MethodRecord& call) {
  if (!call.sent_request) return true;
  const auto* failed = call.first_failed ? ledger.trace[call.first_failed].as<event::CallFailed>() : nullptr;
  return failed != nullptr &&
         contains(std::array{Status::Gone, Status::Refused, Status::Broken}, failed->status);
}

/// The error's type and first words, which tell one way to fail from another.
std::vector<std::string> gist_of(std::string_view error) {
  constexpr size_t most_words = 4;
  const std::string plain = masked(error);
  Names words = split_words(plain);
  std::erase_if(words, [](std::string_view word) {
    return word.find_first_of("#0123456789") != std::string_view::npos;
  });
  words.resize(std::min(words.size(), most_words));
  return {join(words, " ")};
}

const MethodRecord* method_ending_at(const Ledger& ledger, EventId event) {
  const auto call = std::ranges::find(ledger.methods, event, &MethodRecord::ended);
  return call == ledger.methods.end() ? nullptr : &*call;
}

/// Empty if nothing explains it.
std::string_view explanation_of(const Ledger& ledger, CallerId caller, EventId trouble) {
  const MethodRecord* call = method_ending_at(ledger, trouble);
  if (call != nullptr && call->outlasted) return "the provider's limit on a command";
  const FaultRecord* fault = ledger.fault_behind(caller, trouble);
  return fault != nullptr ? info(fault->step->action).name : "";
}

/// A turn goes on after an error. What explains its first need not explain a tool call that fails later.
EventId first_unexplained(const Ledger& ledger, CallerId caller, EventId first) {
  if (explanation_of(ledger, caller, first).empty()) return first;
  for (const MethodRecord& call : ledger.methods) {
    if (call.caller != caller || call.method != Method::Execute || !before(first, call.began) ||
        !before(call.ended, ledger[caller].finished) || call.ok)
      continue;
    const TextId type = ledger.trace[call.ended].as<event::MethodEnded>()->error_type;
    if (ledger.trace.text(type) != "CancelledError" && explanation_of(ledger, caller, call.ended).empty())
      return call.ended;
  }
  return {};
}

Violation describe_failure(const Ledger& ledger, const CallerRecord& caller, EventId trouble) {
  const Trace& trace = ledger.trace;
  std::string error{trace.text(std::get<event::CallerEnded>(trace[caller.finished].what).error)};
  Violation violation{.kind = "application", .at = trouble};
  if (const MethodRecord* call = method_ending_at(ledger, trouble)) {
    const auto& ended = std::get<event::MethodEnded>(trace[trouble].what);
    error = fmt::format("{}{}{}", trace.text(ended.error_type), ended.error_type ? ": " : "",
                        trace.text(ended.text));
    violation.kind = call->method == Method::Acquire     ? "acquire"
                     : call->method == Method::Release   ? "release"
                     : call->method == Method::Operation ? "application"
                     : was_taken_away(ledger, *call)     ? "taken-away"
                                                         : "call";
  } else if (trace[trouble].as<event::Got>() != nullptr) {
    violation.kind = "taken-away";
  }
  if (violation.kind != "taken-away") violation.path = gist_of(error);
  constexpr size_t longest = 100;
  const bool any_struck = !ledger.faults.empty() && before(ledger.faults.front().struck, trouble);
  violation.summary =
      fmt::format("with no fault {}, {}'s {} on {} failed: {}", any_struck ? "that explains it" : "in play",
                  trace.name(caller.thread), name_of(caller.kind), trace.name(caller.gateway),
                  trim(error.substr(0, std::min(error.find('\n'), longest))));
  return violation;
}

}  // namespace

void judge_service(const Ledger& ledger, Judgement& judgement) {
  for (size_t index = 0; index < ledger.callers.size(); ++index) {
    const CallerId id{index};
    const CallerRecord& caller = ledger[id];
    // `recovers` judges follow-ups, which try again.
    if (caller.kind == CallerKind::FollowUp || caller.cancelled) continue;
    if (caller.finished != caller.ended && !caller.ok && !caller.refused)
      judgement.explanations.emplace_back("the end of its gateway");
    if (caller.finished == open_ended || caller.finished != caller.ended) continue;
    ++judgement.judged;
    if (caller.ok || caller.refused) continue;
    const EventId first = first_trouble(ledger, id);
    // `no-stall` judges that.
    if (ledger.trace[first].as<event::AnsweredLate>() != nullptr) continue;
    if (const EventId trouble = first_unexplained(ledger, id, first)) {
      judgement.violations.push_back(describe_failure(ledger, caller, trouble));
    } else {
      ++judgement.excused;
      judgement.explanations.push_back(explanation_of(ledger, id, first));
    }
  }
}

}  // namespace sandglass
