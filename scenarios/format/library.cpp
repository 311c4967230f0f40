#include "scenarios/format/library.hpp"

#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {

Scenario load_scenario(const std::string& file_or_name, const ProviderInfo* usual) {
  std::error_code error;
  const bool is_file = file_or_name.find_first_of("/.") != std::string::npos ||
                       std::filesystem::is_regular_file(file_or_name, error);
  const std::string text = is_file ? read_text_file(file_or_name)
                                   : std::string{find_named(library_files(), "scenario", file_or_name).text};
  Scenario scenario = read_scenario(Node::parse_json(text, file_or_name), is_file ? usual : nullptr);
  if (scenario.title.empty()) scenario.title = std::filesystem::path{file_or_name}.filename().string();
  return scenario;
}

}  // namespace sandglass
