#include "scenarios/format/scenario_file.hpp"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "model/invariant.hpp"
#include "model/results/result.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/format/log_json.hpp"

namespace sandglass {
namespace {

// A key is "owner/kind/use". An owner may itself contain slashes.
ChoiceKey read_choice_key(const std::string& key, const Node& node) {
  const size_t last = key.rfind('/');
  const size_t middle = last == std::string::npos || last == 0 ? std::string::npos : key.rfind('/', last - 1);
  uint32_t use = 0;
  if (middle != std::string::npos) std::from_chars(key.data() + last + 1, key.data() + key.size(), use);
  if (use == 0) node.fail(R"(expected a key such as "t1/stop-time/1")");
  const std::string kind = key.substr(middle + 1, last - middle - 1);
  if (!contains(names_of(choice_kinds()), kind))
    node.fail(unknown_name("choice", kind, names_of(choice_kinds())));
  return {key.substr(0, middle), find_named(choice_kinds(), "choice", kind).choice, use};
}

Choices read_choices(const Node& node) {
  Choices choices;
  for (const auto& [key, value] : node.members()) {
    if (key == "seed") {
      choices.seed =
          value.json().is_number_unsigned() ? value.json().get<uint64_t>() : value.integer(0, 1LL << 53);
      continue;
    }
    ChoiceKey choice = read_choice_key(key, value);
    const bool is_duration = info(choice.choice).is_duration;
    choices.pins[std::move(choice)] =
        is_duration ? value.duration(0s, 1h).count() : value.integer(0, 100'000);
  }
  return choices;
}

std::vector<std::string> read_invariant_cases(const Node& list) {
  const std::vector<std::string> known = invariant_cases();
  std::vector<std::string> names;
  for (const Node& item : list.items()) {
    const std::string& name = names.emplace_back(to_lower(trim(item.text())));
    if (contains(known, name)) continue;
    const bool has_kind = name.find('/') != std::string::npos;
    item.fail(unknown_name("invariant", name,
                           has_kind ? Names{known.begin(), known.end()} : names_of(invariants())));
  }
  return names;
}

std::vector<std::string> read_switches(const Node& node, std::string_view key) {
  std::vector<std::string> names;
  if (const auto list = node.find(key)) {
    for (const Node& name : list->items()) names.push_back(to_lower(name.text()));
  }
  return names;
}

Preemption read_preemption(const Node& node) {
  if (node.is_text() && to_lower(node.text()) == "lines") return Preemption::Lines;
  return node.boolean() ? Preemption::Locks : Preemption::None;
}

History read_history(const Node& node) {
  node.allow_only({"report", "shows_at", "holds_at", "stand_in"});
  const auto text = [&](std::string_view key) { return node.find(key) ? node.at(key).text() : ""; };
  return {text("report"), text("shows_at"), text("holds_at"), read_switches(node, "stand_in")};
}

Expectation read_expectation(const Node& node) {
  node.allow_only({"violates", "holds", "errors"});
  Expectation expect;
  if (const auto holds = node.find("holds")) expect.holds = read_invariant_cases(*holds);
  expect.only_errors = node.find("errors") && !node.find("violates") && expect.holds.empty();
  if (const auto violates =
          expect.holds.empty() && !expect.only_errors ? node.at("violates") : node.find("violates"))
    expect.violates = read_invariant_cases(*violates);
  if (const auto errors = node.find("errors")) {
    for (const Node& error : errors->items()) expect.errors.push_back(error.text());
  }
  return expect;
}

void read_deployment(const Node& root, Scenario& scenario) {
  const auto config = root.find("config");
  const auto name = root.find("provider");
  if (name) scenario.provider = &name->named(providers(), "provider");
  const ProviderInfo* configured =
      config ? scenario.provider->application->config.provider_named_in(*config) : nullptr;
  if (configured != nullptr && name && configured != scenario.provider)
    config->fail(fmt::format("this is not the {} provider", scenario.provider->name));
  if (configured != nullptr) scenario.provider = configured;
  ConfigReading reading =
      config ? read_config(*config, *scenario.provider, ConfigSource::Scenario) : ConfigReading{};
  scenario.config = std::move(reading.config);
  scenario.own_settings = std::move(reading.own_settings);
  scenario.backend = reading.backend ? reading.backend->backend : scenario.provider->default_backend;
  const auto backend = root.find("backend");
  if (backend) scenario.backend = backend->named(backends(), "backend").backend;
  if (backend && reading.backend && scenario.backend != reading.backend->backend) {
    backend->fail(fmt::format("the config's {} chooses the {} backend", reading.backend->by_key,
                              info(reading.backend->backend).name));
  }
  try {
    check_backend(*scenario.provider, scenario.backend);
  } catch (const InputError& error) {
    backend.value_or(root).fail(error.what());
  }
}

/// The first release took for granted what are now settings. Its counterexamples have no stamp, but their
/// titles tell them from a scenario that someone wrote.
void migrate_first_release(Scenario& scenario, bool is_stamped) {
  scenario.is_outdated = scenario.choices && (is_stamped || !invariant_in_title(scenario).empty());
  if (!scenario.is_outdated || scenario.provider->has(Trait::Adapter) ||
      !scenario.provider->has(Trait::Handles))
    return;
  scenario.config.emplace(eager_start_key, true);
  const BackendInfo& backend = info(scenario.backend);
  if (!backend.has(BackendTrait::Ports) || backend.has(BackendTrait::SharedDisk)) return;
  scenario.config.emplace(service_type_key, "NodePort");
  scenario.config.emplace(shared_home_key, false);
}

Json choices_to_json(const Choices& choices) {
  Json json = Json::object();
  if (choices.seed) json["seed"] = *choices.seed;
  for (const auto& [key, value] : choices.pins) {
    const ChoiceInfo& kind = info(key.choice);
    json[fmt::format("{}/{}/{}", key.owner, kind.name, key.use)] =
        kind.is_duration ? Json(format_duration(Duration{value})) : Json(value);
  }
  return json;
}

template <class Item>
std::string format_list(std::string_view key, const std::vector<Item>& items, Json (*to_json)(const Item&)) {
  std::vector<std::string> lines;
  lines.reserve(items.size());
  for (const Item& item : items) lines.push_back("\n    " + one_line(to_json(item)));
  return fmt::format("  \"{}\": [{}\n  ]", key, join(lines, ","));
}

}  // namespace

Json history_to_json(const History& history) {
  return {{"report", history.report},
          {"shows_at", history.shows_at},
          {"holds_at", history.holds_at},
          {"stand_in", history.stand_in}};
}

void check_backend(const ProviderInfo& provider, Backend backend) {
  if (provider.backends.contains(backend)) return;
  Names possible;
  for (const BackendInfo& other : backends()) {
    if (provider.backends.contains(other.backend)) possible.push_back(other.name);
  }
  throw InputError(fmt::format("the {} provider does not run on {}; it runs on {}", provider.name,
                               info(backend).name, join(possible, " or ")));
}

std::string invariant_in_title(const Scenario& counterexample) {
  const std::string name = counterexample.title.substr(0, counterexample.title.find(": "));
  return name != counterexample.title && contains(names_of(invariants()), name) ? name : "";
}

Scenario read_scenario(const Node& root, const ProviderInfo* usual) {
  root.check_format("scenario");
  root.allow_only({"format", "title", "about", "provider", "backend", "caller", "config", "without", "with",
                   "preempt", "steps", "choices", "expect", "history", "log", "messages", "real", "model",
                   "$schema"});
  Scenario scenario;
  if (const auto title = root.find("title")) scenario.title = title->text();
  if (const auto about = root.find("about")) scenario.about = about->text();
  if (usual != nullptr) scenario.provider = usual;
  read_deployment(root, scenario);
  if (const auto caller = root.find("caller")) {
    const auto& policies = scenario.provider->application->caller_policies;
    if (policies.empty())
      caller->fail(fmt::format("only {} providers have callers", applications_with_caller_policies()));
    scenario.caller = static_cast<size_t>(&caller->named(policies, "caller") - policies.data());
  }
  scenario.without = read_switches(root, "without");
  scenario.with = read_switches(root, "with");
  scenario.real = read_switches(root, "real");
  if (const auto preempt = root.find("preempt")) scenario.preempt = read_preemption(*preempt);
  read_steps(root.at("steps"), scenario);
  if (const auto choices = root.find("choices")) scenario.choices = read_choices(*choices);
  const auto revision = root.find("model");
  if (!revision || revision->integer(1, format_revision) == 1)
    migrate_first_release(scenario, revision.has_value());
  if (const auto expect = root.find("expect")) scenario.expect = read_expectation(*expect);
  if (const auto history = root.find("history")) scenario.history = read_history(*history);
  if (const auto messages = root.find("messages")) scenario.messages = read_messages(*messages);
  if (const auto log = root.find("log")) scenario.log = read_log(*log, scenario);
  return scenario;
}

Scenario parse_scenario(std::string_view text, const std::string& file) {
  return read_scenario(Node::parse_json(text, file));
}

std::string format_scenario(const Scenario& scenario) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view key, const Json& value) {
    lines.push_back(fmt::format("  \"{}\": {}", key, one_line(value)));
  };
  add("format", file_format);
  if (scenario.choices) add("model", scenario.is_outdated ? 1 : format_revision);
  if (!scenario.title.empty()) add("title", scenario.title);
  if (!scenario.about.empty()) add("about", scenario.about);
  add("provider", scenario.provider->name);
  add("backend", info(scenario.backend).name);
  if (const CallerPolicyInfo* policy = caller_policy_of(scenario)) add("caller", policy->name);
  add("config", config_to_json(scenario));
  if (!scenario.without.empty()) add("without", scenario.without);
  if (!scenario.with.empty()) add("with", scenario.with);
  if (!scenario.real.empty()) add("real", scenario.real);
  if (scenario.preempt == Preemption::None) add("preempt", false);
  if (scenario.preempt == Preemption::Lines) add("preempt", "lines");
  lines.push_back(format_list("steps", scenario.steps, step_to_json));
  if (scenario.choices) add("choices", choices_to_json(*scenario.choices));
  if (scenario.expect) {
    Json expect{{"violates", scenario.expect->violates}};
    if (scenario.expect->only_errors) expect = Json::object();
    if (!scenario.expect->holds.empty()) expect["holds"] = scenario.expect->holds;
    if (!scenario.expect->errors.empty()) expect["errors"] = scenario.expect->errors;
    add("expect", expect);
  }
  if (scenario.history) add("history", history_to_json(*scenario.history));
  if (!scenario.log.empty()) lines.push_back(format_list("log", scenario.log, log_entry_to_json));
  if (!scenario.messages.empty())
    lines.push_back(format_list("messages", scenario.messages, log_message_to_json));
  return fmt::format("{{\n{}\n}}\n", join(lines, ",\n"));
}

}  // namespace sandglass
