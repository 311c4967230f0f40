#pragma once

#include <span>

#include "model/results/result.hpp"

namespace sandglass {

struct ReportFormat {
  std::string_view name;
  std::string_view file_name;  ///< under `--out`; empty if it is written only on request
  std::string (*write)(const Result& result);
};

std::span<const ReportFormat> report_formats();

}  // namespace sandglass
