#pragma once

#include <array>
#include <span>
#include <string_view>

#include "model/enum_set.hpp"

// The providers, backends and callers that sandglass knows.
namespace sandglass {

/// What runs the sandboxes.
enum class Backend : uint8_t { Docker, Provisioner, Cloud, Microvm, Host };

struct BackendInfo {
  Backend backend;
  std::string_view name;
  std::string_view label;  ///< how a timeline calls it
  std::string_view unit;   ///< how a timeline calls one of its sandboxes
};

std::span<const BackendInfo> backends();
const BackendInfo& info(Backend backend);

/// The application that a provider belongs to. It fixes the provider's interface and its workloads.
enum class Application : uint8_t { DeerFlow, RagFlow };

/// What a provider does or promises beyond its application's interface.
enum class Trait : uint8_t {
  SharesLeases,    ///< its gateways can coordinate through Redis
  HardCapacity,    ///< `replicas` is a limit, and no mere target
  OneSandboxEach,  ///< it reaps a thread's second sandbox
  ChecksSetUp,     ///< it does not hand out a sandbox whose set-up failed
  OwnSettings,     ///< it promises nothing about `replicas` or `idle_timeout` unless its config sets them
};

struct ProviderInfo {
  std::string_view name;
  std::string_view summary;
  Application application;
  std::string_view class_path;  ///< `module:Class`, as deer-flow's `sandbox.use` spells it
  bool native;
  Backend default_backend;
  EnumSet<Backend> backends;
  std::string_view lifetime_key = {};  ///< the setting after which the platform ends a sandbox
  int default_lifetime = 0;
  EnumSet<Trait> traits = {};
};

std::span<const ProviderInfo> providers();

/// How a RAGFlow application drives its provider.
enum class CallerPolicy : uint8_t { Fresh, Reuse, Retry, Refresh, Canary, NoConfigRetry };

struct CallerPolicyInfo {
  CallerPolicy policy;
  std::string_view name;
  std::string_view summary;
};

std::span<const CallerPolicyInfo> caller_policies();
const CallerPolicyInfo& info(CallerPolicy policy);

}  // namespace sandglass
