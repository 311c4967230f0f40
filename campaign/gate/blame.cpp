#include "campaign/gate/blame.hpp"

#include "campaign/gate/changed_functions.hpp"
#include "campaign/gate/trials.hpp"
#include "campaign/search/check_session.hpp"
#include "model/results/cause.hpp"

namespace sandglass {
namespace {

using Changes = std::vector<const ChangedFunction*>;

bool is_in(const Story::SourceLine& line, const ChangedFunction& changed) {
  return line.file == changed.file && line.function == own_name(changed);
}

/// Those whose first changed line the finding's counterexample runs.
Changes run_by(const WorkerPool& workers, const Scenario& like, const Finding& finding,
               const std::vector<ChangedFunction>& changed) {
  // A worker reports the lines of all its runs.
  WorkerPool fresh{workers.host(), 1};
  CheckSession session{fresh, {{}, false, false}};
  session.search(replay_of(counterexample_of(finding), finding.site.invariant, {.base = like}), {.runs = 1});
  LineCoverage lines = session.covered_lines();
  Changes ran;
  for (const ChangedFunction& each : changed) {
    if (lines[each.file][each.function][each.first_change]) ran.push_back(&each);
  }
  return ran;
}

/// The innermost of them at the deciding step; or else at the latest step that leads up to the violation.
const ChangedFunction* nearest_in(const Story& story, const Changes& ran) {
  const auto in_stack_of = [&](const Story::Moment& moment) -> const ChangedFunction* {
    for (size_t frame = moment.stack.size(); frame-- > 0;) {
      for (const ChangedFunction* each : ran) {
        if (is_in(story.sources[static_cast<size_t>(moment.stack[frame])], *each)) return each;
      }
    }
    return nullptr;
  };
  for (const auto counts : {&Story::Moment::decides, &Story::Moment::key, &Story::Moment::causal}) {
    for (size_t index = story.moments.size(); index-- > 0;) {
      const Story::Moment& moment = story.moments[index];
      if (const ChangedFunction* found = moment.*counts ? in_stack_of(moment) : nullptr) return found;
    }
  }
  return nullptr;
}

}  // namespace

void place_in_changes(const WorkerPool& workers, const Scenario& like,
                      const std::vector<ChangedFunction>& changed, std::vector<Finding>& findings) {
  if (changed.empty()) return;
  std::map<std::string, Story::SourceLine> places;
  for (const Cause& cause : causes_in(findings)) {
    const Finding& lead = cause.lead();
    const auto holds_decision = [&](const ChangedFunction& each) {
      return is_in(lead.diagnosis.decided_at, each);
    };
    if (cause.status != "new" || std::ranges::any_of(changed, holds_decision)) continue;
    const Changes ran = run_by(workers, like, lead, changed);
    if (const ChangedFunction* blamed = ran.size() == 1 ? ran.front() : nearest_in(lead.story, ran))
      places[cause.id] = {own_name(*blamed), blamed->file, blamed->first_change, blamed->code};
  }
  for (Finding& finding : findings) {
    const auto place = places.find(finding.cause);
    if (is_new(finding) && place != places.end()) finding.diagnosis.decided_at = place->second;
  }
}

}  // namespace sandglass
