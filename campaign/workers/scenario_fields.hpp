#pragma once

#include "model/basics/names.hpp"
#include "model/scenario/step_fields.hpp"
#include "reports/json_fields.hpp"

// A scenario as it travels between the parent and a worker: exactly as it is, with no rules applied.
namespace sandglass {

template <>
inline Json encode(const Duration& value) {
  return value.count();
}

template <>
inline void decode(const Json& json, Duration& value) {
  value = Duration{json.get<int64_t>()};
}

template <>
inline Json encode(const Time& value) {
  return encode(value.time_since_epoch());
}

template <>
inline void decode(const Json& json, Time& value) {
  value = Time{decoded<Duration>(json)};
}

template <>
inline Json encode(const ConfigValue& value) {
  return std::visit([](const auto& held) { return Json(held); }, value);
}

template <>
inline void decode(const Json& json, ConfigValue& value) {
  if (json.is_boolean()) value = json.get<bool>();
  if (json.is_number()) value = json.get<double>();
  if (json.is_string()) value = json.get<std::string>();
}

template <>
inline Json encode(const ProviderInfo* const& value) {
  return value->name;
}

template <>
inline void decode(const Json& json, const ProviderInfo*& value) {
  value = &find_named(providers(), "provider", json.get<std::string>());
}

SANDGLASS_FIELDS(Trigger, moment, on, thread, call, function, nth, statement)

template <class Visit>
void fields(const Visit& visit, Step& step) {
  visit("at", step.at);
  visit("action", step.action);
  visit("when", step.when);
  visit("after", step.after);
  visit("within", step.within);
  visit("config", step.config);
  for (const StepField& field : step_fields)
    std::visit([&](auto member) { visit(field.name.data(), step.*member); }, field.member);
}

SANDGLASS_FIELDS(ChoiceKey, owner, choice, use)
SANDGLASS_FIELDS(Choices, seed, pins)
SANDGLASS_FIELDS(Expectation, violates, holds, errors, only_errors)
SANDGLASS_FIELDS(History, report, shows_at, holds_at, stand_in)

template <class Visit>
void fields(const Visit& visit, LogEntry& entry) {
  visit("at", entry.at);
  visit("event", entry.event);
  visit("on", entry.on);
  visit("thread", entry.thread);
  visit("port", entry.port);
  visit.optional("text", entry.text);
}

SANDGLASS_FIELDS(LogMessage, pattern, event)

template <class Visit>
void fields(const Visit& visit, Scenario& scenario) {
  visit("title", scenario.title);
  visit("about", scenario.about);
  visit("provider", scenario.provider);
  visit("backend", scenario.backend);
  visit("caller", scenario.caller);
  visit("config", scenario.config);
  visit("without", scenario.without);
  visit("with", scenario.with);
  visit("preempt", scenario.preempt);
  visit("steps", scenario.steps);
  visit("choices", scenario.choices);
  visit("expect", scenario.expect);
  visit("history", scenario.history);
  visit("log", scenario.log);
  visit("real", scenario.real);
  visit("own_settings", scenario.own_settings);
  visit("is_outdated", scenario.is_outdated);
  visit("runs_base", scenario.runs_base);
  visit.optional("messages", scenario.messages);
}

}  // namespace sandglass
