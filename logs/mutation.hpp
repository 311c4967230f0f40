#pragma once

#include "logs/match_score.hpp"
#include "logs/matcher.hpp"
#include "model/basics/rng.hpp"

// Ways to change a scenario so that its run may come closer to its log.
namespace sandglass {

/// Where the run logged the right thing at the wrong time, corrects what decides that time: a turn's start or
/// length, or a gateway's start or crash. Nothing if there is no such line.
std::optional<Scenario> steer(const Ledger& ledger, const MatchScore& match_score, Rng& rng);

/// The fault by which one of the scenario's sandboxes ends, with nobody stopping it.
Action death_in(const Scenario& scenario);

/// A place where a run parts from the log.
struct Discrepancy {
  Time at;
  std::string on;
  std::string thread;
};

std::vector<Discrepancy> discrepancies(const Ledger& ledger, const MatchScore& match_score);

/// Makes one guess at what the log leaves open near `place`: a time, a gateway, a setting or a silent fault.
void mutate_near(Guess& guess, const Discrepancy& place, const Config& known, Rng& rng);

}  // namespace sandglass
