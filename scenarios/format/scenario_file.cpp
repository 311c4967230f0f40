#include "scenarios/format/scenario_file.hpp"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "model/invariant.hpp"
#include "scenarios/format/config_rules.hpp"
#include "scenarios/step_fields.hpp"

namespace sandglass {
namespace {

constexpr size_t longest_name = 200;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

std::string read_name(const Node& node) {
  std::string name = node.json().is_number_integer() ? node.json().dump() : node.text();
  if (name.empty() || name.size() > longest_name)
    node.fail(fmt::format("must have 1 to {} bytes", longest_name));
  return name;
}

void read_field(const Node& node, const StepField& field, Step& step) {
  std::visit(Overloaded{
                 [&](std::string Step::*member) { step.*member = read_name(node); },
                 [&](bool Step::*member) { step.*member = node.boolean(); },
                 [&](std::optional<int64_t> Step::*member) { step.*member = node.integer(0, field.largest); },
                 [&](std::optional<Duration> Step::*member) {
                   step.*member =
                       node.duration(field.may_be_negative ? -longest_scenario : 0s, longest_scenario);
                 },
             },
             field.member);
}

Step read_step(const Node& node, const Scenario& scenario) {
  const ActionInfo& action = node.at("do").named(actions(), "step");
  if (!applies(action, *scenario.provider, scenario.backend)) {
    node.fail(fmt::format("'{}' does not apply to the {} provider on {}", action.name,
                          scenario.provider->name, info(scenario.backend).name));
  }
  Names keys{"at", "do"};
  for (const StepField& field : step_fields) {
    if (action.required.contains(field.field) || action.optional.contains(field.field))
      keys.push_back(field.name);
  }
  node.allow_only(keys);
  Step step{.at = Time{node.at("at").duration(0s, longest_scenario)}, .action = action.action};
  for (const StepField& field : step_fields) {
    const auto value = action.required.contains(field.field) ? node.at(field.name) : node.find(field.name);
    if (value) read_field(*value, field, step);
  }
  if (step.cancel_after && !step.async) node.fail(R"('cancel_after' needs "async": true)");
  if (!step.service.empty() && step.service != "redis" && step.service != "backend") {
    node.at("service").fail("must be redis or backend");
  }
  return step;
}

void read_steps(const Node& list, Scenario& scenario) {
  if (list.json().size() > most_steps) list.fail(fmt::format("there are over {} steps", most_steps));
  const std::vector<Node> nodes = list.items();
  std::set<std::string> threads;
  std::set<std::string> gateways;
  for (const Node& node : nodes) {
    const Step& step = scenario.steps.emplace_back(read_step(node, scenario));
    if (is_work(step.action)) threads.insert(step.thread);
    if (!step.on.empty()) gateways.insert(step.on);
    if (gateways.size() > most_gateways) node.fail(fmt::format("there are over {} gateways", most_gateways));
  }
  for (size_t index = 0; index < nodes.size(); ++index) {
    const std::string& thread = scenario.steps[index].thread;
    if (!thread.empty() && !threads.contains(thread)) {
      nodes[index].at("thread").fail(unknown_name("thread", thread, {threads.begin(), threads.end()}));
    }
  }
  sort_steps(scenario);
}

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

Expectation read_expectation(const Node& node) {
  node.allow_only({"violates", "errors"});
  Expectation expect;
  for (const Node& name : node.at("violates").items()) {
    expect.violates.emplace_back(name.named(invariants(), "invariant").name);
  }
  if (const auto errors = node.find("errors")) {
    for (const Node& error : errors->items()) expect.errors.push_back(error.text());
  }
  return expect;
}

void read_deployment(const Node& root, Scenario& scenario) {
  const auto config = root.find("config");
  const auto use = config ? config->find("use") : std::nullopt;
  if (use) scenario.provider = &provider_for_class(*use);
  if (const auto name = root.find("provider")) {
    const ProviderInfo& provider = name->named(providers(), "provider");
    if (use && &provider != scenario.provider)
      use->fail(fmt::format("this is not the {} provider", provider.name));
    scenario.provider = &provider;
  }
  ConfigReading reading =
      config ? read_config(*config, *scenario.provider, ConfigSource::Scenario) : ConfigReading{};
  scenario.config = std::move(reading.config);
  scenario.backend = reading.wants_provisioner ? Backend::Provisioner : scenario.provider->default_backend;
  const auto backend = root.find("backend");
  if (backend) scenario.backend = backend->named(backends(), "backend").backend;
  if (backend && reading.wants_provisioner && scenario.backend != Backend::Provisioner) {
    backend->fail("the config's provisioner_url chooses the provisioner backend");
  }
  try {
    check_backend(*scenario.provider, scenario.backend);
  } catch (const InputError& error) {
    backend.value_or(root).fail(error.what());
  }
}

Json step_to_json(const Step& step) {
  Json json{{"at", format_duration(step.at.time_since_epoch())}, {"do", info(step.action).name}};
  for (const StepField& field : step_fields) {
    if (!is_set(step, field)) continue;
    Json& slot = json[std::string{field.name}];
    std::visit(Overloaded{
                   [&](std::optional<int64_t> Step::*member) { slot = *(step.*member); },
                   [&](std::optional<Duration> Step::*member) { slot = format_duration(*(step.*member)); },
                   [&](auto member) { slot = step.*member; },
               },
               field.member);
  }
  return json;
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

std::string one_line(const Json& json) {
  std::vector<std::string> parts;
  if (json.is_object()) {
    for (const auto& [key, value] : json.items())
      parts.push_back(one_line(Json(key)) + ": " + one_line(value));
    return fmt::format("{{{}}}", join(parts, ", "));
  }
  if (!json.is_array()) return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  for (const Json& item : json) parts.push_back(one_line(item));
  return fmt::format("[{}]", join(parts, ", "));
}

}  // namespace

void check_backend(const ProviderInfo& provider, Backend backend) {
  if (provider.backends.contains(backend)) return;
  Names possible;
  for (const BackendInfo& other : backends()) {
    if (provider.backends.contains(other.backend)) possible.push_back(other.name);
  }
  throw InputError(fmt::format("the {} provider does not run on {}; it runs on {}", provider.name,
                               info(backend).name, join(possible, " or ")));
}

Scenario read_scenario(const Node& root) {
  root.check_format("scenario");
  root.allow_only({"format", "title", "about", "provider", "backend", "caller", "config", "without",
                   "preempt", "steps", "choices", "expect"});
  Scenario scenario;
  if (const auto title = root.find("title")) scenario.title = title->text();
  if (const auto about = root.find("about")) scenario.about = about->text();
  read_deployment(root, scenario);
  if (const auto caller = root.find("caller")) {
    if (scenario.provider->application != Application::RagFlow)
      caller->fail("only RAGFlow providers have callers");
    scenario.caller = caller->named(caller_policies(), "caller").policy;
  }
  if (const auto without = root.find("without")) {
    for (const Node& guard : without->items()) scenario.without.push_back(to_lower(guard.text()));
  }
  if (const auto preempt = root.find("preempt")) scenario.preempt = preempt->boolean();
  read_steps(root.at("steps"), scenario);
  if (const auto choices = root.find("choices")) scenario.choices = read_choices(*choices);
  if (const auto expect = root.find("expect")) scenario.expect = read_expectation(*expect);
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
  if (!scenario.title.empty()) add("title", scenario.title);
  if (!scenario.about.empty()) add("about", scenario.about);
  add("provider", scenario.provider->name);
  add("backend", info(scenario.backend).name);
  if (scenario.provider->application == Application::RagFlow) add("caller", info(scenario.caller).name);
  add("config", config_to_json(scenario.config));
  if (!scenario.without.empty()) add("without", scenario.without);
  if (!scenario.preempt) add("preempt", false);
  std::vector<std::string> steps;
  for (const Step& step : scenario.steps) steps.push_back("\n    " + one_line(step_to_json(step)));
  lines.push_back(fmt::format("  \"steps\": [{}\n  ]", join(steps, ",")));
  if (scenario.choices) add("choices", choices_to_json(*scenario.choices));
  if (scenario.expect) {
    Json expect{{"violates", scenario.expect->violates}};
    if (!scenario.expect->errors.empty()) expect["errors"] = scenario.expect->errors;
    add("expect", expect);
  }
  return fmt::format("{{\n{}\n}}\n", join(lines, ",\n"));
}

}  // namespace sandglass
