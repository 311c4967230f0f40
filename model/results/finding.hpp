#pragma once

#include <compare>
#include <set>
#include <string>
#include <vector>

#include "model/results/story.hpp"

namespace sandglass {

class Trace;
struct Scenario;
struct Violation;

/// Where an invariant broke: which of its cases, and the provider's functions on the offending stack.
struct Site {
  std::string invariant;
  std::string kind;
  std::vector<std::string> path;

  auto operator<=>(const Site&) const = default;
};

Site site_of(const Violation& violation, const Trace& trace);

using FaultNames = std::set<std::string>;

FaultNames faults_in(const Scenario& scenario);
bool includes(const FaultNames& all, const FaultNames& some);

/// It never depends on line numbers, seeds or the names in a scenario.
std::string finding_id(const Site& site, const FaultNames& faults);

struct Finding {
  std::string id;
  Site site;
  FaultNames faults;  ///< those still needed after shrinking
  std::string summary;
  int64_t count = 0;  ///< runs that showed it
  bool known = false;
  std::string reason;          ///< why the baseline accepts it
  std::string change;          ///< in a diff: "new", "fixed" or "unchanged"
  std::string scenario;        ///< the counterexample, as the text of its file
  std::string counterexample;  ///< where that file is
  std::string replay;          ///< the command that replays it
  Story story;
  std::vector<std::string> assumes{};  ///< what it rests on that sandglass cannot vouch for
};

}  // namespace sandglass
