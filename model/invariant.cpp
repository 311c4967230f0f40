#include "model/invariant.hpp"

#include <array>

namespace sandglass {
namespace {

using enum Backend;

constexpr EnumSet<Backend> anywhere{Docker, Provisioner, Cloud, Microvm, Host};
constexpr EnumSet<Backend> managed{Docker, Provisioner, Cloud, Microvm};
constexpr EnumSet<Application> both{Application::DeerFlow, Application::RagFlow};
constexpr EnumSet<Application> deer_flow{Application::DeerFlow};
constexpr EnumSet<Application> ragflow{Application::RagFlow};

constexpr auto invariant_table = std::to_array<Invariant>({
    {"no-cross-instance-kill", "no stop lands on a sandbox that a caller on another gateway holds",
     judge_cross_instance_kills, managed, both},
    {"no-self-kill", "no stop lands on a sandbox that a caller on the same gateway holds", judge_self_kills,
     managed, both},
    {"tenant-isolation", "no call reaches a sandbox made for another user or thread", judge_tenant_isolation,
     anywhere, both},
    {"acquire-then-get", "get right after acquire returns a handle, and a handle is usable",
     judge_acquire_then_get, anywhere, deer_flow},
    {"no-dead-handout", "with the backend answering, acquire never returns a sandbox that was already gone",
     judge_dead_handouts, managed, both},
    {"capacity-bound", "a gateway at its replicas stops an idle sandbox before it makes another",
     judge_capacity, managed, deer_flow, true},
    {"no-leak", "once work stops and the config's timeouts pass, no sandbox, lease or open client is left",
     judge_leaks, managed, both, true},
    {"recovers", "once faults stop, each thread can run a command again in bounded time", judge_recovery,
     anywhere, both, true},
    {"no-deadlock", "no cycle of waits, no endless wait for a lock, and no thread dies of an exception",
     judge_deadlocks, anywhere, both, true},
    {"error-contract", "each failure reaches the caller as the type and message that the provider documents",
     judge_error_contract, anywhere, ragflow},
    {"download-integrity", "a download returns the file's exact bytes or raises", judge_downloads, anywhere,
     deer_flow},
});

}  // namespace

std::span<const Invariant> invariants() {
  return invariant_table;
}

bool applies(const Invariant& invariant, const ProviderInfo& provider, Backend backend) {
  return invariant.backends.contains(backend) && invariant.applications.contains(provider.application);
}

Judgement judge(const Invariant& invariant, const Ledger& ledger) {
  Judgement judgement;
  if (!applies(invariant, *ledger.scenario.provider, ledger.scenario.backend)) return judgement;
  invariant.judge(ledger, judgement);
  for (Violation& violation : judgement.violations) violation.invariant = invariant.name;
  return judgement;
}

}  // namespace sandglass
