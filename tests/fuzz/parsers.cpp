#include "fuzz/parsers.hpp"

#include <nlohmann/json.hpp>

#include "campaign/search/checkpoint.hpp"
#include "logs/draft.hpp"
#include "logs/transcript.hpp"
#include "reports/formats.hpp"
#include "reports/result_json.hpp"
#include "scenarios/format/baseline.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass::test {
namespace {

/// Whatever sandglass writes, it must read.
void check_reads_back(const Scenario& scenario) {
  try {
    parse_scenario(format_scenario(scenario), "what was written");
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
}

void parse_as_scenario(const std::string& file) {
  check_reads_back(parse_scenario(read_text_file(file), file));
}

void parse_as_config(const std::string& file) {
  const UserConfig user = read_config_file(file, nullptr);
  const Settings settings{user.config, *user.provider};
  config_to_json(user.config);
}

void parse_as_baseline(const std::string& file) {
  format_baseline(read_baseline(file));
}

void parse_as_result(const std::string& file) {
  const Node root = Node::parse_json(read_text_file(file), file);
  root.check_format("result");
  const Result read = result_from_json(root.json(), file);
  for (const ReportFormat& format : report_formats()) format.write(read);
  if (!read.shard.empty()) format_checkpoint(parse_checkpoint(read.shard, file));
}

void parse_as_log(const std::string& file) {
  std::vector<std::string> notes;
  Scenario imported = transcribe(read_logs({file}, {}), notes);
  draft_steps(imported, notes);
  check_reads_back(imported);
}

constexpr auto table = std::to_array<Parser>({{"scenario", parse_as_scenario},
                                              {"config", parse_as_config},
                                              {"baseline", parse_as_baseline},
                                              {"result", parse_as_result},
                                              {"log", parse_as_log}});

}  // namespace

std::span<const Parser> parsers() {
  return table;
}

}  // namespace sandglass::test
