#pragma once

#include <span>
#include <string_view>

#include "model/trace/event.hpp"

namespace sandglass {

/// The exceptions that a provider documents.
struct ErrorContract {
  /// What the caller must get when a call of `method` first fails with `cause`.
  struct Clause {
    Method method;
    Status cause;
    std::string_view type;
    std::string_view message_start;
  };

  std::span<const std::string_view> types;  ///< no other may reach a caller
  std::span<const Clause> clauses;
};

}  // namespace sandglass
