#pragma once

#include <memory>
#include <unordered_map>

#include "model/basics/rng.hpp"
#include "scenarios/search/injection_points.hpp"

namespace sandglass {

/// The runs that a strategy builds on: for each kind of point, one in each state of its sandbox.
class Corpus {
 public:
  struct Target {
    std::shared_ptr<const RecordedRun> recorded;
    InjectionPoint point;
    int tries = 0;
  };

  /// Calls `record` only if the point is new.
  template <class Record>
  void add(const InjectionPoint& point, Record record) {
    const auto [place, is_new] = places_.try_emplace(point.kind, kinds_.size());
    if (is_new) kinds_.push_back({.weight = point.weight});
    Kind& kind = kinds_[place->second];
    const uint64_t state = uint64_t{1} << point.state;
    if ((kind.states & state) != 0) return;
    kind.states |= state;
    kind.targets.push_back({record(), point});
  }

  bool empty() const { return kinds_.empty(); }
  /// It is valid until the next `add`.
  const Target& next(Rng& rng);

 private:
  struct Kind {
    int weight;
    std::vector<Target> targets{};
    uint64_t states = 0;
    int tries = 0;

    /// It falls with each try, so a kind that has just turned up is tried soon.
    int64_t share() const { return 1000 * weight / (2 + tries); }
  };

  Kind& next_kind(Rng& rng);

  std::vector<Kind> kinds_;
  std::unordered_map<uint64_t, size_t> places_;  ///< in `kinds_`
};

}  // namespace sandglass
