#include <unordered_map>

#include "bridge/guest.hpp"
#include "sim/services/service.hpp"

namespace sandglass::bridge {

void perform(Guest& guest, std::string_view operation, Reader& arguments,
             const std::function<Writer&()>& answer) {
  static const auto operations = [] {
    std::unordered_map<std::string_view, const BridgeOperation*> by_name;
    for (const ServiceInfo* service : services()) {
      for (const BridgeOperation& each : service->operations) {
        if (!by_name.emplace(each.name, &each).second)
          throw std::logic_error(fmt::format("two services have the operation {}", each.name));
      }
    }
    return by_name;
  }();
  const BridgeCall call{guest.services(), arguments, answer};
  if (operation != "spawn") return operations.at(operation)->perform(call);

  const int32_t origin = arguments.integer();
  const Duration first_sleep = arguments.duration();
  const TaskId task = guest.spawn(origin, first_sleep, call.id<ProcessId>());
  answer().integer(task.value());
}

}  // namespace sandglass::bridge
