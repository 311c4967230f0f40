#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/invariant.hpp"
#include "model/names.hpp"

// What RAGFlow's providers document: three exception types, and for the usual causes a message.
// A deer-flow provider that checks its set-up promises that acquire fails, or tries anew, when that does.
namespace sandglass {
namespace {

constexpr std::string_view config_error = "SandboxProviderConfigError";
constexpr std::array<std::string_view, 3> documented_types{"RuntimeError", "TimeoutError", config_error};

struct Clause {
  std::string_view provider;
  Method method;
  Status cause;
  std::string_view type;
  std::string_view message_start;
};

constexpr std::string_view tenki = "ragflow-tenki";
constexpr std::string_view ucloud = "ragflow-ucloud";
using enum Status;

constexpr auto clauses = std::to_array<Clause>({
    {tenki, Method::Initialize, Unauthorized, config_error,
     "Tenki authentication failed: check the API key."},
    {tenki, Method::Acquire, Unauthorized, config_error, "Tenki authentication failed: check the API key."},
    {tenki, Method::Acquire, QuotaExceeded, "RuntimeError", "Tenki quota exceeded: "},
    {tenki, Method::Acquire, RateLimited, "RuntimeError", "Tenki rate limited, please retry: "},
    {tenki, Method::Execute, Gone, "RuntimeError", "Tenki sandbox is no longer available: "},
    {tenki, Method::Execute, TimedOut, "TimeoutError", "Execution timed out after "},
    {ucloud, Method::Acquire, Unauthorized, config_error,
     "UCloud Agent Sandbox authentication failed: check the API key."},
    {ucloud, Method::Acquire, RateLimited, "RuntimeError",
     "UCloud Agent Sandbox rate limited, please retry: "},
    {ucloud, Method::Acquire, TimedOut, "TimeoutError", "Timed out while creating a UCloud Agent Sandbox."},
    {ucloud, Method::Execute, TimedOut, "TimeoutError", "Execution timed out after "},
});

const Clause* clause_for(const Ledger& ledger, const MethodRecord& call) {
  if (!call.first_failed) return nullptr;
  const Status cause = std::get<event::CallFailed>(ledger.trace[call.first_failed].what).status;
  const auto* clause = std::ranges::find_if(clauses, [&](const Clause& candidate) {
    return candidate.provider == ledger.scenario.provider->name && candidate.method == call.method &&
           candidate.cause == cause;
  });
  return clause == clauses.end() ? nullptr : clause;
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
      if (setting_up && failure != nullptr && failure->status == CommandFailed) failed = EventId{index};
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
  if (ledger.scenario.provider->application == Application::DeerFlow) return judge_set_ups(ledger, judgement);
  const Trace& trace = ledger.trace;
  for (const MethodRecord& call : ledger.methods) {
    if (call.ended == open_ended) continue;
    const auto& end = std::get<event::MethodEnded>(trace[call.ended].what);
    if (!end.error_type) continue;
    ++judgement.judged;
    const std::string_view type = trace.text(end.error_type);
    const std::string_view message = trace.text(end.text);
    const Clause* clause = clause_for(ledger, call);
    Violation violation{.at = call.ended, .offender = call.first_failed};
    if (!contains(documented_types, type)) {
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
