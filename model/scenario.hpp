#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/action.hpp"
#include "model/choice.hpp"
#include "model/config.hpp"
#include "model/time.hpp"

namespace sandglass {

/// One line of a scenario. `actions()` says which fields each action takes.
struct Step {
  Time at{};
  Action action{};
  std::string on{};
  std::string thread{};
  std::string user{};
  std::optional<Duration> lasts{};  ///< "for" in a file
  std::optional<Duration> takes{};
  std::optional<Duration> by{};
  std::optional<Duration> timeout{};
  std::optional<Duration> cancel_after{};
  bool queued = false;  ///< waits for the thread's earlier callers to end
  bool async = false;
  bool retry = false;
  std::optional<int64_t> subagents{};
  std::optional<int64_t> size{};
  std::string path{};
  std::string service{};

  bool operator==(const Step&) const = default;
};

struct Expectation {
  std::vector<std::string> violates;  ///< each must be found; empty means no finding at all
  std::vector<std::string> errors;    ///< each must be part of an error that some caller saw

  bool operator==(const Expectation&) const = default;
};

struct Scenario {
  std::string title;
  std::string about;
  const ProviderInfo* provider = providers().data();
  Backend backend = Backend::Docker;
  CallerPolicy caller = CallerPolicy::Fresh;
  Config config;
  std::vector<std::string> without;  ///< guards of the native provider that are switched off
  bool preempt = true;               ///< false: tasks switch only where they block
  std::vector<Step> steps;
  std::optional<Choices> choices;  ///< set in a counterexample, which is exactly one run
  std::optional<Expectation> expect;

  bool operator==(const Scenario&) const = default;
};

/// A user's conversation. Each has its own sandbox.
struct Tenant {
  std::string name;       ///< as the scenario spells it
  std::string thread_id;  ///< as the provider is told it
  std::string user_id;
};

/// The tenant of a step. A name that deer-flow would refuse as an id is passed on as its hash.
Tenant tenant_of(const Step& step);

/// The gateways that the steps name, in order of first mention.
std::vector<std::string> gateways_of(const Scenario& scenario);

/// Orders the steps by time, keeping the order of those at the same time.
void sort_steps(Scenario& scenario);

}  // namespace sandglass
