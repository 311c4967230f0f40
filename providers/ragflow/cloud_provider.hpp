#pragma once

#include <fmt/core.h>

#include <map>

#include "model/basics/names.hpp"
#include "model/catalog/native_provider.hpp"
#include "model/provider.hpp"
#include "providers/ragflow/application.hpp"

// Native copies of RAGFlow's cloud providers at b1b8cd623. They make the same calls in the same order, and
// their frames carry upstream's function names.
namespace sandglass::ragflow {

template <class Provider>
std::unique_ptr<CodeProvider> make_provider(const Services& services, const Scenario& scenario,
                                            std::string_view /*gateway*/) {
  return std::make_unique<Provider>(services, scenario);
}

/// What the two providers have in common: their settings, and the instances that they list.
class CloudProvider : public CodeProvider {
 public:
  CloudProvider(const Services& services, const Scenario& scenario, std::string_view endpoint_key)
      : runtime_(services.runtime),
        machines_(services.machines),
        sandboxes_(services.sandboxes),
        credentials_{std::string{trim(text_or(scenario.config, "api_key", valid_api_key))},
                     text_or(scenario.config, endpoint_key, "")},
        timeout_(from_seconds(number_or(scenario.config, "timeout", 0))),
        lifetime_(Settings{scenario.config, *scenario.provider}.lifetime) {
    if (timeout_ == 0s) timeout_ = 30s;
  }

  std::optional<Failure> destroy(const std::string& instance_id) final {
    const Frame frame{runtime_, "destroy_instance"};
    if (const auto instance = instances_.extract(instance_id)) end_quietly(instance.mapped());
    return std::nullopt;
  }

 protected:
  static constexpr Duration mkdir_timeout = 10s;

  static Failure config_error(std::string message) {
    return {std::string{config_error_type}, std::move(message)};
  }

  static Failure runtime_error(std::string_view start, const Failure& cause) {
    return {"RuntimeError", fmt::format("{}: {}", start, cause.message)};
  }

  static Failure timed_out(Duration timeout) {
    return {"TimeoutError", fmt::format("Execution timed out after {} seconds", timeout / 1s)};
  }

  /// The smaller of the requested and the configured timeout.
  Outcome<Duration> run_timeout(int64_t requested) const {
    if (requested > 0) return std::min<Duration>(std::chrono::seconds{requested}, timeout_);
    return Failure{"RuntimeError",
                   fmt::format("Execution timeout must be greater than 0 seconds, got {}.", requested)};
  }

  std::string enlist(Address machine) {
    std::string instance_id = std::to_string(static_cast<int32_t>(machine));
    instances_[instance_id] = machine;
    return instance_id;
  }

  /// Stops a machine. A failure is only logged.
  virtual void end_quietly(Address machine) = 0;

  Runtime& runtime_;
  MachineApi& machines_;
  SandboxApi& sandboxes_;
  Credentials credentials_;
  Duration timeout_;
  Duration lifetime_;
  std::map<std::string, Address> instances_;
};

}  // namespace sandglass::ragflow
