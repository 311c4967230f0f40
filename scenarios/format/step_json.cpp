#include "scenarios/format/step_json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "model/scenario/step_fields.hpp"
#include "scenarios/format/config_format.hpp"

namespace sandglass {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

Trigger read_trigger(const Node& node) {
  if (!node.is_object()) node.fail(R"(expected a trigger, such as {"event": "sends-stop", "on": "A"})");
  Trigger trigger{node.at("event").named(trigger_events(), "event").moment};
  Names keys{"event", "on", "thread", "nth"};
  if (trigger.moment == TriggerEvent::Calls) keys.emplace_back("call");
  if (trigger.moment == TriggerEvent::Enters) keys.insert(keys.end(), {"function", "statement"});
  node.allow_only(keys);
  if (const auto on = node.find("on")) trigger.on = read_name(*on);
  if (const auto thread = node.find("thread")) trigger.thread = read_name(*thread);
  if (const auto call = node.find("call")) trigger.call = to_lower(read_name(*call));
  if (trigger.moment == TriggerEvent::Enters) trigger.function = read_name(node.at("function"));
  if (const auto statement = node.find("statement")) trigger.statement = trim(statement->text());
  if (const auto nth = node.find("nth")) trigger.nth = nth->integer(1, 1'000'000);
  return trigger;
}

Json trigger_to_json(const Trigger& trigger) {
  Json json{{"event", info(trigger.moment).name}};
  if (!trigger.on.empty()) json["on"] = trigger.on;
  if (!trigger.thread.empty()) json["thread"] = trigger.thread;
  if (!trigger.call.empty()) json["call"] = trigger.call;
  if (!trigger.function.empty()) json["function"] = trigger.function;
  if (!trigger.statement.empty()) json["statement"] = trigger.statement;
  if (trigger.nth != 1) json["nth"] = trigger.nth;
  return json;
}

void read_timing(const Node& node, Step& step) {
  const auto when = step.action == Action::Suspend ? node.at("when") : node.find("when");
  if (when) step.when = read_trigger(*when);
  if (const auto at = when ? node.find("at") : node.at("at"))
    step.at = Time{at->duration(0s, longest_scenario)};
  if (const auto after = node.find("after")) step.after = after->duration(0s, longest_scenario);
  if (const auto within = node.find("within")) step.within = within->duration(0s, longest_scenario);
  if (!when && (step.after || step.within)) node.fail("'after' and 'within' need 'when'");
  if (step.after && step.action == Action::Suspend) node.at("after").fail("a task is suspended at once");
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
  Names keys{"at", "do", "when", "after", "within"};
  for (const StepField& field : step_fields) {
    if (action.takes(field.field)) keys.push_back(field.name);
  }
  if (action.takes(Field::OwnConfig)) keys.emplace_back("config");
  node.allow_only(keys);
  Step step{.action = action.action};
  read_timing(node, step);
  for (const StepField& field : step_fields) {
    const auto value = action.required.contains(field.field) ? node.at(field.name) : node.find(field.name);
    if (value) read_field(*value, field, step);
  }
  if (const auto config = node.find("config")) {
    ConfigReading reading = read_config(*config, *scenario.provider, ConfigSource::Scenario);
    if (!reading.own_settings.empty())
      config->fail("a gateway's own settings may be only plain values that are no secret");
    step.config = std::move(reading.config);
  }
  if (!contains(Names{"", "SIGTERM", "SIGINT"}, step.signal))
    node.at("signal").fail("must be SIGTERM or SIGINT");
  if (!contains(Names{"", "base", "head"}, step.tree)) node.at("tree").fail("must be base or head");
  if (step.cancel_after && !step.async) node.fail(R"('cancel_after' needs "async": true)");
  if (!step.service.empty() && step.service != "redis" && step.service != "backend") {
    node.at("service").fail("must be redis or backend");
  }
  return step;
}

void check_known(const Node& node, std::string_view key, const std::set<std::string>& known) {
  const auto name = node.find(key);
  if (name && !known.contains(read_name(*name)))
    name->fail(unknown_name(key == "on" ? "gateway" : key, read_name(*name), {known.begin(), known.end()}));
}

}  // namespace

std::string read_name(const Node& node) {
  std::string name = node.json().is_number_integer() ? node.json().dump() : node.text();
  if (name.empty() || name.size() > longest_name)
    node.fail(fmt::format("must have 1 to {} bytes", longest_name));
  return name;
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
  const bool resumes = std::ranges::count(scenario.steps, Action::Resume, &Step::action) > 0;
  for (size_t index = 0; index < nodes.size(); ++index) {
    const Step& step = scenario.steps[index];
    check_known(nodes[index], "thread", threads);
    if (!step.when) continue;
    check_known(nodes[index].at("when"), "thread", threads);
    check_known(nodes[index].at("when"), "on", gateways);
    if (step.action == Action::Suspend && !step.lasts && !resumes)
      nodes[index].fail("nothing lets the task go on; add 'for', or a 'resume' step");
  }
  sort_steps(scenario);
}

Json step_to_json(const Step& step) {
  Json json = Json::object();
  if (!step.when || step.at > Time{}) json["at"] = format_duration(step.at.time_since_epoch());
  if (step.when) json["when"] = trigger_to_json(*step.when);
  if (step.within) json["within"] = format_duration(*step.within);
  if (step.after) json["after"] = format_duration(*step.after);
  json["do"] = info(step.action).name;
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
  if (!step.config.empty()) json["config"] = config_to_json(step.config, {});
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

}  // namespace sandglass
