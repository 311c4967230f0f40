#include <fmt/core.h>

#include <algorithm>

#include "model/basics/names.hpp"
#include "reports/ci_formats.hpp"
#include "reports/text.hpp"

namespace sandglass {
namespace {

std::string attribute(std::string_view text) {
  return escape_markup(printable(text));
}

class Suite {
 public:
  /// `outcome` is "failure", "error", "skipped", or empty for a pass.
  void add(std::string_view group, std::string_view name, std::string_view outcome,
           std::string_view message = {}, std::string_view body = {}) {
    ++tests_;
    ++outcomes_[std::string{outcome}];
    cases_ +=
        fmt::format(R"(    <testcase classname="sandglass.{}" name="{}")", attribute(group), attribute(name));
    cases_ += outcome.empty()
                  ? "/>\n"
                  : fmt::format(">\n      <{0} message=\"{1}\">{2}</{0}>\n    </testcase>\n", outcome,
                                attribute(message), escape_markup(printable_lines(body)));
  }

  std::string xml(const Result& result) {
    std::vector<std::string> remarks = notes_on(result);
    for (std::string& line : scope_of(result)) remarks.push_back(std::move(line));
    const std::string counts =
        fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", tests_,
                    outcomes_["failure"], outcomes_["error"], outcomes_["skipped"], result.wall_seconds);
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"sandglass\" {0}>\n"
        "  <testsuite name=\"{1}\" {0}>\n{2}    <system-out>{3}</system-out>\n  "
        "</testsuite>\n</testsuites>\n",
        counts, attribute(result.subject), cases_, escape_markup(printable_lines(join(remarks, "\n"))));
  }

 private:
  int tests_ = 0;
  Counts outcomes_;
  std::string cases_;
};

}  // namespace

std::string format_junit(const Result& result) {
  Suite suite;
  if (!result.error.empty() || exercised_nothing(result) || result.verdict == "inconclusive") {
    suite.add("search", "the search ran", "error", headline(result), result.error);
  }
  for (const Cause& cause : causes_in(result.findings)) {
    const Finding& finding = cause.lead();
    const bool fails = is_new(finding) && fails_gate(result);
    const std::string_view outcome = fails ? "failure" : cause.status == "fixed" ? "" : "skipped";
    const std::string status = is_new(finding) && !fails ? "expected" : cause.status;
    suite.add(finding.site.invariant, fmt::format("{} {}", cause.id, cause.title), outcome,
              fmt::format("{}: {} {}", status, what_went_wrong(finding), what_it_needs(finding)),
              format_cause(cause));
  }
  for (const std::string& rise : result.cost_rises)
    suite.add("costs", rise.substr(0, rise.find(" rose")), "failure", rise);
  for (const ScenarioOutcome& scenario : result.scenarios) {
    if (scenario.has_expectation)
      suite.add("scenario", scenario.title, scenario.met ? "" : "failure", scenario.detail);
  }
  for (const auto& [invariant, judged] : result.stats.judged) {
    const bool broken = std::ranges::any_of(result.findings, [&name = invariant](const Finding& finding) {
      return finding.site.invariant == name && finding.change != "fixed";
    });
    if (!broken) suite.add(invariant, "holds", judged > 0 ? "" : "skipped", "it had nothing to judge");
  }
  return suite.xml(result);
}

}  // namespace sandglass
