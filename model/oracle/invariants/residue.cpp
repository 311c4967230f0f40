#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "model/basics/names.hpp"
#include "model/invariant.hpp"

// One user's files, within another's reach.
namespace sandglass {
namespace {

/// The other user whose id is a part of the folder's path, where the caller's own is none.
std::string other_owner_of(const Trace& trace, const std::filesystem::path& folder, const Tenant& own) {
  std::string owner;
  std::string parent;
  for (const std::string part : folder) {
    if (part == own.user_id) return "";
    // Any folder may be called "default".
    const bool is_user = part == "default" ? contains(Names{"users", "user", "tenants", "home"}, parent)
                                           : std::ranges::count(trace.threads, part, &Tenant::user_id) > 0;
    if (is_user) owner = part;
    parent = part;
  }
  return owner;
}

bool is_a_strangers(const Ledger& ledger, IncarnationId sandbox, CallerId caller) {
  return ledger[sandbox].thread && ledger[sandbox].thread != ledger[caller].thread;
}

bool has_gone_astray(const Ledger& ledger, CallerId caller) {
  return std::ranges::any_of(ledger.trace.events, [&](const Event& event) {
    const auto* landed = event.as<event::RequestLanded>();
    return landed != nullptr && event.caller == caller && landed->request == Request::Command &&
           is_a_strangers(ledger, landed->incarnation, caller);
  });
}

bool has_worked_in(const Ledger& ledger, CallerId caller, IncarnationId sandbox) {
  return std::ranges::any_of(
      ledger.holds, [&](const Hold& hold) { return hold.caller == caller && hold.incarnation == sandbox; });
}

}  // namespace

void judge_residue(const Ledger& ledger, Judgement& judgement) {
  const Trace& trace = ledger.trace;
  if (trace.declared.single_tenant) return;
  for (size_t index = 0; index < trace.events.size(); ++index) {
    const Event& event = trace.events[index];
    const auto* seen = event.as<event::SawFile>();
    const auto* mount = event.as<event::UsedMount>();
    if (seen == nullptr && mount == nullptr) continue;
    const EventId at{index};
    const IncarnationId sandbox = ledger.sandbox_of(at);
    const ThreadId thread = ledger[event.caller].thread;
    const Tenant& own = trace.threads[thread.index()];
    // A command in a stranger's sandbox is the violation itself, whatever it reads or leaves there.
    if (is_a_strangers(ledger, sandbox, event.caller) ||
        (seen != nullptr && has_gone_astray(ledger, seen->writer)))
      continue;
    const std::string owner = seen != nullptr ? trace.threads[ledger[seen->writer].thread.index()].user_id
                                              : other_owner_of(trace, trace.text(mount->folder), own);
    if (owner.empty() || owner == own.user_id) continue;
    // Where both have worked in one sandbox, its mounts are beside the point.
    const bool is_mounted =
        mount != nullptr || (seen->is_mounted && !has_worked_in(ledger, seen->writer, sandbox));
    Violation violation{
        .kind = "residue", .at = at, .offender = is_mounted ? ledger[sandbox].created : EventId{}};
    if (seen != nullptr) violation.causes.push_back(ledger[seen->writer].began);
    violation.summary =
        seen != nullptr ? fmt::format("a command for {} in {} could read {}, which the user {} had left{}",
                                      trace.name(thread), ledger.describe(sandbox), trace.text(seen->path),
                                      owner, is_mounted ? " in a folder that both mount" : "")
                        : fmt::format("{} mounts {}, which is a folder of the user {}",
                                      ledger.describe(sandbox), trace.text(mount->folder), owner);
    judgement.violations.push_back(std::move(violation));
  }
}

}  // namespace sandglass
