#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/basics/time.hpp"
#include "model/catalog/action.hpp"
#include "model/scenario/choice.hpp"
#include "model/scenario/config.hpp"
#include "model/scenario/log_entry.hpp"
#include "model/scenario/trigger.hpp"

namespace sandglass {

/// One line of a scenario. `actions()` says which fields each action takes.
struct Step {
  Time at{};
  Action action{};
  std::string on{};
  std::string thread{};  ///< a conversation, not an OS thread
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
  std::optional<Trigger> when{};     ///< it waits for this, from `at` on
  std::optional<Duration> after{};   ///< and then for this long
  std::optional<Duration> within{};  ///< how long after `at` its trigger may fire
  bool fails = false;                ///< the run ends in an error, and not by its last hook
  bool no_tools = false;             ///< the run makes no tool call
  std::string signal{};
  std::string tree{};             ///< "base", or else the head
  Config config{};                ///< the settings in which this gateway differs from the scenario's
  bool beside = false;            ///< no queued caller waits for it
  bool files = false;             ///< the run ends by using the agent's file tools
  std::string name{};             ///< of an operation
  std::optional<int64_t> seed{};  ///< from which an operation draws its arguments
  bool rollback = false;          ///< its cancellation takes the conversation's state back to before the run

  bool operator==(const Step&) const = default;
};

/// An invariant is named alone, or as "invariant/kind".
struct Expectation {
  std::vector<std::string> violates;  ///< each must be found; with no `holds`, empty means no finding at all
  std::vector<std::string> holds;     ///< none may be found
  std::vector<std::string> errors;    ///< each must be part of an error that some caller saw
  bool only_errors = false;           ///< it says nothing of invariants

  bool operator==(const Expectation&) const = default;
};

/// Where a race was reported, and which revisions have it.
struct History {
  std::string report;
  std::string shows_at;
  std::string holds_at;
  std::vector<std::string> stand_in;  ///< without these guards, the native provider has it too

  bool operator==(const History&) const = default;
};

/// Where a task can lose its turn, beside where it blocks.
enum class Preemption : uint8_t { None, Locks, Lines };

struct Scenario {
  std::string title;
  std::string about;
  const ProviderInfo* provider = providers().data();
  Backend backend = Backend::Docker;
  size_t caller = 0;  ///< which of the application's caller policies
  Config config;
  std::vector<std::string> without;  ///< guards of the native provider that are switched off
  std::vector<std::string> with;     ///< its fixes that are switched on
  Preemption preempt = Preemption::Locks;
  std::vector<Step> steps;
  std::optional<Choices> choices;  ///< set in a counterexample, which is exactly one run
  std::optional<Expectation> expect;
  std::optional<History> history;
  std::vector<LogEntry> log;  ///< if there is one, the steps are a first guess at what led to it

  std::vector<std::string> real{};  ///< the packages that run in place of their stand-ins
  std::string
      own_settings{};        ///< as JSON: what `config` cannot hold of an adapter's; or else unknown settings
  bool is_outdated = false;  ///< a counterexample that the first release made, whose times may no longer fit
  bool runs_base = false;    ///< set only in a copy that runs the worker's other tree
  std::vector<LogMessage> messages{};  ///< by which a run's lines are held against `log`

  bool operator==(const Scenario&) const = default;
};

/// Whose conversation it is, if any of the scenario's callers has it.
std::optional<std::string> user_of(const std::string& thread, const Scenario& scenario);

inline bool waits_for_a_statement(const Step& step) {
  return step.when && !step.when->statement.empty();
}

inline bool is_timed_to_the_moment(const Step& step) {
  return step.when && (step.when->moment == TriggerEvent::Locks || step.when->moment == TriggerEvent::Calls);
}

/// Whether the provider has a native twin that mostly makes the same run of it as the real code.
inline bool has_native_twin(const Scenario& scenario) {
  return scenario.provider->native != nullptr && scenario.preempt != Preemption::Lines &&
         std::ranges::none_of(scenario.steps, waits_for_a_statement);
}

/// Null if the application has only one way to call its provider.
const CallerPolicyInfo* caller_policy_of(const Scenario& scenario);

/// What differs between deployments, and is no setting of the application's: a config's `deployment` section.
struct Deployment {
  explicit Deployment(const Scenario& scenario);

  bool shares_disk;       ///< so its gateways share file locks
  bool node_ports;        ///< each Service has a new port; otherwise a sandbox id has one address for good
  bool own_network;       ///< a gateway is in a container, and cannot see which of the host's ports are taken
  bool starts_eagerly;    ///< a request builds each gateway's provider as soon as it starts
  Duration longest_life;  ///< of a cloud's machine, however often its lifetime is extended; zero for no limit
};
inline constexpr std::string_view shared_home_key = "deployment.shared_home";
inline constexpr std::string_view service_type_key = "deployment.service_type";
/// Whether its sandboxes are Pods of the fake Kubernetes: directly, or through the checkout's provisioner.
bool has_cluster(const Scenario& scenario);

inline constexpr std::string_view built_in_provisioner_key = "deployment.built_in_provisioner";
inline constexpr std::string_view own_network_key = "deployment.own_network";
inline constexpr std::string_view eager_start_key = "deployment.eager_start";
inline constexpr std::string_view longest_life_key = "deployment.longest_life";

/// Where gateways differ in their settings, the longest and largest of each promise.
Settings widest_settings(const Scenario& scenario);

/// A user's conversation. Each has its own sandbox.
struct Tenant {
  std::string name;       ///< as the scenario spells it
  std::string thread_id;  ///< as the provider is told it
  std::string user_id;
};

/// The tenant of a step. A name that an application could refuse as an id is passed on as its hash.
Tenant tenant_of(const Step& step);

/// `module:Class` of the code under test: the provider's own, unless the config names another.
std::string class_path_of(const Scenario& scenario);

/// A, B, C and so on.
std::string gateway_name(size_t index);

/// The gateways that the steps name, in order of first mention.
std::vector<std::string> gateways_of(const Scenario& scenario);

/// Drops the steps that name a conversation with no work, or wait for a gateway that no step names.
void drop_dangling_steps(Scenario& scenario);

/// Orders the steps by time, keeping the order of those at the same time.
void sort_steps(Scenario& scenario);

}  // namespace sandglass
