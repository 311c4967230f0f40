#pragma once

#include "campaign/search/parallel_search.hpp"
#include "logs/matcher.hpp"

namespace sandglass {

struct LearnedMessages {
  std::vector<LogMessage> messages;  ///< what its lines mean
  std::string wording;               ///< all that its lines and errors may say
};

/// Of the workers' code. Throws RunFailure.
LearnedMessages learn_messages(WorkerPool& workers, const Campaign& campaign);

uint64_t default_runs_for(const Scenario& imported);

/// The run that comes closest to the log of the campaign's scenario. Throws RunFailure.
Match search_for_log(WorkerPool& workers, const Campaign& campaign, Budget budget);

/// A leak is judged once a run's steps are over. So where the log shows that a sandbox outlasted a long
/// silence, these are the closest run as it stood before each.
std::vector<Scenario> runs_before_silences(const Scenario& closest, const std::vector<LogEntry>& log);

}  // namespace sandglass
