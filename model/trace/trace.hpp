#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/scenario/scenario.hpp"
#include "model/trace/beat.hpp"
#include "model/trace/event.hpp"

namespace sandglass {

/// One of the provider's functions. The views stay valid as long as the provider's factory lives.
struct StackFrame {
  std::string_view function;
  std::string_view file = {};  ///< relative to the checkout; empty for a native provider
  int line = 0;
};

/// Whether `replicas` is a limit, and for whom.
enum class HardCap : uint8_t { None, ForAll, ForEachGateway };

/// What an adapter says of its provider.
struct Declared {
  /// Its sandboxes are made for nobody, and lent to one caller at a time. Otherwise each is bound to the
  /// conversation that it was made for.
  bool pooled = false;
  /// The keys that are leases. In a pattern, `{sandbox}` stands for the end of a sandbox's name.
  std::optional<std::vector<std::string>> lease_keys;
  /// How the value of a lease begins when it is claimed for a stop.
  std::optional<std::string> teardown_mark;
  /// Its users may read each other's files.
  bool single_tenant = false;
  /// It leaves the end of every sandbox to someone else.
  bool never_stops = false;
  /// With no `get`, a caller keeps one sandbox for its whole turn, whatever becomes of that.
  bool has_get = true;
  HardCap hard_cap = HardCap::None;
};

/// An `assert` of the adapter's has failed.
struct BrokenRule {
  std::string rule;
  std::string gateway;
  std::string code;
  std::string message;
  EventId at;
  bool is_of_change;  ///< the event is what made it fail, and not only the last before
};

/// The record of one run.
class Trace {
 public:
  std::vector<std::string> gateways;
  std::vector<Tenant> threads;
  std::vector<Event> events;
  Declared declared;
  std::vector<BrokenRule> broken_rules;
  std::map<std::string, int64_t, std::less<>> rules_judged;
  std::vector<std::string> assumed_commands;  ///< the programs that succeeded unseen, once for each call
  std::vector<std::string> notes;             ///< what every report of the run must say
  Pins choices_made;                          ///< filled only on request
  std::vector<Point> points;                  ///< likewise, up to the first follow-up
  size_t points_in_steps = 0;                 ///< how many of those come before the aftermath
  std::vector<Beat> beats;                    ///< filled only on request
  std::vector<Reach> reaches;                 ///< only where two trees are compared
  std::map<int, Margin> margins;              ///< likewise; by comparison
  uint64_t digest = 0;
  uint64_t steps = 0;
  Time end{};

  /// Empties the trace but keeps its memory for the next run.
  void clear();

  TextId add_text(std::string_view text);
  StackId add_stack(std::span<const StackFrame> frames);

  const Event& operator[](EventId event) const { return events[event.index()]; }
  std::string_view text(TextId text) const;
  /// Outermost function first.
  std::span<const StackFrame> stack(StackId stack) const;
  std::string_view name(GatewayId gateway) const;
  std::string name(ThreadId thread) const;

 private:
  struct Extent {
    size_t start;
    size_t size;
  };

  std::string letters_;
  std::vector<Extent> texts_;
  std::vector<StackFrame> frames_;
  std::vector<Extent> stacks_;
};

}  // namespace sandglass
