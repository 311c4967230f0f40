#include "reports/html.hpp"

#include "reports/json_fields.hpp"
#include "reports/text.hpp"

namespace sandglass {
namespace {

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
  data["findings"] = Json::array();
  for (const Finding& finding : result.findings) {
    Json& entry = data["findings"].emplace_back(encode(finding));
    entry["status"] = status_of(finding);
    entry["sentences"] = what_went_wrong(finding) + " " + what_it_needs(finding);
  }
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
