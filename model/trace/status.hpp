#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sandglass {

/// How a call to a fake service ended. Each SDK stand-in turns these into its own errors.
enum class Status : uint8_t {
  Ok,
  NotFound,
  NameTaken,
  PortTaken,
  CommandFailed,
  Gone,  ///< the sandbox had ended, or ended during the call
  Refused,
  TimedOut,
  Broken,  ///< the connection failed part way
  ServerError,
  RateLimited,
  QuotaExceeded,
  Unauthorized,
};

constexpr std::string_view name_of(Status status) {
  constexpr auto names = std::to_array<std::string_view>(
      {"ok", "not-found", "name-taken", "port-taken", "command-failed", "gone", "refused", "timed-out",
       "broken", "server-error", "rate-limited", "quota-exceeded", "unauthorized"});
  return names.at(static_cast<size_t>(status));
}

/// Whether the service gave a definite answer, be it a "no".
constexpr bool answered(Status status) {
  return status < Status::Refused;
}

template <class Value>
struct Answer {
  Status status = Status::Ok;
  Value value{};

  bool ok() const { return status == Status::Ok; }
};

enum class Service : uint8_t { Redis, Backend, Sandbox, FileLock, Database };

constexpr std::string_view name_of(Service service) {
  constexpr auto names =
      std::to_array<std::string_view>({"redis", "backend", "sandbox", "file-lock", "database"});
  return names.at(static_cast<size_t>(service));
}

}  // namespace sandglass
