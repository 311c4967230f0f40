#include "model/invariant.hpp"

#include <array>

#include "model/basics/errors.hpp"
#include "model/basics/names.hpp"
#include "model/catalog/adapter_outline.hpp"

namespace sandglass {
namespace {

constexpr Needs anywhere{};
constexpr Needs managed{{BackendTrait::Managed}};

constexpr auto invariant_table = std::to_array<Invariant>({
    {"no-cross-instance-kill", "no stop or pause lands on a sandbox that a caller on another gateway holds",
     "in-use mid-stop shared", judge_cross_instance_kills, managed},
    {"no-self-kill", "no stop or pause lands on a sandbox that a caller on the same gateway holds",
     "in-use mid-stop shared", judge_self_kills, managed},
    {"tenant-isolation",
     "no call reaches a sandbox that is made for, or lent to, another user or conversation, or can read "
     "another "
     "user's files",
     "port-after-death port-after-stop shared residue", judge_tenant_isolation, anywhere},
    {"acquire-then-get",
     "get right after acquire returns a handle, and the handle stays usable",
     "no-handle upload-500 closed-handle dropped",
     judge_acquire_then_get,
     {{}, {Trait::Handles}}},
    {"no-dead-handout", "with the backend answering, acquire never returns a sandbox that was already gone",
     "died stopped", judge_dead_handouts, managed},
    {"capacity-bound",
     "sandboxes stay within replicas; or, where that is soft, idle ones make room",
     "not-evicted over-limit",
     judge_capacity,
     {{BackendTrait::Managed}, {Trait::Capacity}},
     true},
    {"no-leak", "once work stops and the config's timeouts pass, no sandbox, lease or open client is left",
     "sandbox duplicate accessory lease client", judge_leaks, managed, true},
    {"recovers", "once faults stop, each conversation can run a command again in bounded time",
     "keeps-failing hangs", judge_recovery, anywhere, true},
    {"no-deadlock",
     "no cycle of waits, no endless wait, no caller hangs, and no background work dies of an exception",
     "cycle endless-wait hang thread-died", judge_deadlocks, anywhere, true},
    {"error-contract",
     "each failure reaches the caller as the type and message that the provider documents",
     "unmapped misreported swallowed",
     judge_error_contract,
     {{}, {Trait::ReportsErrors}}},
    {"download-integrity",
     "a download returns the file's exact bytes or raises",
     "partial wrong-bytes",
     judge_downloads,
     {{}, {Trait::Downloads}}},
    {"serves",
     "a caller does not fail, but for a fault that has reached it or a refusal by design",
     "acquire taken-away call release application",
     judge_service,
     {{}, {Trait::Serves}}},
    {"no-stall",
     "the event loop is not blocked, and a caller with a timeout is answered in time unless a fault holds it "
     "up",
     "loop-blocked late",
     judge_stalls,
     {{}, {Trait::Serves}}},
    {"keeps-sandbox",
     "a sandbox lives for the config's keep_for after its last use",
     "early-stop",
     judge_least_life,
     {{BackendTrait::Managed}, {Trait::Handles}}},
});

std::vector<Invariant> with_own_invariants() {
  std::vector<Invariant> all{invariant_table.begin(), invariant_table.end()};
  const AdapterOutline& outline = adapter_outline();
  for (const auto* names : {&outline.invariants, &outline.final_invariants}) {
    for (const std::string& name : *names) {
      if (contains(names_of(all), name))
        throw InputError("the adapter's invariant " + name + " has the name of another; rename it");
      all.push_back({name,
                     "the adapter says so",
                     own_rule_kind,
                     nullptr,
                     {{}, {Trait::Adapter}},
                     names == &outline.final_invariants});
    }
  }
  return all;
}

std::vector<Invariant>& all_invariants() {
  static std::vector<Invariant> all = with_own_invariants();
  return all;
}

}  // namespace

std::span<const Invariant> invariants() {
  return all_invariants();
}

void add_own_invariants() {
  all_invariants() = with_own_invariants();
}

std::vector<std::string> invariant_cases() {
  std::vector<std::string> names;
  for (const Invariant& invariant : invariants()) {
    const std::string name = names.emplace_back(invariant.name);
    for (const std::string_view kind : split_words(invariant.kinds))
      names.push_back(name + "/" + std::string{kind});
  }
  return names;
}

bool applies(const Invariant& invariant, const ProviderInfo& provider, Backend backend) {
  return invariant.needs.met_by(provider, backend);
}

Judgement judge(const Invariant& invariant, const Ledger& ledger) {
  Judgement judgement;
  if (!applies(invariant, *ledger.scenario.provider, ledger.scenario.backend)) return judgement;
  invariant.judge != nullptr ? invariant.judge(ledger, judgement)
                             : judge_own_rule(invariant.name, ledger, judgement);
  judgement.judged =
      std::max<int64_t>(judgement.judged - judgement.excused, std::ssize(judgement.violations));
  for (Violation& violation : judgement.violations) violation.invariant = invariant.name;
  return judgement;
}

}  // namespace sandglass
