#include <fmt/core.h>

#include <iostream>

#include "cli/setup.hpp"
#include "model/basics/names.hpp"
#include "reports/wording.hpp"

namespace sandglass {

ExitCode doctor_command(const Options& options) {
  constexpr uint64_t trial_runs = 3;
  if (!runs_python(options))
    throw InputError("doctor needs code to look at: add --checkout DIR or --adapter FILE");
  Options one_worker = options;
  one_worker.jobs = 1;
  one_worker.strategy = "random";
  const Campaign campaign = generated_campaign(one_worker, true, {});
  WorkerPool workers = workers_for(one_worker, {campaign});
  const SearchResult tried = search_each(workers, {campaign}, trial_runs).front();
  std::vector<std::string> problems = problems_seen_by(workers);
  if (tried.breakdown) {
    problems.insert(problems.begin(), "a trial run broke down: " + tried.breakdown->message);
  } else if (tried.stats.total().failed == tried.stats.total().callers && !tried.stats.errors.empty()) {
    problems.insert(problems.begin(),
                    "every caller of the trial runs failed, as with: " + tried.stats.errors.begin()->first);
  }
  for (const std::string& problem : problems) std::cout << printable_lines(trim(problem)) << "\n\n";
  if (!options.real.empty())
    std::cout << "It runs the real " << join(options.real, ", ") << "; --real saves finding that out.\n";
  std::cout << (problems.empty() ? "No problems" : count_of(std::ssize(problems), "problem"))
            << " in the code that was loaded.\n";
  return problems.empty() ? ExitCode::Holds : ExitCode::Failed;
}

}  // namespace sandglass
