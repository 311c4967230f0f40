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

/// A command may outlast the time that its provider allows one.
bool ran_out_of_time(const Ledger& ledger, const MethodRecord& call) {
  const auto* failed = call.first_failed ? ledger.trace[call.first_failed].as<event::CallFailed>() : nullptr;
  return call.method == Method::Execute && failed != nullptr && failed->service == Service::Sandbox &&
         failed->status == Status::TimedOut;
}

/// Turning a caller away while its last sandbox is being removed may be by design, and only an adapter that
/// names its refusals has said whether it is.
bool may_be_refusal(const Ledger& ledger, const CallerRecord& caller, EventId trouble) {
  const Trace& trace = ledger.trace;
  if (!ledger.scenario.provider->has(Trait::Adapter) || trace.declared.refusals) return false;
  const auto events = std::span{trace.events}.first(trouble.index()).subspan(caller.began.index());
  return std::ranges::any_of(events, [&](const Event& event) {
    return event.caller == trace[caller.began].caller && event.as<event::NameLingered>() != nullptr;
  });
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

}  // namespace

void judge_service(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  for (size_t index = 0; index < ledger.callers.size(); ++index) {
    const CallerRecord& caller = ledger.callers[index];
    if (caller.finished == open_ended || caller.finished != caller.ended || caller.cancelled) continue;
    // `recovers` judges these, which try again.
    if (caller.kind == CallerKind::FollowUp) continue;
    ++judgement.judged;
    if (caller.ok || caller.refused) continue;
    const EventId trouble = first_trouble(ledger, CallerId{index});
    // `no-stall` judges that.
    if (trace[trouble].as<event::AnsweredLate>() != nullptr) continue;
    const auto call = std::ranges::find(ledger.methods, trouble, &MethodRecord::ended);
    const bool in_call = call != ledger.methods.end();
    if (ledger.fault_in_play(caller, trouble) || may_be_refusal(ledger, caller, trouble) ||
        (in_call && ran_out_of_time(ledger, *call))) {
      ++judgement.excused;
      continue;
    }
    std::string error{trace.text(std::get<event::CallerEnded>(trace[caller.finished].what).error)};
    Violation violation{.kind = "application", .at = trouble};
    if (in_call) {
      const auto& ended = std::get<event::MethodEnded>(trace[trouble].what);
      error = fmt::format("{}{}{}", trace.text(ended.error_type), ended.error_type ? ": " : "",
                          trace.text(ended.text));
      violation.kind = call->method == Method::Acquire   ? "acquire"
                       : call->method == Method::Release ? "release"
                       : was_taken_away(ledger, *call)   ? "taken-away"
                                                         : "call";
    } else if (trace[trouble].as<event::Got>() != nullptr) {
      violation.kind = "taken-away";
    }
    if (violation.kind != "taken-away") violation.path = gist_of(error);
    constexpr size_t longest = 100;
    violation.summary = fmt::format(
        "with no fault in play, {}'s {} on {} failed: {}", trace.name(caller.thread), name_of(caller.kind),
        trace.name(caller.gateway), trim(error.substr(0, std::min(error.find('\n'), longest))));
    judgement.violations.push_back(std::move(violation));
  }
}

}  // namespace sandglass
