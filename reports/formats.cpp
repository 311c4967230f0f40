#include "reports/formats.hpp"

#include <array>

#include "reports/result_json.hpp"
#include "reports/text.hpp"

namespace sandglass {
namespace {

constexpr auto known_formats = std::to_array<ReportFormat>({
    {"json", "result.json", format_json},
    {"text", "", [](const Result& result) { return format_text(result, SIZE_MAX); }},
});

}  // namespace

std::span<const ReportFormat> report_formats() {
  return known_formats;
}

}  // namespace sandglass
