#pragma once

#include <optional>
#include <string_view>

#include "model/basics/hook.hpp"

namespace sandglass {

/// Says which writes to the store are leases, and what they mean. Only strings can be leases.
struct LeaseCodec {
  /// The end of the name of the sandbox that the key is a lease on. Nothing if the key is no lease.
  Hook<std::optional<std::string_view>(std::string_view key)> sandbox_of;
  /// Whether the value claims the sandbox in order to stop it.
  Hook<bool(std::string_view value)> marks_teardown;
  /// The value without what a native provider and the real code may spell differently, such as a random id.
  Hook<std::string_view(std::string_view value)> comparable;
};

/// For an application that keeps no leases.
inline constexpr LeaseCodec no_leases{
    [](std::string_view /*key*/) { return std::optional<std::string_view>{}; },
    [](std::string_view /*value*/) { return false; }, [](std::string_view value) { return value; }};

}  // namespace sandglass
