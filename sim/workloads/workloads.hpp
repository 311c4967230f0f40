#pragma once

#include "sim/gateways.hpp"

// What the applications do with their providers. Each runs on a task that has entered the gateway,
// and returns why its caller failed, if it did.
namespace sandglass {

struct Job {
  const Step& step;
  StepId id;  ///< none for a follow-up
  ThreadId thread;
};

std::optional<Failure> run_turn(World& world, GatewayLife& life, const Job& job);
std::optional<Failure> run_upload(World& world, GatewayLife& life, const Job& job);
std::optional<Failure> run_download(World& world, GatewayLife& life, const Job& job);
std::optional<Failure> run_code_task(World& world, GatewayLife& life, const Job& job);

/// Whether retrying is pointless until someone fixes the config.
inline bool is_config_error(const Failure& failure) {
  return failure.type == "SandboxProviderConfigError";
}

}  // namespace sandglass
