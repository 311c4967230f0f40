#include "scenarios/format/schema.hpp"

#include <nlohmann/json.hpp>

#include "model/invariant.hpp"
#include "model/scenario/step_fields.hpp"

namespace sandglass {
namespace {

// The lists of names are filled in from the tables.
constexpr std::string_view frame = R"json({
  "$schema": "http://json-schema.org/draft-07/schema#",
  "title": "A sandglass scenario",
  "type": "object", "additionalProperties": false, "required": ["format", "steps"],
  "properties": {
    "$schema": {"type": "string"}, "format": {"const": 1}, "model": {"enum": [1, 2]},
    "title": {"type": "string"}, "about": {"type": "string"},
    "provider": {}, "backend": {}, "caller": {},
    "config": {"type": "object", "description": "the provider's settings, as its application spells them"},
    "without": {"$ref": "#/definitions/texts"}, "with": {"$ref": "#/definitions/texts"},
    "real": {"$ref": "#/definitions/texts"},
    "preempt": {"enum": [true, false, "lines"]},
    "steps": {"type": "array", "items": {
      "type": "object", "required": ["do"], "anyOf": [{"required": ["at"]}, {"required": ["when"]}],
      "properties": {"do": {}}, "allOf": []}},
    "choices": {"type": "object", "properties": {"seed": {"type": "integer", "minimum": 0}},
                "additionalProperties": {"type": ["string", "number"]}},
    "expect": {"type": "object", "additionalProperties": false,
      "anyOf": [{"required": ["violates"]}, {"required": ["holds"]}, {"required": ["errors"]}],
      "properties": {"violates": {"$ref": "#/definitions/invariants"}, "holds": {"$ref": "#/definitions/invariants"},
                     "errors": {"$ref": "#/definitions/texts"}}},
    "history": {"type": "object", "additionalProperties": false,
      "properties": {"report": {"type": "string"}, "shows_at": {"type": "string"}, "holds_at": {"type": "string"},
                     "stand_in": {"$ref": "#/definitions/texts"}}},
    "log": {"type": "array", "items": {"type": "object", "additionalProperties": false, "required": ["says"],
      "properties": {"at": {"$ref": "#/definitions/duration"}, "says": {}, "on": {"$ref": "#/definitions/name"},
                     "thread": {"$ref": "#/definitions/name"}, "port": {"type": "integer"}, "text": {"type": "string"}}}},
    "messages": {"type": "array", "items": {"type": "object", "additionalProperties": false, "required": ["pattern"],
      "properties": {"pattern": {"type": "string"}, "says": {}}}}
  },
  "definitions": {
    "name": {"type": ["string", "integer"], "minLength": 1, "maxLength": 200},
    "texts": {"type": "array", "items": {"type": "string"}},
    "invariants": {"type": "array", "items": {}},
    "duration": {"type": ["string", "number"], "description": "such as 500ms, 30s or 2m; a number is seconds",
                 "pattern": "^-?([0-9.]+ *(us|ms|s|m|min|h)? *)+$"},
    "cue": {"type": "object", "additionalProperties": false, "required": ["event"],
      "properties": {"event": {}, "on": {"$ref": "#/definitions/name"}, "thread": {"$ref": "#/definitions/name"},
                     "call": {"type": "string"}, "function": {"type": "string"}, "statement": {"type": "string"},
                     "nth": {"type": "integer", "minimum": 1}}}
  }
})json";

Json defined(std::string_view name) {
  return {{"$ref", "#/definitions/" + std::string{name}}};
}

Json field_schema(const StepField& field) {
  if (std::holds_alternative<std::string Step::*>(field.member)) return defined("name");
  if (std::holds_alternative<bool Step::*>(field.member)) return {{"type", "boolean"}};
  if (std::holds_alternative<std::optional<Duration> Step::*>(field.member)) return defined("duration");
  return {{"type", "integer"}, {"minimum", 0}, {"maximum", field.largest}};
}

Json step_schema(const ActionInfo& action) {
  Json step{{"description", action.summary}, {"additionalProperties", false}, {"required", {"do"}}};
  if (action.action == Action::Suspend) step["required"].push_back("when");
  Json keys{{"do", true}, {"when", defined("cue")}};
  for (const char* key : {"at", "after", "within"}) keys[key] = defined("duration");
  for (const StepField& field : step_fields) {
    if (action.required.contains(field.field)) step["required"].push_back(field.name);
    if (action.takes(field.field)) keys[std::string{field.name}] = field_schema(field);
  }
  if (action.takes(Field::OwnConfig)) keys["config"] = {{"type", "object"}};
  step["properties"] = keys;
  Json rule;
  rule["if"]["properties"]["do"]["const"] = action.name;
  rule["then"] = step;
  return rule;
}

}  // namespace

Json scenario_schema() {
  Json schema = Json::parse(frame);
  Json& keys = schema["properties"];
  keys["provider"]["enum"] = names_of(providers());
  keys["backend"]["enum"] = names_of(backends());
  keys["caller"]["enum"] = names_of(caller_policies());
  for (const char* list : {"log", "messages"})
    keys[list]["items"]["properties"]["says"]["enum"] = names_of(log_events);
  Json& step = keys["steps"]["items"];
  step["properties"]["do"]["enum"] = names_of(actions());
  for (const ActionInfo& action : actions()) step["allOf"].push_back(step_schema(action));
  schema["definitions"]["invariants"]["items"]["enum"] = invariant_cases();
  schema["definitions"]["cue"]["properties"]["event"]["enum"] = names_of(trigger_events());
  return schema;
}

}  // namespace sandglass
