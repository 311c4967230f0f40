#include "campaign/search/parallel_explore.hpp"

#include <fmt/core.h>

#include "campaign/workers/interruption.hpp"
#include "campaign/workers/jobs.hpp"
#include "campaign/workers/progress.hpp"

namespace sandglass {

Explored explore_all(WorkerPool& workers, const Exploration& exploration, Budget budget) {
  const Stopwatch stopwatch;
  ProgressLine progress;
  Explored total;
  std::map<uint64_t, Explored> early;
  uint64_t handed_out = 0;
  uint64_t added = 0;
  const auto has_room = [&] {
    return total.complete && static_cast<uint64_t>(total.searched.stats.runs) < budget.runs;
  };
  // Branches are added in order, so a budget of runs cuts at the same one for any number of workers.
  const auto accept = [&](uint64_t branch, const Json& value) {
    early.emplace(branch, decoded<Explored>(value));
    for (; early.contains(added) && has_room(); early.erase(added++)) {
      total.searched.add(early[added].searched);
      total.branches = early[added].branches;
      total.complete = early[added].complete;
    }
    progress.show(
        fmt::format("exploring: branch {} of {}, {} runs", added, total.branches, total.searched.stats.runs));
  };
  workers.run([&]() -> std::optional<WorkerPool::Job> {
    const double seconds_left = budget.seconds - stopwatch.seconds();
    if (handed_out > total.branches || !has_room() || interrupted() || (handed_out > 0 && seconds_left <= 0))
      return std::nullopt;
    const uint64_t branch = handed_out++;
    return WorkerPool::Job{
        dump({{"explore", encode(ExploreJob{exploration, branch, {budget.runs, seconds_left}})}}),
        [&accept, branch](const Json& value) { accept(branch, value); },
        [](const std::string& error) { throw RunFailure(error); }};
  });
  total.complete = total.complete && added > total.branches;
  return total;
}

}  // namespace sandglass
