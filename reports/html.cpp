#include "reports/html.hpp"

#include "model/invariant.hpp"
#include "reports/json_fields.hpp"
#include "reports/text.hpp"

namespace sandglass {
namespace {

std::string meaning_of(const std::string& invariant) {
  const auto known = std::ranges::find(invariants(), invariant, &Invariant::name);
  return known == invariants().end() ? "" : std::string{known->holds_when};
}

/// A control character could hide or reorder what the page says. A counterexample is kept as it is, to
/// download.
void show_controls(Json& json) {
  if (json.is_string()) json = printable_lines(json.get<std::string>());
  if (!json.is_structured()) return;
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (json.is_array() || item.key() != "scenario") show_controls(*item);
  }
}

Json page_data(const Result& result) {
  Json data = encode(result.stats);
  data["effort"] = effort(result);
  data["fails"] = fails_gate(result);
  data["is_diff"] = result.base_stats.has_value();
  data["error"] = result.error;
  data["notes"] = notes_on(result);
  data["costs"] = cost_table(result);
  data["regression_cases"] = result.regression_cases;
  data["coverage"] = encode(result.coverage);
  data["errors"] = error_table(result, SIZE_MAX);
  data["scope"] = scope_of(result);
  data["cost_rises"] = result.cost_rises;
  data["changed_functions"] = encode(result.changed_functions);
  data["findings"] = Json::array();
  for (const Finding& finding : result.findings) {
    Json& entry = data["findings"].emplace_back(encode(finding));
    entry["harm"] = what_went_wrong(finding);
    entry["needs"] = what_it_needs(finding);
    entry["promise"] = meaning_of(finding.site.invariant);
    entry["side"] = !result.base_stats ? "" : finding.change == "fixed" ? "base" : "head";
    // The reader's program may be elsewhere.
    entry["replay"] =
        "sandglass" + finding.replay.substr(std::min(finding.replay.find(" replay "), finding.replay.size()));
  }
  data["causes"] = Json::array();
  for (const Cause& cause : causes_in(result.findings)) {
    const Diagnosis& diagnosis = cause.lead().diagnosis;
    Json routes = Json::array();
    for (const Finding* route : cause.routes) {
      const auto index = static_cast<size_t>(route - result.findings.data());
      routes.push_back(index);
      for (const auto& [label, text] : facts_of(cause, *route))
        data["findings"][index]["facts"].push_back(Json::array({label, text}));
    }
    data["causes"].push_back({{"id", cause.id},
                              {"status", cause.status},
                              {"severity", cause.severity},
                              {"title", cause.title},
                              {"needs", needs_in_words(cause.least_needy().diagnosis.needs)},
                              {"place", place_of(diagnosis.decided_at)},
                              {"count", cause.count},
                              {"routes", routes}});
  }
  show_controls(data);
  return data;
}

/// With no `<` in it, nothing in the data can end its script element.
std::string inert_json(const Json& json) {
  std::string text;
  for (const char letter : dump(json))
    text += letter == '<' ? std::string_view{"\\u003c"} : std::string_view{&letter, 1};
  return text;
}

}  // namespace

std::string format_html(const Result& result) {
  std::map<std::string, std::string, std::less<>> parts{
      {"headline", escape_markup(printable(headline(result)))},
      {"subject", escape_markup(printable(result.subject))},
      {"effort", effort(result)},
      {"text", escape_markup(format_text(result, SIZE_MAX))},
      {"result", inert_json(page_data(result))},
  };
  for (const EmbeddedFile& file : html_files()) parts.emplace(file.name, file.text);

  // One pass over the template, so that what is filled in is never read as a placeholder.
  std::string page;
  std::string_view rest = parts.at("page");
  for (size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const size_t close = rest.find("}}", open);
    page += rest.substr(0, open);
    page += parts.at(std::string{rest.substr(open + 2, close - open - 2)});
    rest.remove_prefix(close + 2);
  }
  return page += rest;
}

}  // namespace sandglass
