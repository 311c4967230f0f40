#pragma once

#include "sim/run/caller.hpp"

// deer-flow's runs and requests, played through the application's own hooks, tools and routes.
namespace sandglass::deer_flow {

/// Each returns why its caller failed, if it did.
std::optional<Failure> play_turn(World& world, GatewayLife& life, AgentRuntime& agent, const Job& job);
std::optional<Failure> play_upload(World& world, GatewayLife& life, AgentRuntime& agent, const Job& job);

/// What uvicorn and the gateway do about the life's signal.
void play_shutdown(World& world, GatewayLife& life, AgentRuntime& agent);

/// A caller that has failed in this way was turned away on purpose, and may try again.
bool is_refusal(std::string_view error_type);

/// Unless a step says otherwise, a turn never looks idle, however short the config's timeout is.
Duration draw_within_idle_timeout(Caller& caller, Choice choice);

}  // namespace sandglass::deer_flow
