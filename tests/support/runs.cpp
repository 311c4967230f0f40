#include "support/runs.hpp"

#include <cstdlib>

#include "model/invariant.hpp"
#include "scenarios/format/scenario_file.hpp"

namespace sandglass::test {

Scenario scenario(const std::string& members) {
  Scenario parsed = parse_scenario(R"({"format": 1, )" + members + "}", "a test's scenario");
  if (!parsed.choices) parsed.choices.emplace();
  return parsed;
}

Broken broken_in(const Scenario& scenario, const Trace& trace) {
  const Ledger ledger{scenario, trace};
  Broken broken;
  for (const Invariant& invariant : invariants()) {
    for (const Violation& violation : judge(invariant, ledger).violations) {
      broken.insert(std::string{violation.invariant} + "/" + std::string{violation.kind});
    }
  }
  return broken;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace sandglass::test
