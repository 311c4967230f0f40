#include <iostream>

#include "campaign/shards.hpp"
#include "cli/options.hpp"
#include "model/basics/names.hpp"
#include "reports/formats.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {

ExitCode report_command(const Options& options) {
  const ReportFormat& format = find_named(report_formats(), "format", options.format);
  const std::string report = format.write(read_result(options.arguments.front()));
  if (options.output.empty()) {
    std::cout << report;
  } else {
    write_text_file(options.output, report);
  }
  return ExitCode::Holds;
}

}  // namespace sandglass
