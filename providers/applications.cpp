#include <array>

#include "model/catalog/application.hpp"

// The table of applications. Each is one folder, whose application.cpp defines its row. The first provider of
// the first is the default.
#define SANDGLASS_APPLICATIONS(ROW) \
  ROW(deer_flow)                    \
  ROW(adapter)                      \
  ROW(ragflow)                      \
  ROW(ragflow_pool)

namespace sandglass {

#define DECLARE(folder)                 \
  namespace folder {                    \
  extern const Application application; \
  }
SANDGLASS_APPLICATIONS(DECLARE)

std::span<const Application* const> applications() {
#define ADDRESS(folder) &folder::application,  // NOLINT(bugprone-macro-parentheses)
  static constexpr std::array table{SANDGLASS_APPLICATIONS(ADDRESS)};
  return table;
}

}  // namespace sandglass
