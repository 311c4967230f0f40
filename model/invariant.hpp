#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/ledger.hpp"

namespace sandglass {

struct Violation {
  std::string_view invariant{};
  std::string_view kind{};        ///< which of the invariant's cases
  EventId at{};                   ///< the event at which it is judged
  EventId offender{};             ///< the call whose stack is the finding's path, if there is one
  std::vector<EventId> causes{};  ///< further events that it rests on
  std::string summary{};
  std::vector<std::string> path{};  ///< where there is no such call, what tells this case from others
};

/// What one invariant made of one run.
struct Judgement {
  int64_t judged = 0;   ///< how often it had something to judge
  int64_t excused = 0;  ///< how often it would have broken, but for something that can explain it
  std::vector<Violation> violations;
  std::vector<std::string_view> explanations{};  ///< for each failed caller that is excused, by what
};

struct Invariant {
  std::string_view name;
  std::string_view holds_when;
  std::string_view kinds;  ///< the names of its cases, with spaces between them
  void (*judge)(const Ledger& ledger, Judgement& judgement);  ///< null for an adapter's own
  Needs needs = {};
  bool needs_quiet = false;  ///< it is judged on what follows the last step
};

/// The one kind that an adapter's own invariant has.
inline constexpr std::string_view own_rule_kind = "rule";

/// Ours, and then the adapter's.
std::span<const Invariant> invariants();
/// Takes in those of `adapter_outline`, if that has changed. Throws InputError if one has the name of ours.
void add_own_invariants();

/// Each invariant's name, and "name/kind" for each of its kinds.
std::vector<std::string> invariant_cases();

bool applies(const Invariant& invariant, const ProviderInfo& provider, Backend backend);

Judgement judge(const Invariant& invariant, const Ledger& ledger);

/// The sandboxes that would be leaks if the audit came now, though the config sets no timeout.
std::vector<IncarnationId> suspected_leaks(const Ledger& ledger);

// One file each, in invariants/.
void judge_cross_instance_kills(const Ledger& ledger, Judgement& judgement);
void judge_self_kills(const Ledger& ledger, Judgement& judgement);
void judge_tenant_isolation(const Ledger& ledger, Judgement& judgement);
void judge_acquire_then_get(const Ledger& ledger, Judgement& judgement);
void judge_dead_handouts(const Ledger& ledger, Judgement& judgement);
void judge_capacity(const Ledger& ledger, Judgement& judgement);
void judge_leaks(const Ledger& ledger, Judgement& judgement);
void judge_recovery(const Ledger& ledger, Judgement& judgement);
void judge_deadlocks(const Ledger& ledger, Judgement& judgement);
void judge_error_contract(const Ledger& ledger, Judgement& judgement);
void judge_downloads(const Ledger& ledger, Judgement& judgement);
void judge_service(const Ledger& ledger, Judgement& judgement);
void judge_stalls(const Ledger& ledger, Judgement& judgement);
void judge_least_life(const Ledger& ledger, Judgement& judgement);
void judge_own_rule(std::string_view name, const Ledger& ledger, Judgement& judgement);
/// A part of `judge_tenant_isolation`.
void judge_residue(const Ledger& ledger, Judgement& judgement);

}  // namespace sandglass
