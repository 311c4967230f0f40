#include "model/results/finding.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"
#include "model/catalog/fault.hpp"
#include "model/invariant.hpp"

namespace sandglass {

Site site_of(const Violation& violation, const Trace& trace) {
  Site site{std::string{violation.invariant}, std::string{violation.kind}, violation.path};
  if (violation.offender) {
    for (const StackFrame& frame : trace.stack(trace[violation.offender].stack))
      site.path.emplace_back(frame.function);
  }
  return site;
}

FaultNames faults_in(const Scenario& scenario) {
  FaultNames names;
  for (const Step& step : scenario.steps) {
    if (is_fault(step.action)) names.emplace(info(step.action).name);
  }
  return names;
}

bool includes(const FaultNames& all, const FaultNames& some) {
  return std::ranges::includes(all, some);
}

std::string finding_id(const Site& site, const FaultNames& faults) {
  constexpr size_t id_length = 10;
  const std::string facts =
      fmt::format("{}\n{}\n{}\n{}", site.invariant, site.kind, join(site.path, " "), join(faults, " "));
  return to_hex(hash_text(facts)).substr(0, id_length);
}

std::string cause_id(std::string_view decision, std::string_view decided_by) {
  constexpr size_t digits = 8;
  return "c-" + to_hex(hash_text(fmt::format("{}\n{}", decision, decided_by))).substr(0, digits);
}

std::string cause_key(const Site& site) {
  return site.decision.empty() ? finding_id(site, {}) : cause_id(site.decision, site.decided_by);
}

Demand demand_of(const FaultNames& names) {
  const auto is_timing = [](const std::string& name) {
    return fault_of(find_named(faults(), "fault", name).action).effect == Effect::Timing;
  };
  return names.empty()                           ? Demand::Nothing
         : std::ranges::all_of(names, is_timing) ? Demand::Timing
                                                 : Demand::Fault;
}

}  // namespace sandglass
