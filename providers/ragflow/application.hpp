#pragma once

#include "model/catalog/application.hpp"
#include "sim/run/callers.hpp"

// RAGFlow's parts.
namespace sandglass::ragflow {

/// How an application drives its provider. `Scenario::caller` holds one.
enum class CallerPolicy : uint8_t { Fresh, Reuse, Retry, Refresh, Canary, NoConfigRetry };

inline constexpr std::string_view config_error_type = "SandboxProviderConfigError";

inline bool is_config_error(const Failure& failure) {
  return failure.type == config_error_type;
}

// callers.cpp
extern const std::array<ActionInfo, 1> work_steps;
extern const Callers callers;

// config.cpp
extern const ConfigFormat config_format;
extern const Draws draws;

// tenki.cpp and ucloud.cpp
extern const NativeProvider native_tenki;
extern const NativeProvider native_ucloud;

}  // namespace sandglass::ragflow
