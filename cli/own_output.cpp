#include "cli/own_output.hpp"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "model/basics/hash.hpp"
#include "scenarios/format/node.hpp"
#include "scenarios/format/text_file.hpp"

namespace sandglass {
namespace {

constexpr size_t seal_digits = 16;

std::string seal_label(Output kind) {
  return fmt::format("Digest of {} as sandglass wrote it: ", in_words(kind));
}

bool is_still_sealed(Output kind, const std::string& text) {
  const size_t label = text.rfind(seal_label(kind));
  if (label == std::string::npos) return false;
  const std::string blank = blank_seal(kind);
  return sealed(kind, std::string{text}.replace(label, blank.size(), blank)) == text;
}

/// Sandglass writes no comments, so a file that has one does not parse here.
bool is_json_with(const std::string& text, const Names& keys) {
  const Json json = Json::parse(text, nullptr, false);
  return std::ranges::all_of(keys, [&](std::string_view key) { return json.contains(std::string{key}); });
}

bool is_a_report(std::string_view text) {
  const std::string_view head = text.substr(0, 1000);
  const auto has = [&](std::string_view part) { return head.find(part) != std::string_view::npos; };
  constexpr std::string_view end_of_text = ", digest 0123456789abcdef.\n";
  return head.starts_with("## sandglass: ") ||
         (head.starts_with("<!doctype html>") && has("<title>sandglass: ")) ||
         (head.starts_with("<?xml ") && has("<testsuites name=\"sandglass\" ")) ||
         (head.starts_with("::") && has("title=sandglass")) ||
         (text.size() > end_of_text.size() && text.ends_with(".\n") &&
          text.substr(text.size() - end_of_text.size()).starts_with(", digest "));
}

}  // namespace

std::string_view in_words(Output kind) {
  constexpr auto words =
      std::to_array<std::string_view>({"a result", "a report", "a search's progress", "a saved run",
                                       "an imported scenario", "an exported test", "an exported issue"});
  return words.at(static_cast<size_t>(kind));
}

std::string blank_seal(Output kind) {
  return seal_label(kind) + std::string(seal_digits, '0');
}

std::string sealed(Output kind, std::string text) {
  const std::string digest = sha256_hex(text).substr(0, seal_digits);
  return text.replace(text.rfind(blank_seal(kind)) + seal_label(kind).size(), seal_digits, digest);
}

bool is_own_output(const std::filesystem::path& file, Output kind) {
  std::error_code error;
  // Reading a pipe would wait, and a file of any size may be in the way.
  const uintmax_t size = std::filesystem::file_size(file, error);
  if (error || size > 4 * largest_input) return false;
  std::string text(size, '\0');
  if (!std::ifstream{file}.read(text.data(), std::ssize(text))) return false;
  switch (kind) {
    case Output::Result: return is_json_with(text, {"format", "verdict", "digest", "findings"});
    case Output::Report: return is_a_report(text);
    case Output::Progress: return is_json_with(text, {"format", "shard", "campaign"});
    case Output::Run: return is_json_with(text, {"format", "provider", "backend", "steps", "choices"});
    case Output::Scenario:
    case Output::Test:
    case Output::Issue: break;
  }
  return is_still_sealed(kind, text);
}

}  // namespace sandglass
