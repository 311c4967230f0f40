#pragma once

#include <boost/preprocessor.hpp>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <vector>

#include "model/results/result.hpp"

// One list of fields for each type serves both writing and reading it as JSON.
namespace sandglass {

using Json = nlohmann::ordered_json;

template <class Value>
Json encode(const Value& value);
template <class Value>
void decode(const Json& json, Value& value);

struct FieldWriter {
  Json& json;

  template <class Value>
  void operator()(const char* name, const Value& value) const {
    json[name] = encode(value);
  }

  template <class Value>
  void optional(const char* name, const Value& value) const {
    (*this)(name, value);
  }
};

/// Throws Json::exception for a missing or mistyped field.
struct FieldReader {
  const Json& json;

  template <class Value>
  void operator()(const char* name, Value& value) const {
    decode(json.at(name), value);
  }

  /// For a field that older files lack.
  template <class Value>
  void optional(const char* name, Value& value) const {
    if (json.contains(name)) (*this)(name, value);
  }
};

/// Defines that list for a type whose fields are all needed, and have their members' names.
#define SANDGLASS_FIELD(repetition, value, member) visit(BOOST_PP_STRINGIZE(member), (value).member);
#define SANDGLASS_FIELDS(Type, ...)                                                      \
  template <class Visit>                                                                 \
  void fields(const Visit& visit, std::type_identity_t<Type>& value) {                   \
    BOOST_PP_SEQ_FOR_EACH(SANDGLASS_FIELD, value, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)) \
  }

template <class Value>
concept HasFields = requires(Value& value, const FieldWriter& writer) {
  fields(writer, value);
};

template <class Value>
Json encode(const Value& value) {
  if constexpr (HasFields<Value>) {
    Json json = Json::object();
    fields(FieldWriter{json}, const_cast<Value&>(value));  // A writer only reads.
    return json;
  } else if constexpr (requires { value.has_value(); }) {
    return value ? encode(*value) : Json{};
  } else if constexpr (requires { typename Value::mapped_type; }) {
    constexpr bool by_name = std::is_same_v<typename Value::key_type, std::string>;
    Json json = by_name ? Json::object() : Json::array();
    for (const auto& [key, item] : value) {
      if constexpr (by_name) {
        json[key] = encode(item);
      } else {
        json.push_back(Json::array({encode(key), encode(item)}));
      }
    }
    return json;
  } else if constexpr (requires { value.begin(); } && !std::is_same_v<Value, std::string>) {
    Json json = Json::array();
    for (const auto& item : value) json.push_back(encode(item));
    return json;
  } else {
    return value;
  }
}

/// The library converts a fraction to any integer type, which is undefined if it is too large.
template <class Integer>
void check_fits(const Json& json) {
  if (!json.is_number_float()) return;
  using Limits = std::numeric_limits<Integer>;
  const auto number = json.get<double>();
  if (number < static_cast<double>(Limits::min()) || number >= static_cast<double>(Limits::max()))
    throw Json::out_of_range::create(406, "the number " + json.dump() + " is out of range", &json);
}

template <class Value>
void decode(const Json& json, Value& value) {
  if constexpr (HasFields<Value>) {
    fields(FieldReader{json}, value);
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) decode(json, value.emplace(typename Value::value_type{}));
  } else if constexpr (requires { typename Value::mapped_type; }) {
    if constexpr (std::is_same_v<typename Value::key_type, std::string>) {
      for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) decode(item, value[key]);
    } else {
      for (const Json& pair : json.get_ref<const Json::array_t&>()) {
        typename Value::key_type key;
        decode(pair.at(0), key);
        decode(pair.at(1), value[key]);
      }
    }
  } else if constexpr (requires { value.begin(); } && !std::is_same_v<Value, std::string>) {
    for (const Json& element : json.get_ref<const Json::array_t&>()) {
      typename Value::value_type item{};
      decode(element, item);
      value.insert(value.end(), std::move(item));
    }
  } else {
    if constexpr (std::is_integral_v<Value>) check_fits<Value>(json);
    json.get_to(value);
  }
}

template <class Value>
Value decoded(const Json& json) {
  Value value{};
  decode(json, value);
  return value;
}

/// Invalid UTF-8, as from a guest's log line, is replaced.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <class Visit>
void fields(const Visit& visit, Measures& measures) {
  visit("callers", measures.callers);
  visit("failed", measures.failed);
  visit("retries", measures.retries);
  visit("cold_starts", measures.cold_starts);
  visit("acquires", measures.acquires);
  visit("acquire_ms", measures.acquire_ms);
  visit("idle_ms", measures.idle_ms);
  visit("leaked_ms", measures.leaked_ms);
  visit.optional("refused", measures.refused);
  visit.optional("cancelled", measures.cancelled);
}

template <class Visit>
void fields(const Visit& visit, Stats& stats) {
  visit("runs", stats.runs);
  visit("steps", stats.steps);
  visit("simulated_ms", stats.simulated_ms);
  visit("digest", stats.digest);
  visit("faults_fired", stats.faults_fired);
  visit("judged", stats.judged);
  visit("measures", stats.measures);
  visit("errors", stats.errors);
  visit("skipped", stats.skipped);
  visit.optional("assumed_commands", stats.assumed_commands);
  visit.optional("work_begun", stats.work_begun);
  visit.optional("excused", stats.excused);
  visit.optional("failures_explained", stats.explained);
  visit.optional("run_notes", stats.notes);
}

template <class Visit>
void fields(const Visit& visit, Site& site) {
  visit("invariant", site.invariant);
  visit("kind", site.kind);
  visit("path", site.path);
  visit.optional("decision", site.decision);
  visit.optional("decided_by", site.decided_by);
}

SANDGLASS_FIELDS(Story::SourceLine, function, file, line, code)

template <class Visit>
void fields(const Visit& visit, Story::Moment& moment) {
  visit("seconds", moment.seconds);
  visit("lane", moment.lane);
  visit("to_lane", moment.to_lane);
  visit("kind", moment.kind);
  visit("text", moment.text);
  visit("causal", moment.causal);
  visit("key", moment.key);
  visit("stack", moment.stack);
  visit.optional("decides", moment.decides);
}

SANDGLASS_FIELDS(Story::Bar, lane, kind, label, tag, from, to)
SANDGLASS_FIELDS(Story, lanes, moments, moments_cut, bars, sources, offending_stack)
SANDGLASS_FIELDS(CauseNeeds, effects, gateways, settings, assumptions)
SANDGLASS_FIELDS(Excerpt, first_line, lines)

template <class Visit>
void fields(const Visit& visit, Diagnosis& diagnosis) {
  visit("title", diagnosis.title);
  visit("decided_at", diagnosis.decided_at);
  visit("needs", diagnosis.needs);
  visit("library_scenario", diagnosis.library_scenario);
  visit("fix", diagnosis.fix);
  visit.optional("decided_in", diagnosis.decided_in);
  visit.optional("excerpt", diagnosis.excerpt);
}

template <class Visit>
void fields(const Visit& visit, ChangedFunction& changed) {
  visit("file", changed.file);
  visit("function", changed.function);
  visit("line", changed.line);
  visit("reached", changed.reached);
  visit.optional("lines", changed.lines);
  visit.optional("lines_not_run", changed.lines_not_run);
  visit.optional("is_sandbox_code", changed.is_sandbox_code);
  visit.optional("unchecked", changed.is_unchecked);
}

template <class Visit>
void fields(const Visit& visit, Finding& finding) {
  visit("id", finding.id);
  visit.optional("cause", finding.cause);
  fields(visit, finding.site);
  visit("faults", finding.faults);
  visit("summary", finding.summary);
  visit.optional("assumes", finding.assumes);
  visit("known", finding.known);
  visit("reason", finding.reason);
  visit("change", finding.change);
  visit.optional("evidence", finding.evidence);
  visit.optional("diagnosis", finding.diagnosis);
  visit("count", finding.count);
  visit("counterexample", finding.counterexample);
  visit("replay", finding.replay);
  visit("scenario", finding.scenario);
  visit("story", finding.story);
}

template <class Visit>
void fields(const Visit& visit, ScenarioOutcome& outcome) {
  visit("title", outcome.title);
  visit("has_expectation", outcome.has_expectation);
  visit("met", outcome.met);
  visit("detail", outcome.detail);
  visit.optional("log_events", outcome.log_events);
  visit.optional("log_matched", outcome.log_matched);
  visit.optional("exhaustive", outcome.exhaustive);
  visit.optional("complete", outcome.complete);
  visit.optional("log_doubt", outcome.log_doubt);
  visit.optional("no_longer_shows", outcome.no_longer_shows);
}

SANDGLASS_FIELDS(MissingEntry, id, invariant, summary)
SANDGLASS_FIELDS(Unreached, file, function, whole, lines)
SANDGLASS_FIELDS(Coverage, lines, lines_run, unreached)

}  // namespace sandglass
