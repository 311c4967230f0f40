#include "reports/result_json.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"
#include "model/oracle/decisions/titles.hpp"
#include "reports/json_fields.hpp"
#include "reports/wording.hpp"

namespace sandglass {
namespace {

template <class Visit>
void plain_fields(const Visit& visit, Result& result) {
  visit("command", result.command);
  visit("subject", result.subject);
  visit("seed", result.seed);
  visit("error", result.error);
  visit("scenarios", result.scenarios);
  visit("regression_cases", result.regression_cases);
  visit("no_longer_seen", result.no_longer_seen);
  visit("coverage", result.coverage);
  visit.optional("strategy", result.strategy);
  visit.optional("real", result.real);
  visit.optional("notes", result.notes);
  visit.optional("interrupted", result.interrupted);
  visit.optional("native", result.is_native);
  visit.optional("unshrunk", result.is_unshrunk);
  visit.optional("not_searched", result.not_searched);
  visit.optional("unjudged", result.unjudged);
  visit.optional("cost_rises", result.cost_rises);
  visit.optional("changed_functions", result.changed_functions);
  visit.optional("doubt", result.doubt);
  visit.optional("needed_no_search", result.needed_no_search);
  visit.optional("in_repository", result.in_repository);
}

// Workers exchange exact milliseconds and a number; users get seconds and hexadecimal.
Json stats_to_json(const Stats& stats) {
  Json json{{"runs", stats.runs},
            {"steps", stats.steps},
            {"simulated_seconds", stats.simulated_ms / 1000},
            {"digest", to_hex(stats.digest)}};
  const Json rest = encode(stats);
  for (const auto& [key, value] : rest.items()) {
    if (key != "simulated_ms") json.emplace(key, Json(value));
  }
  return json;
}

Stats stats_from_json(const Json& json) {
  Json exact = Json::object();
  for (const char* key : {"runs", "steps", "faults_fired", "judged", "measures", "errors", "skipped"}) {
    exact[key] = json.at(key);
  }
  for (const char* key : {"assumed_commands", "excused", "failures_explained", "run_notes", "work_begun"}) {
    if (json.contains(key)) exact[key] = json.at(key);
  }
  exact["simulated_ms"] = decoded<uint64_t>(json.at("simulated_seconds")) * 1000;
  exact["digest"] = std::strtoull(json.at("digest").get<std::string>().c_str(), nullptr, 16);
  return decoded<Stats>(exact);
}

Json causes_to_json(const std::vector<Finding>& findings) {
  Json causes = Json::array();
  for (const Cause& cause : causes_in(findings)) {
    const Finding& lead = cause.lead();
    Json& json = causes.emplace_back(Json{
        {"id", cause.id}, {"status", cause.status}, {"severity", cause.severity}, {"count", cause.count}});
    json.update(encode(lead.diagnosis));
    json["title"] = cause.title;
    json["needs"] = encode(cause.least_needy().diagnosis.needs);
    json["known"] = cause.status == "known";
    json["change"] = lead.change;
    json["evidence"] = lead.evidence;
    for (const Finding* route : cause.routes) json["findings"].push_back(route->id);
  }
  return causes;
}

/// A result of the first release has no causes. Each case of an invariant then stands for one.
void supply_cause(Finding& finding) {
  if (!finding.cause.empty()) return;
  const std::string broken = finding.site.invariant + "/" + finding.site.kind;
  finding.cause = cause_id(broken, "");
  finding.diagnosis.title = title_of(broken);
  finding.diagnosis.needs.effects.assign(finding.faults.begin(), finding.faults.end());
  if (const Story::SourceLine* source = offending_line(finding)) finding.diagnosis.decided_at = *source;
}

/// Whether every number in the story points at something.
bool is_whole(const Story& story) {
  const auto within = [](int index, const auto& list) { return index >= 0 && index < std::ssize(list); };
  const auto stack_is_whole = [&](const std::vector<int>& stack) {
    return std::ranges::all_of(stack, [&](int source) { return within(source, story.sources); });
  };
  const bool moments = std::ranges::all_of(story.moments, [&](const Story::Moment& moment) {
    return within(moment.lane, story.lanes) &&
           (moment.to_lane == -1 || within(moment.to_lane, story.lanes)) && stack_is_whole(moment.stack);
  });
  const bool bars = std::ranges::all_of(story.bars, [&](const Story::Bar& bar) {
    return within(bar.lane, story.lanes) && within(bar.from, story.moments) &&
           within(bar.to - 1, story.moments);
  });
  return moments && bars && stack_is_whole(story.offending_stack) && story.lanes.size() >= 2 &&
         !story.moments.empty();
}

/// Indents the outer levels, and keeps each small thing below them on one line.
void write_indented(const Json& json, int depth, std::string& text) {
  const bool has_structure =
      json.is_structured() && std::any_of(json.begin(), json.end(), [&](const Json& item) {
        return item.is_object() || (json.is_object() && depth < 3);
      });
  if (!has_structure || depth > 4) {
    text += dump(json);
    return;
  }
  text += json.is_object() ? '{' : '[';
  for (auto item = json.begin(); item != json.end(); ++item) {
    text += fmt::format("{}\n{:{}}", item == json.begin() ? "" : ",", "", 2 * depth + 2);
    if (json.is_object()) text += dump(item.key()) + ": ";
    write_indented(*item, depth + 1, text);
  }
  text += fmt::format("\n{:{}}{}", "", 2 * depth, json.is_object() ? '}' : ']');
}

}  // namespace

Json result_to_json(const Result& result) {
  Json json{{"format", 1},
            {"model", format_revision},
            {"search_version", search_version},
            {"verdict", result.verdict}};
  json.update(stats_to_json(result.stats));
  plain_fields(FieldWriter{json}, const_cast<Result&>(result));
  json["base"] = result.base_stats ? stats_to_json(*result.base_stats) : Json{};
  json["causes"] = causes_to_json(result.findings);
  json["findings"] = encode(result.findings);
  for (Json& finding : json["findings"])
    finding["scenario"] = Json::parse(finding["scenario"].get<std::string>());
  json["timing"] = {{"wall_seconds", result.wall_seconds},
                    {"search_seconds", result.search_seconds},
                    {"search_cpu_seconds", result.search_cpu_seconds}};
  return json;
}

std::string format_json(const Result& result) {
  std::string text;
  write_indented(result_to_json(result), 0, text);
  if (!result.shard.empty()) text.insert(text.rfind('\n'), ",\n  \"shard\": " + result.shard);
  return text + "\n";
}

Result result_from_json(const Json& json, const std::string& file) {
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("{}: it is not a whole sandglass result: {}", file, cause));
  };
  Result result;
  try {
    json.at("verdict").get_to(result.verdict);
    result.stats = stats_from_json(json);
    plain_fields(FieldReader{json}, result);
    if (!json.at("base").is_null()) result.base_stats = stats_from_json(json.at("base"));
    Json findings = json.at("findings");
    for (Json& finding : findings) finding["scenario"] = dump(finding.at("scenario"), 2) + "\n";
    decode(findings, result.findings);
    json.at("timing").at("wall_seconds").get_to(result.wall_seconds);
    json.at("timing").at("search_seconds").get_to(result.search_seconds);
    FieldReader{json.at("timing")}.optional("search_cpu_seconds", result.search_cpu_seconds);
    if (json.contains("shard")) result.shard = dump(json.at("shard"));
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw refuse(cause.substr(cause.find("] ") + 2));
  }
  if (!contains(Names{"holds", "known", "violated", "inconclusive", "error"}, result.verdict)) {
    throw refuse("its verdict is unknown");
  }
  for (Finding& finding : result.findings) {
    if (!is_whole(finding.story))
      throw refuse(fmt::format("the story of finding {:.20} is damaged", finding.id));
    supply_cause(finding);
  }
  return result;
}

}  // namespace sandglass
