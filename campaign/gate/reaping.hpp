#pragma once

#include "campaign/workers/pool.hpp"
#include "model/ledger.hpp"
#include "scenarios/generate/campaign.hpp"

// A provider whose config names no timeout may still have one in its code. What it does with idle sandboxes
// when nothing goes wrong is then the promise that it is held to. In a comparison, that is what the base
// does.
namespace sandglass {

/// What became of a run's sandboxes once their callers had gone.
struct Reaping {
  bool has_reaped = false;  ///< one that had been used was ended or paused
  bool has_timer = false;   ///< and not in the course of a caller's method
  int64_t seconds = 0;      ///< for which one of those had been idle, at most
  int64_t left = 0;         ///< that were still running
  bool keeps_used = false;  ///< one of those had been used
};

Reaping reaping_in(const Ledger& ledger);

/// These pin the settings under which a leak is judged; unless the config has some, or the provider keeps its
/// sandboxes.
void hold_to_own_reaping(WorkerPool& workers, Campaign& campaign);
void hold_to_bases_reaping(WorkerPool& workers, Campaign& campaign);

}  // namespace sandglass
