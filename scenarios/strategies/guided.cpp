#include <set>

#include "scenarios/strategies/aim.hpp"
#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

constexpr size_t most_steps_kept = 16;

/// What the world shows of one thread's sandbox.
struct SandboxState {
  enum class Life : uint8_t { None, Running, Stopping };

  Life life = Life::None;
  GatewayId lease_owner{};
  bool marked = false;
  uint64_t users = 0;   ///< a bit for each gateway with a caller on it
  uint64_t pooled = 0;  ///< and for each that has released it since it was made

  /// Gateways are told apart only as the one that acts, and others.
  uint64_t seen_by(GatewayId actor) const {
    const uint64_t own = bit(actor);
    uint64_t facts = static_cast<uint64_t>(life);
    for (const bool fact : {static_cast<bool>(lease_owner), lease_owner == actor, marked, (users & own) != 0,
                            (users & ~own) != 0, (pooled & own) != 0, (pooled & ~own) != 0}) {
      facts = facts * 2 + (fact ? 1 : 0);
    }
    return facts;
  }

  static uint64_t bit(GatewayId gateway) { return gateway ? uint64_t{1} << gateway.index() : 0; }

  void follow(const Opening& opening, GatewayId actor) {
    switch (opening.moment) {
      case Moment::Acquired: users |= bit(actor); break;
      case Moment::Releases:
        users &= ~bit(actor);
        pooled |= bit(actor);
        break;
      case Moment::Creates: life = Life::Running; break;
      case Moment::SendsStop:
        life = Life::Stopping;
        pooled &= ~bit(actor);
        break;
      case Moment::SandboxEnds: life = Life::None; break;
      case Moment::TakesLease:
      case Moment::MarksLease:
        lease_owner = actor;
        marked = opening.moment == Moment::MarksLease;
        break;
      case Moment::DropsLease:
        lease_owner = {};
        marked = false;
        break;
      default: break;
    }
  }
};

class Guided final : public Strategy {
 public:
  Guided(const Campaign& campaign, uint64_t series)
      : dice_(mix(campaign.seed, series)), sketcher_(campaign, dice_) {}

  Scenario next(RunOptions& /*options*/) override {
    if (corpus_.empty() || dice_.one_in(8)) return sketcher_.sketch();
    // Later entries reached rarer states.
    const size_t first = dice_.index(corpus_.size());
    const Played& parent = corpus_[std::max(first, dice_.index(corpus_.size()))];
    return aim(parent.scenario, parent.openings, sketcher_);
  }

  void learn(const Ledger& ledger, bool violated) override {
    std::vector<Opening> openings = openings_in(ledger);
    std::vector<SandboxState> states(ledger.trace.threads.size());
    bool novel = false;
    for (const Opening& opening : openings) {
      if (!opening.thread) continue;
      SandboxState& state = states[opening.thread.index()];
      novel |=
          seen_.insert(state.seen_by(opening.gateway) << 8U | static_cast<uint8_t>(opening.moment)).second;
      state.follow(opening, opening.gateway);
    }
    if (novel && !violated && ledger.scenario.steps.size() <= most_steps_kept)
      corpus_.push_back({without_missed_steps(ledger), std::move(openings)});
  }

 private:
  Dice dice_;
  Sketcher sketcher_;
  std::vector<Played> corpus_;
  std::set<uint64_t> seen_;
};

}  // namespace

std::unique_ptr<Strategy> make_guided(const Campaign& campaign, uint64_t series) {
  return std::make_unique<Guided>(campaign, series);
}

}  // namespace sandglass
