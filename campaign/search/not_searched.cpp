#include "campaign/search/not_searched.hpp"

#include <fmt/core.h>

#include "model/basics/names.hpp"
#include "model/catalog/adapter_outline.hpp"
#include "model/catalog/fault.hpp"
#include "model/invariant.hpp"
#include "scenarios/generate/draws.hpp"
#include "sim/run/callers.hpp"

namespace sandglass {

std::vector<std::string> not_searched(const Scenario& like, const Result& result) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view what, const Names& all, const Counts& counts) {
    Names missing;
    for (const std::string_view name : all) {
      const auto count = counts.find(std::string{name});
      if (count == counts.end() || count->second == 0) missing.push_back(name);
    }
    if (missing.size() == all.size() && all.size() > 1) {
      parts.push_back(fmt::format("any {}", what));
    } else if (!missing.empty()) {
      parts.push_back(fmt::format("the {}{} {}", what, missing.size() == 1 ? "" : "s", join(missing, ", ")));
    }
  };
  const auto that_apply = [&](std::span<const ActionInfo> actions) {
    Names names;
    for (const ActionInfo& action : actions) {
      if (like.provider->has(Trait::Adapter) && !can_strike(action.action, like)) continue;
      const bool has_target = !is_fault(action.action) || fault_of(action.action).fits(like);
      if (has_target && applies(action, *like.provider, like.backend)) names.push_back(action.name);
    }
    return names;
  };
  if (result.needed_no_search) return parts;
  if (result.is_native) parts.emplace_back("the real code, since this is the native provider");
  add("fault", that_apply(faults()), result.stats.faults_fired);

  const std::span<const ActionInfo> work = like.provider->application->callers.steps;
  Names callers = that_apply(work);
  if (work.front().takes(Field::Subagents)) callers.push_back(name_of(CallerKind::Subagent));
  if (like.provider->has(Trait::Adapter)) {
    const AdapterOutline& outline = adapter_outline();
    std::erase_if(callers, [&](std::string_view name) {
      return name == info(Action::Operation).name ? outline.operations.empty() : !outline.has_caller(name);
    });
  }
  add("caller", callers, result.stats.work_begun);

  Names judged;
  for (const Invariant& invariant : invariants()) {
    // An `assert` in the adapter is heard of only when it fails.
    if (invariant.name == "asserts") continue;
    const bool is_promised = invariant.name != "keeps-sandbox" || widest_settings(like).keep_for > 0s;
    if (is_promised && applies(invariant, *like.provider, like.backend)) judged.push_back(invariant.name);
  }
  add("invariant", judged, result.stats.judged);

  std::vector<std::string> unreached;
  for (const ChangedFunction& changed : result.changed_functions) {
    if (!changed.reached && !changed.is_unchecked) unreached.push_back(changed.function);
  }
  if (!unreached.empty())
    parts.push_back(fmt::format("the changed {} {}", unreached.size() == 1 ? "function" : "functions",
                                join(unreached, ", ")));
  return parts;
}

}  // namespace sandglass
