#include "reports/formats.hpp"

#include <array>

#include "reports/ci_formats.hpp"
#include "reports/html.hpp"
#include "reports/markdown.hpp"
#include "reports/result_json.hpp"
#include "reports/text.hpp"

namespace sandglass {
namespace {

constexpr auto known_formats = std::to_array<ReportFormat>({
    {"json", "result.json", format_json},
    {"html", "report.html", format_html},
    {"markdown", "report.md", format_markdown},
    {"junit", "junit.xml", format_junit},
    {"github", "", format_annotations},
    {"text", "", [](const Result& result) { return format_text(result, SIZE_MAX); }},
});

}  // namespace

std::span<const ReportFormat> report_formats() {
  return known_formats;
}

}  // namespace sandglass
