#pragma once

#include <compare>
#include <map>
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
  /// The mistake behind it; see `Decision`. It is no part of a finding's id.
  std::string decision{};
  std::string decided_by{};

  bool has_route_of(const Site& other) const {
    return invariant == other.invariant && kind == other.kind && path == other.path;
  }
  /// A renamed or moved function changes a path and `decided_by`, so those do not count.
  bool is_race_of(const Site& other) const {
    return invariant == other.invariant && decision == other.decision;
  }
  auto operator<=>(const Site&) const = default;
};

/// With no decision.
Site site_of(const Violation& violation, const Trace& trace);

using FaultNames = std::set<std::string>;

FaultNames faults_in(const Scenario& scenario);
bool includes(const FaultNames& all, const FaultNames& some);

/// It never depends on line numbers, seeds or the names in a scenario.
std::string finding_id(const Site& site, const FaultNames& faults);

/// It depends on the decision alone, and not on the route or the faults.
std::string cause_id(std::string_view decision, std::string_view decided_by);

/// The same for a site; for one that has no decision, something that stands for its route.
std::string cause_key(const Site& site);

/// How much a route asks for. One that asks for less is worse news.
enum class Demand : uint8_t { Nothing, Timing, Fault };
Demand demand_of(const FaultNames& names);

struct CauseNeeds {
  std::vector<std::string> effects{};  ///< of its faults, in words
  int gateways = 0;
  std::map<std::string, std::string> settings{};  ///< those that are not left to their defaults
  std::vector<std::string> assumptions{};
};

struct Excerpt {
  int first_line = 0;
  std::vector<std::string> lines{};

  bool operator==(const Excerpt&) const = default;
};

/// What one finding shows of its cause.
struct Diagnosis {
  std::string title{};
  Story::SourceLine decided_at{};
  CauseNeeds needs{};
  std::string library_scenario{};  ///< one that has the same cause
  std::string fix{};               ///< a switch of the native provider under which it is gone
  std::string decided_in{};        ///< the function that took the deciding step, wherever the blame falls
  Excerpt excerpt{};               ///< the code around `decided_at`
};

struct Finding {
  std::string id;
  Site site;
  FaultNames faults;  ///< those still needed after shrinking
  std::string summary;
  int64_t count = 0;  ///< runs that showed it
  bool known = false;
  std::string reason;          ///< why the baseline accepts it
  std::string change;          ///< in a diff: "new", "fixed", "unchanged"; "undecided" if interrupted
  std::string scenario;        ///< the counterexample, as the text of its file
  std::string counterexample;  ///< where that file is
  std::string replay;          ///< the command that replays it
  Story story;
  std::vector<std::string> assumes{};  ///< what it rests on that sandglass cannot vouch for
  std::string cause{};
  Diagnosis diagnosis{};
  std::string evidence{};  ///< in a diff: how often each side showed it
};

}  // namespace sandglass
