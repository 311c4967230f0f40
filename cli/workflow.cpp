#include "cli/workflow.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>

#include "cli/templates.hpp"
#include "model/basics/names.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {
namespace {

namespace fs = std::filesystem;

constexpr int oldest_guest_minor = 11;
constexpr int usual_guest_minor = 12;

constexpr std::string_view install_with_uv = R"sh(python -m pip install uv
export UV_PROJECT_ENVIRONMENT="$RUNNER_TEMP/python"
python -m uv sync --frozen --python "$(command -v python)"
python -m uv pip install --python "$UV_PROJECT_ENVIRONMENT" greenlet)sh";

constexpr std::string_view list_dependencies = R"sh(python > "$RUNNER_TEMP/dependencies.txt" <<'END'
import tomllib
with open("pyproject.toml", "rb") as file:
    print(*tomllib.load(file)["project"].get("dependencies", []), sep="\n")
END
)sh";

constexpr std::string_view install_with_pip = R"sh(python -m venv "$RUNNER_TEMP/python"
"$RUNNER_TEMP/python/bin/python" -m pip install greenlet)sh";

bool has_file(const fs::path& folder, std::string_view name) {
  std::error_code error;
  return fs::is_regular_file(folder / name, error);
}

/// The rest of the first line that begins so.
std::optional<std::string> rest_of_line(const fs::path& folder, std::string_view name,
                                        std::string_view start) {
  std::istringstream lines{has_file(folder, name) ? read_text_file(folder / name) : ""};
  for (std::string line; std::getline(lines, line);) {
    if (trim(line).starts_with(start)) return std::string{trim(line).substr(start.size())};
  }
  return std::nullopt;
}

/// Empty if the folder's files name no packages.
std::string install_script_for(const fs::path& folder) {
  if (has_file(folder, "uv.lock")) return std::string{install_with_uv};
  std::string before;
  std::string wanted = has_file(folder, "requirements.txt") ? " -r requirements.txt" : "";
  if (has_file(folder, "setup.py") || rest_of_line(folder, "pyproject.toml", "[build-system]")) {
    // Any other install leaves a copy of the code in build/, which the base would lack.
    wanted += " -e .";
  } else if (rest_of_line(folder, "pyproject.toml", "[project]")) {
    // An application's tree is often one that pip cannot build.
    before = list_dependencies;
    wanted += R"( -r "$RUNNER_TEMP/dependencies.txt")";
  }
  return wanted.empty() ? "" : fmt::format("{}{}{}", before, install_with_pip, wanted);
}

/// The nearest folder of the repository whose files name the code's packages.
std::optional<fs::path> packages_folder(const fs::path& checkout, const fs::path& project,
                                        const fs::path& top) {
  // An application with a front end often keeps its Python in backend/.
  std::vector<fs::path> folders{checkout, checkout / "backend"};
  for (const fs::path& start : {checkout, project}) {
    for (fs::path folder = start; folder.has_relative_path(); folder = folder.parent_path())
      folders.push_back(folder);
  }
  for (const fs::path& folder : folders) {
    if (*folder.lexically_relative(top).begin() != ".." && !install_script_for(folder).empty()) return folder;
  }
  return std::nullopt;
}

/// The N of the first "3.N" that follows `sign`, or 0.
int minor_after(std::string text, std::string_view sign) {
  std::erase(text, ' ');
  const std::string start = fmt::format("{}3.", sign);
  int minor = 0;
  if (const size_t at = text.find(start); at != std::string::npos)
    std::from_chars(text.data() + at + start.size(), text.data() + text.size(), minor);
  return minor;
}

/// The one that the project pins, if a guest can run on it; or else the nearest to the usual that it allows.
int python_minor_for(const fs::path& folder) {
  const int pinned = minor_after(rest_of_line(folder, ".python-version", "").value_or(""), "");
  if (pinned >= oldest_guest_minor) return pinned;
  const std::string range = rest_of_line(folder, "pyproject.toml", "requires-python").value_or("");
  if (minor_after(range, "<") == usual_guest_minor || minor_after(range, "==") == oldest_guest_minor)
    return oldest_guest_minor;
  return std::max(
      {usual_guest_minor, minor_after(range, ">="), minor_after(range, "=="), minor_after(range, "~=")});
}

/// As a string of YAML, in which GitHub finds no expression.
std::string workflow_string(std::string text) {
  boost::algorithm::replace_all(text, "${{", "${{ '${{' }}");
  return nlohmann::json(text).dump();
}

/// Each `<name>` ends its line of the template. What is put in is never searched for another.
std::string filled_in(std::string_view form, const std::map<std::string, std::string>& values) {
  std::istringstream lines{std::string{form}};
  std::string text;
  for (std::string line; std::getline(lines, line); text += line + '\n') {
    const size_t at = line.find('<');
    if (at == std::string::npos) continue;
    const std::string& value = values.at(line.substr(at));
    line.replace(at, line.size(),
                 boost::algorithm::replace_all_copy(value, "\n", '\n' + std::string(at, ' ')));
  }
  return text;
}

}  // namespace

std::string format_workflow(const Options& options, const fs::path& project, const fs::path& top) {
  const auto folder = packages_folder((project / options.checkout).lexically_normal(), project, top);
  std::string_view comment;
  if (options.adapter.empty() && options.real.empty()) {
    comment =
        folder
            ? "# Sandglass has stand-ins for this provider's packages, and runs those that are installed.\n"
            : "# This provider needs only greenlet: sandglass has stand-ins for its packages.\n";
  } else if (!folder) {
    comment = "# No file of the project names its packages. Add those that it imports after greenlet.\n";
  }
  const std::string install = folder ? install_script_for(*folder) : std::string{install_with_pip};
  const auto from_top = [&](const fs::path& path) {
    // With a last "/", equal folders are spelt alike.
    const fs::path inside = (path / "").lexically_relative(top).parent_path();
    return workflow_string(inside.empty() ? "." : inside.string());
  };
  return filled_in(find_named(template_files(), "template", "workflow").text,
                   {{"<version>", fmt::format("\"3.{}\"", python_minor_for(folder.value_or(project)))},
                    {"<packages>", from_top(folder.value_or(project))},
                    {"<install>", fmt::format("{}{}", comment, install)},
                    {"<action>", workflow_string(options.action)},
                    {"<project>", from_top(project)}});
}

}  // namespace sandglass
