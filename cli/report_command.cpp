#include "campaign/search/shards.hpp"
#include "cli/publish.hpp"
#include "model/basics/names.hpp"
#include "reports/formats.hpp"

namespace sandglass {

ExitCode report_command(const Options& options) {
  const ReportFormat& format = find_named(report_formats(), "format", options.format);
  write_output(options, format.write(read_result(options.arguments.front())));
  return ExitCode::Holds;
}

}  // namespace sandglass
