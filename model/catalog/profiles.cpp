#include <array>

#include "model/catalog/action.hpp"

namespace sandglass {

std::span<const ProfileInfo> profiles() {
  static constexpr auto table = std::to_array<ProfileInfo>({
      {Profile::Steady, "steady",
       "turns that follow each other; crashes, restarts, slow stops and starts, short stalls"},
      {Profile::Standard, "standard",
       "also Redis flushes, evictions and short outages; sandboxes that the platform ends"},
      {Profile::Hostile, "hostile",
       "also overlapping callers, long calls, lost replies, API errors, pauses, clock jumps"},
  });
  return table;
}

}  // namespace sandglass
