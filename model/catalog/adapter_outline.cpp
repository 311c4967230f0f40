#include "model/catalog/adapter_outline.hpp"

#include <cstdlib>

#include "model/basics/names.hpp"

namespace sandglass {
namespace {

constexpr const char* outline_variable = "SANDGLASS_ADAPTER_OUTLINE";

/// Each word is "kind:name".
AdapterOutline outline_from(const char* line) {
  AdapterOutline outline;
  for (const std::string_view word : split_words(line == nullptr ? "" : line)) {
    const std::string_view kind = word.substr(0, word.find(':'));
    const std::string name{word.substr(word.find(':') + 1)};
    if (kind == "invariant") outline.invariants.push_back(name);
    if (kind == "final") outline.final_invariants.push_back(name);
    if (kind == "operation") outline.operations.push_back(name);
    if (word == "service:sqlite") outline.may_use_sqlite = true;
    if (word == "service:servers") outline.has_servers = true;
    // The first is always the turn.
    if (word == "caller:turn") outline.callers.clear();
    if (kind == "caller") outline.callers.push_back(name);
  }
  return outline;
}

AdapterOutline& current_outline() {
  static AdapterOutline outline = outline_from(std::getenv(outline_variable));
  return outline;
}

}  // namespace

bool AdapterOutline::has_caller(std::string_view name) const {
  return contains(callers, name);
}

bool AdapterOutline::takes(const Step& step) const {
  if (step.action == Action::Operation) return contains(operations, step.name);
  return !is_work(step.action) ||
         (has_caller(info(step.action).name) && (!step.subagents || has_caller("subagent")) &&
          (!step.cancel_after || has_caller("cancel")));
}

const AdapterOutline& adapter_outline() {
  return current_outline();
}

void adopt_adapter_outline(const std::string& line) {
  setenv(outline_variable, line.c_str(), 1);
  current_outline() = outline_from(line.c_str());
}

}  // namespace sandglass
