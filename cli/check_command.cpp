#include <fmt/core.h>

#include <charconv>

#include "campaign/gate/entries.hpp"
#include "campaign/gate/reaping.hpp"
#include "campaign/search/check_session.hpp"
#include "campaign/search/progress_file.hpp"
#include "campaign/search/scouting.hpp"
#include "cli/baseline_gate.hpp"
#include "cli/publish.hpp"
#include "cli/setup.hpp"
#include "model/basics/errors.hpp"
#include "model/results/cause.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

constexpr uint64_t default_check_runs = 2000;

Shard shard_from(const std::string& text) {
  Shard shard;
  if (text.empty()) return shard;
  const char* end = text.data() + text.size();
  const auto number = std::from_chars(text.data(), end, shard.number);
  const bool has_slash = number.ec == std::errc{} && number.ptr != end && *number.ptr == '/';
  const auto of = has_slash ? std::from_chars(number.ptr + 1, end, shard.of) : number;
  if (has_slash && of.ec == std::errc{} && of.ptr == end && shard.number >= 1 && shard.number <= shard.of &&
      shard.of <= most_shards)
    return shard;
  throw InputError(
      fmt::format("--shard: expected K/N, such as 1/4, with K from 1 to N and N at most {}", most_shards));
}

}  // namespace

ExitCode check_command(const Options& options) {
  const Stopwatch stopwatch;
  Baseline baseline = baseline_from(options);
  Campaign campaign = generated_campaign(options, runs_python(options), baseline);
  Budget budget = budget_from(options, default_check_runs);
  SearchOptions search_options{.shard = shard_from(options.shard), .skips_spins = true};
  if (search_options.shard.share_of(budget.runs, strategy_of(campaign).series_length) == 0) {
    throw InputError(fmt::format("--shard {}: it would get none of {} runs, which are dealt out {} at a time",
                                 options.shard, budget.runs, strategy_of(campaign).series_length));
  }
  WorkerPool workers = workers_for(options, {campaign});
  std::optional<OutDirectory> out{options};
  hold_to_own_reaping(workers, campaign);
  renew_old_entries(workers, campaign, baseline);
  if (options.fail_fast) stop_at_first_new(baseline, campaign);
  ProgressFile progress_file{options.out,
                             {campaign, workers.code_fingerprint(), search_options.shard, budget.runs, {}},
                             workers.checkout()};
  if (options.resume) search_options.so_far = progress_file.read();
  search_options.on_progress = [&](const SearchResult& total, const SearchResult& added) {
    progress_file.follow(total, added);
  };

  CheckSession session{workers, session_options(options)};
  Result& result = session.result;
  result.subject = describe(campaign, code_name(options));
  result.strategy = campaign.strategy;
  session.knows_coverage = !options.resume;
  session.replay_saved(baseline, campaign);
  const bool is_first_shard = search_options.shard.number == 1;
  // The native provider has only the races that were there before, so it can show a gate nothing new.
  const bool scouts =
      (options.baseline.empty() || options.update_baseline) && is_first_shard && can_scout(workers, campaign);
  const Budget for_native = scouting_budget(budget);
  if (scouts && budget.is_timed()) budget.seconds -= for_native.seconds;
  SearchResult scouted = scouts && options.fail_fast ? scout(workers, campaign, for_native) : SearchResult{};
  SearchResult searched = session.make_runs(campaign, scouted.failed_fast ? Budget{.runs = 1} : budget,
                                            std::move(search_options));
  progress_file.write(searched);
  if (scouts && !options.fail_fast && !searched.ends_search()) scouted = scout(workers, campaign, for_native);
  searched.add(scouted);
  if (is_first_shard && !searched.ends_search()) searched.add(try_fixed_races(workers, campaign));
  session.add(campaign, searched);
  if (!options.shard.empty()) result.shard = progress_file.text_of(searched);
  if (!options.update_baseline) notice_rises(campaign, searched, baseline, result);
  session.conclude({.baseline = options.update_baseline ? nullptr : &baseline});
  hold_against(baseline, options, workers, campaign, result);
  if (searched.failed_fast && result.error.empty() && std::ranges::none_of(result.findings, is_new)) {
    // What ended the search has turned out to be known, and the rest of it has yet to be made.
    Options whole = options;
    whole.fail_fast = whole.resume = false;
    out.reset();
    return check_command(whole);
  }
  return publish(options, *out, campaign.base, std::move(result), stopwatch);
}

}  // namespace sandglass
