#include <iostream>

#include "cli/options.hpp"
#include "reports/formats.hpp"
#include "reports/result_json.hpp"
#include "scenarios/format/node.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {

ExitCode report_command(const Options& options) {
  const ReportFormat& format = find_named(report_formats(), "format", options.format);
  std::filesystem::path file = options.arguments.front();
  std::error_code error;
  if (std::filesystem::is_directory(file, error)) file /= "result.json";
  const Node root = Node::parse_json(read_text_file(file), file);
  root.check_format("result");
  const std::string report = format.write(result_from_json(root.json(), file));
  if (options.output.empty()) {
    std::cout << report;
  } else {
    write_text_file(options.output, report);
  }
  return ExitCode::Holds;
}

}  // namespace sandglass
