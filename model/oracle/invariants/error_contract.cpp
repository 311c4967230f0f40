#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/basics/names.hpp"
#include "model/catalog/error_contract.hpp"
#include "model/invariant.hpp"

// A provider with an error contract raises only what that documents. One that checks its set-up promises
// that acquire fails, or tries anew, when the set-up does.
namespace sandglass {
namespace {

using Clause = ErrorContract::Clause;

const Clause* clause_for(const Ledger& ledger, const MethodRecord& call) {
  if (!call.first_failed) return nullptr;
  const Status cause = std::get<event::CallFailed>(ledger.trace[call.first_failed].what).status;
  for (const Clause& clause : ledger.scenario.provider->errors->clauses) {
    if (clause.method == call.method && clause.cause == cause) return &clause;
  }
  return nullptr;
}

void judge_set_ups(const Ledger& ledger, Judgement& judgement) {
  for (const Hold& hold : ledger.holds) {
    if (hold.acquire < 0) continue;
    ++judgement.judged;
    const MethodRecord& acquire = ledger.methods[hold.acquire];
    bool setting_up = false;
    EventId failed;
    for (size_t index = acquire.began.index(); index < acquire.ended.index(); ++index) {
      const Event& event = ledger.trace.events[index];
      if (event.caller != acquire.caller) continue;
      if (const auto* landed = event.as<event::RequestLanded>()) {
        setting_up = landed->request == Request::Setup && landed->incarnation == hold.incarnation;
        if (setting_up) failed = {};
      }
      const auto* failure = event.as<event::CallFailed>();
      if (setting_up && failure != nullptr && failure->status == Status::CommandFailed)
        failed = EventId{index};
    }
    if (!failed) continue;
    judgement.violations.push_back(
        {.kind = "swallowed",
         .at = acquire.ended,
         .offender = failed,
         .summary = fmt::format("{} handed out {}, though its set-up had failed",
                                ledger.trace.name(acquire.gateway), ledger.describe(hold.incarnation))});
  }
}

}  // namespace

void judge_error_contract(const Ledger& ledger, Judgement& judgement) {
  const ProviderInfo& provider = *ledger.scenario.provider;
  if (provider.has(Trait::ChecksSetUp)) judge_set_ups(ledger, judgement);
  if (provider.errors == nullptr) return;
  const Trace& trace = ledger.trace;
  for (const MethodRecord& call : ledger.methods) {
    if (call.ended == open_ended) continue;
    const auto& end = std::get<event::MethodEnded>(trace[call.ended].what);
    const Clause* clause = clause_for(ledger, call);
    if (!end.error_type && (clause == nullptr || call.method != Method::Execute)) continue;
    ++judgement.judged;
    const std::string_view type = trace.text(end.error_type);
    const std::string_view message = trace.text(end.text);
    Violation violation{.at = call.ended, .offender = call.first_failed};
    if (!end.error_type) {
      violation.kind = "swallowed";
      violation.summary = fmt::format("the call returned where {} \"{}\" is documented", clause->type,
                                      trim(clause->message_start));
    } else if (!contains(provider.errors->types, type)) {
      violation.kind = "unmapped";
      violation.summary = fmt::format("the SDK's own {} reached the caller", type);
    } else if (clause != nullptr && (type != clause->type || !message.starts_with(clause->message_start))) {
      violation.kind = "misreported";
      violation.summary = fmt::format("the caller got {} \"{}\" where {} \"{}\" is documented", type, message,
                                      clause->type, trim(clause->message_start));
    } else {
      continue;
    }
    judgement.violations.push_back(std::move(violation));
  }
}

}  // namespace sandglass
