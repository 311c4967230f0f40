#include "scenarios/generate/other_side.hpp"

#include <algorithm>

#include "model/basics/names.hpp"
#include "model/oracle/decisions/decision.hpp"

namespace sandglass {
namespace {

void reword(Scenario& scenario, const std::map<Place, Place>& places) {
  for (Step& step : scenario.steps) {
    if (!step.when) continue;
    const auto found = places.find({step.when->function, step.when->statement});
    if (found == places.end()) continue;
    step.when->function = found->second.function;
    step.when->statement = found->second.statement;
  }
}

/// The functions that have decided, innermost first. A helper counts as part of the one that it came from.
Names deciders_of(const Site& site, const std::map<std::string, std::string>& aliases) {
  Names names = split_words(site.decided_by);
  std::erase(names, ">");
  for (std::string_view& name : names) {
    const auto alias = std::ranges::find(aliases, without_async(name),
                                         [](const auto& each) { return without_async(each.first); });
    name = without_async(alias == aliases.end() ? name : alias->second);
  }
  std::ranges::reverse(names);
  return names;
}

}  // namespace

Scenario OtherSide::moved(Scenario scenario) const {
  scenario.runs_base = scenario.runs_base != has_own_tree;
  reword(scenario, places_there);
  if (here == there) return scenario;
  for (const auto& [key, value] : here.config) scenario.config.erase(key);
  for (const auto& [key, value] : there.config) scenario.config[key] = value;
  scenario.own_settings = there.own_settings;
  return scenario;
}

Scenario OtherSide::in_own_words(Scenario scenario) const {
  Scenario own = scenario;
  reword(own, places_here);
  Scenario back = own;
  reword(back, places_there);
  if (back == scenario) scenario = std::move(own);
  return scenario;
}

OtherSide OtherSide::reversed() const {
  return {has_own_tree, there, here, pairing, aliases, places_here, places_there};
}

bool OtherSide::is_one_cause(const Site& one, const Site& other) const {
  if (cause_key(one) == cause_key(other)) return true;
  if (aliases.empty() || one.decision.empty() || one.decision != other.decision) return false;
  Names ours = deciders_of(one, aliases);
  Names theirs = deciders_of(other, aliases);
  // Only so many frames are named, so a new helper pushes its caller's caller out.
  const bool is_cut = ours.size() == theirs.size();
  for (Names* names : {&ours, &theirs}) names->erase(std::unique(names->begin(), names->end()), names->end());
  const auto [our_end, their_end] = std::ranges::mismatch(ours, theirs);
  return is_cut ? our_end == ours.end() || their_end == theirs.end() : ours == theirs;
}

}  // namespace sandglass
