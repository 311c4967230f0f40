#include "campaign/gate/changed_functions.hpp"

#include <fstream>

#include "model/basics/names.hpp"

namespace sandglass {
namespace {

std::vector<std::string> lines_of(const std::filesystem::path& file) {
  std::vector<std::string> lines;
  std::ifstream source{file};
  for (std::string line; std::getline(source, line);) lines.emplace_back(trim(line));
  return lines;
}

template <class Lines>
Names code_of(const Lines& function, const std::vector<std::string>& source) {
  Names code;
  for (const auto& [line, has_run] : function) {
    if (line >= 1 && line <= std::ssize(source)) code.emplace_back(source[static_cast<size_t>(line - 1)]);
  }
  return code;
}

}  // namespace

std::vector<ChangedFunction> changed_functions(const CoveredTree& base, const CoveredTree& head) {
  std::vector<ChangedFunction> changed;
  for (const auto& [file, functions] : head.lines) {
    const std::vector<std::string> now = lines_of(head.checkout / file);
    const std::vector<std::string> then = lines_of(base.checkout / file);
    if (now == then) continue;
    const auto old_file = base.lines.find(file);
    for (const auto& [function, lines] : functions) {
      if (lines.empty()) continue;
      const Names code = code_of(lines, now);
      Names old_code;
      if (old_file != base.lines.end() && old_file->second.contains(function))
        old_code = code_of(old_file->second.at(function), then);
      if (code == old_code || code.empty()) continue;
      const bool reached = std::ranges::any_of(lines, [](const auto& line) { return line.second; });
      // Where only its end was cut off, that is its last line.
      const auto differs = std::min(std::ranges::mismatch(code, old_code).in1, code.end() - 1);
      changed.push_back({file, function, lines.begin()->first, reached,
                         std::next(lines.begin(), differs - code.begin())->first, std::string{*differs}});
    }
  }
  return changed;
}

}  // namespace sandglass
