#pragma once

#include "model/ledger.hpp"

namespace sandglass {

/// Whether the only record of a sandbox may have gone with a gateway, or with the store's keys.
bool may_have_forgotten(std::span<const Event> events);

/// The sandboxes that still run at the audit, of a provider that promises to end or pause idle ones.
struct Leftovers {
  explicit Leftovers(const Ledger& ledger);

  std::vector<IncarnationId> overdue;
  std::vector<IncarnationId> spares;  ///< as many as its settings allow
};

}  // namespace sandglass
