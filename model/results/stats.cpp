#include "model/results/stats.hpp"

#include <algorithm>

#include "model/ledger.hpp"
#include "model/oracle/leftovers.hpp"

namespace sandglass {
namespace {

void add(Counts& to, const Counts& from) {
  for (const auto& [name, count] : from) to[name] += count;
}

void measure_idleness(const Ledger& ledger, Measures& measures) {
  struct Use {
    Duration idle{};
    Time held_until;
  };
  std::vector<Use> uses;
  uses.reserve(ledger.incarnations.size());
  for (const IncarnationRecord& incarnation : ledger.incarnations) {
    uses.push_back({0s, ledger.time_of(incarnation.created)});
  }
  for (const Hold& hold : ledger.holds) {
    Use& use = uses[hold.incarnation.index()];
    const Time gone = ledger.time_of(ledger[hold.incarnation].ended);
    use.idle += std::max(std::min(ledger.time_of(hold.began), gone) - use.held_until, Duration{0});
    use.held_until = std::max(use.held_until, std::min(ledger.time_of(hold.ended), gone));
  }
  const std::vector<IncarnationId> spares =
      ledger.settings.spares > 0 ? Leftovers{ledger}.spares : std::vector<IncarnationId>{};
  for (size_t index = 0; index < uses.size(); ++index) {
    const IncarnationRecord& incarnation = ledger.incarnations[index];
    if (before(ledger.faults_over, incarnation.created)) continue;
    const Duration tail = ledger.time_of(incarnation.ended) - uses[index].held_until;
    measures.idle_ms += (uses[index].idle + tail) / 1ms;
    const bool abandoned =
        incarnation.ended == open_ended
            ? info(ledger.scenario.backend).has(BackendTrait::Managed)
            : std::get<event::Ended>(ledger.trace[incarnation.ended].what).cause == EndCause::Lifetime;
    if (abandoned && std::ranges::count(spares, IncarnationId{index}) == 0) measures.leaked_ms += tail / 1ms;
    if (incarnation.made_by >= 0) ++measures.cold_starts;
  }
}

}  // namespace

Measures& Measures::operator+=(const Measures& other) {
  callers += other.callers;
  failed += other.failed;
  refused += other.refused;
  cancelled += other.cancelled;
  retries += other.retries;
  cold_starts += other.cold_starts;
  acquires += other.acquires;
  acquire_ms += other.acquire_ms;
  idle_ms += other.idle_ms;
  leaked_ms += other.leaked_ms;
  return *this;
}

Measures measure(const Ledger& ledger) {
  Measures measures;
  for (const CallerRecord& caller : ledger.callers) {
    if (caller.kind == CallerKind::FollowUp) continue;
    ++measures.callers;
    measures.failed += caller.ok || caller.refused || caller.cancelled ? 0 : 1;
    measures.cancelled += caller.cancelled ? 1 : 0;
    measures.refused += caller.refused ? 1 : 0;
    measures.retries += caller.retries;
  }
  for (const MethodRecord& call : ledger.methods) {
    if (call.method != Method::Acquire || !call.ok || ledger[call.caller].kind == CallerKind::FollowUp)
      continue;
    ++measures.acquires;
    measures.acquire_ms += (ledger.time_of(call.ended) - ledger.time_of(call.began)) / 1ms;
  }
  measure_idleness(ledger, measures);
  return measures;
}

Stats& Stats::operator+=(const Stats& other) {
  runs += other.runs;
  steps += other.steps;
  simulated_ms += other.simulated_ms;
  digest += other.digest;
  add(faults_fired, other.faults_fired);
  add(work_begun, other.work_begun);
  add(judged, other.judged);
  add(excused, other.excused);
  add(explained, other.explained);
  add(notes, other.notes);
  add(errors, other.errors);
  add(skipped, other.skipped);
  add(assumed_commands, other.assumed_commands);
  for (const auto& [caller, more] : other.measures) measures[caller] += more;
  return *this;
}

Measures Stats::total() const {
  Measures sum;
  for (const auto& [caller, part] : measures) sum += part;
  return sum;
}

}  // namespace sandglass
