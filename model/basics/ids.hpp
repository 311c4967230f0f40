#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace sandglass {

/// An index into one table of a run. Default-constructed, it means "none".
template <class Tag>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(size_t index) : value_(static_cast<int32_t>(index)) {}

  constexpr explicit operator bool() const { return value_ >= 0; }
  constexpr size_t index() const { return static_cast<size_t>(value_); }
  constexpr int32_t value() const { return value_; }
  constexpr bool operator==(const Id&) const = default;

 private:
  int32_t value_ = -1;
};

using GatewayId = Id<struct GatewayTag>;
using ThreadId = Id<struct ThreadTag>;  ///< a conversation, which scenarios call a thread
using CallerId = Id<struct CallerTag>;
using IncarnationId = Id<struct IncarnationTag>;
using ClientId = Id<struct ClientTag>;
using TaskId = Id<struct TaskTag>;  ///< what stands for an OS thread
using StepId = Id<struct StepTag>;
using EventId = Id<struct EventTag>;
using StackId = Id<struct StackTag>;
using TextId = Id<struct TextTag>;

/// Where a sandbox is reached: a host port, a node port or a machine's number.
enum class Address : int32_t { None = 0 };

}  // namespace sandglass
