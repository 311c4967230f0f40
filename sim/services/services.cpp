#include <array>

#include "sim/services/service.hpp"

// The table of services. Each is one folder, whose service.cpp defines its row.
#define SANDGLASS_SERVICES(ROW) \
  ROW(fleet_service)            \
  ROW(servers_service)          \
  ROW(kubernetes_service)       \
  ROW(redis_service)            \
  ROW(docker_service)           \
  ROW(provisioner_service)      \
  ROW(cloud_service)            \
  ROW(sandbox_service)          \
  ROW(host_service)             \
  ROW(database_service)

namespace sandglass {

#define DECLARE(name) extern const ServiceInfo name;  // NOLINT(bugprone-macro-parentheses)
SANDGLASS_SERVICES(DECLARE)

std::span<const ServiceInfo* const> services() {
#define ADDRESS(name) &(name),
  static constexpr std::array table{SANDGLASS_SERVICES(ADDRESS)};
  return table;
}

}  // namespace sandglass
