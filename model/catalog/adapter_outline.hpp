#pragma once

#include <string>
#include <vector>

#include "model/scenario/scenario.hpp"

namespace sandglass {

/// What the adapter's file declares. It is read before any run, since it decides what is drawn and judged.
struct AdapterOutline {
  std::vector<std::string> invariants;
  std::vector<std::string> final_invariants;  ///< those that are judged at the audit
  std::vector<std::string> operations;
  std::vector<std::string> callers{"turn", "cancel", "subagent", "upload", "download"};
  bool may_use_sqlite = false;
  bool has_servers = false;

  bool has_caller(std::string_view name) const;
  /// Whether it has every caller that the step brings.
  bool takes(const Step& step) const;
};

const AdapterOutline& adapter_outline();

/// Takes the line that outline.py prints. The processes that are started from here on have it too.
void adopt_adapter_outline(const std::string& line);

}  // namespace sandglass
