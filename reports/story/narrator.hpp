#pragma once

#include <map>
#include <optional>

#include "model/invariant.hpp"
#include "reports/story/subjects.hpp"

namespace sandglass {

/// How much an event matters to a reader, from "only in the full trace" up.
enum class Weight : uint8_t { Detail, Minor, Context, Major, Essential };

/// A sentence whose subject is its lane.
struct Line {
  enum class Place : uint8_t { Gateway, Store, Backend, Nowhere };

  std::string text;
  Weight weight = Weight::Detail;
  std::string_view kind = "note";
  Place lane = Place::Gateway;
  Place target = Place::Nowhere;
};

/// Puts the events of a detailed run into plain words. Give it every event, in order.
class Narrator {
 public:
  Narrator(const Ledger& ledger, const std::vector<ThreadId>& subjects)
      : ledger_(ledger),
        trace_(ledger.trace),
        subjects_(subjects),
        other_keys_(keys_besides_leases(ledger)) {}

  std::optional<Line> tell(EventId id);
  /// For a step that is too ordinary for `tell`, and has turned out to decide the run.
  Line tell_plainly(EventId id);

  /// What the gateway last saw of the thread's lease, as a sentence about it. Nothing if it never looked.
  std::optional<std::string> belief(GatewayId gateway, ThreadId thread) const;

 private:
  struct Lease {
    GatewayId owner;
    bool teardown = false;

    bool operator==(const Lease&) const = default;
  };

  struct LastSeen {
    Lease lease;
    Time at;
  };

  template <class Other>
  std::optional<Line> words(const Other& /*unused*/) {
    return std::nullopt;
  }
  std::optional<Line> words(const event::GatewayChanged& change);
  std::optional<Line> words(const event::CallerBegan& began);
  std::optional<Line> words(const event::Accessory& accessory);
  std::optional<Line> words(const event::CallerEnded& ended);
  std::optional<Line> words(const event::MethodBegan& began);
  std::optional<Line> words(const event::MethodEnded& ended);
  std::optional<Line> words(const event::Got& got);
  std::optional<Line> words(const event::Exposed& exposed);
  std::optional<Line> words(const event::StopSent& sent);
  std::optional<Line> words(const event::StopMissed& missed);
  std::optional<Line> words(const event::StopFailed& failed);
  std::optional<Line> words(const event::Paused& paused);
  std::optional<Line> words(const event::Resumed& resumed);
  std::optional<Line> words(const event::RequestLanded& landed);
  std::optional<Line> words(const event::Ended& ended);
  std::optional<Line> words(const event::LeaseChanged& change);
  std::optional<Line> words(const event::FaultStruck& fault);
  std::optional<Line> words(const event::Waiting& waiting);
  std::optional<Line> words(const event::PhaseBegan& began);
  std::optional<Line> words(const event::Call& call);
  std::optional<Line> words(const event::Logged& logged);
  std::optional<Line> redis_call(const event::Call& call);

  std::string thread() const { return trace_.name(subjects_[id_.index()]); }
  std::string caller() const;
  Weight caller_weight() const;
  std::string whose(const Lease& lease, GatewayId viewer) const;
  std::string address(Address where) const;
  std::string function() const;

  const Ledger& ledger_;
  const Trace& trace_;
  const std::vector<ThreadId>& subjects_;
  std::set<std::string_view> other_keys_;
  std::set<std::string_view> accessories_;
  EventId id_;
  const Event* event_ = nullptr;
  std::map<int32_t, Lease> leases_;
  std::map<std::pair<int32_t, int32_t>, LastSeen> last_seen_;
  std::map<int32_t, bool> lease_was_lost_;
};

}  // namespace sandglass
