#include "campaign/search/parallel_search.hpp"

#include <fmt/core.h>

#include <deque>
#include <iostream>
#include <utility>

#include "campaign/workers/interruption.hpp"
#include "campaign/workers/jobs.hpp"
#include "campaign/workers/progress.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

/// Long enough to hide the cost of a message, and short enough to keep to a time budget.
constexpr double batch_seconds = 0.1;

std::string search_request(const SearchJob& job) {
  return dump({{"search", encode(job)}});
}

SearchResult broken_down(uint64_t run, const std::string& error, bool is_spin = false) {
  SearchResult searched;
  searched.breakdown = {run, error, {}, is_spin};
  return searched;
}

class ParallelSearch {
 public:
  ParallelSearch(WorkerPool& workers, const Campaign& campaign, Budget budget, SearchOptions search_options)
      : workers_(workers),
        campaign_(campaign),
        budget_(budget),
        options_(std::move(search_options)),
        total_(std::move(options_.so_far)) {
    budget_.runs = options_.shard.share_of(budget.runs, series_);
    began_at_ = handed_out_ = added_ =
        options_.first_run + static_cast<uint64_t>(total_.stats.runs) + total_.runs_lost;
    stopping_ = total_.ends_search();
  }

  SearchResult run() {
    workers_.run([this] { return next_job(); });
    return std::move(total_);
  }

 private:
  struct Batch {
    uint64_t count;
    SearchResult searched;
  };

  std::optional<WorkerPool::Job> next_job() {
    while (!again_.empty() && !total_.ends_search() && !interrupted()) {
      const auto [first, count] = again_.front();
      again_.pop_front();
      if (!spun_series_.contains(first / series_)) return job_for(first, count);
      SearchResult lost;
      lost.runs_lost = count;
      accept(first, {count, std::move(lost)});
    }
    const bool out_of_time = handed_out_ > options_.first_run && stopwatch_.seconds() >= budget_.seconds;
    if (stopping_ || total_.ends_search() || interrupted() || out_of_time || handed_out_ >= budget_.runs)
      return std::nullopt;
    const uint64_t fair_share = (budget_.runs - handed_out_) / (2 * workers_.size());
    // A batch ends with a series, since the next would have to make the start of that again.
    const uint64_t wanted = std::max<uint64_t>(1, std::min(batch_size_, fair_share));
    const uint64_t end = (handed_out_ + wanted + series_ - 1) / series_ * series_;
    const uint64_t count = std::min(end, budget_.runs) - handed_out_;
    return job_for(std::exchange(handed_out_, handed_out_ + count), count);
  }

  WorkerPool::Job job_for(uint64_t first, uint64_t count) {
    const auto on_value = [this, first, count, took = Stopwatch{}](const Json& value) {
      const auto fitting = static_cast<uint64_t>(static_cast<double>(count) * batch_seconds / took.seconds());
      batch_size_ = std::clamp<uint64_t>(fitting, 1, 4 * count);
      accept(first, {count, decoded<SearchResult>(value)});
    };
    // A worker that dies cannot say in which run, so its batch is made again one run at a time.
    const auto on_death = [this, first, count](bool is_spin, const std::string& error) {
      if (count == 1)
        return accept(first, {1, broken_down(options_.shard.run_at(first, series_), error, is_spin)});
      for (uint64_t run = first; run < first + count; ++run) again_.emplace_back(run, 1);
    };
    return {search_request({campaign_, first, count, options_.shard, budget_.seconds - stopwatch_.seconds()}),
            on_value,
            std::bind_front(on_death, false),
            fmt::format("{} from number {} of seed {}", count_of(static_cast<int64_t>(count), "run"),
                        options_.shard.run_at(first, series_), campaign_.seed),
            std::bind_front(on_death, true),
            [] {}};
  }

  /// The rest of a series builds on the run that spun, so the batch goes on with the next series.
  void pass_over_spin(uint64_t first, Batch& batch) {
    SearchResult& searched = batch.searched;
    const uint64_t spun = first + static_cast<uint64_t>(searched.stats.runs);
    const uint64_t end = std::min(first + batch.count, (spun / series_ + 1) * series_);
    if (end < first + batch.count) again_.emplace_back(end, first + batch.count - end);
    batch.count = end - first;
    searched.runs_lost = end - spun;
    searched.spins.push_back(*std::exchange(searched.breakdown, std::nullopt));
    spun_series_.insert(spun / series_);
    workers_.replace_answering_worker();
  }

  void report_spin(SearchResult& added) const {
    if (added.spins.empty()) return;
    const uint64_t run = added.spins.front().run;
    // A later run of the series meets the same spin, as it makes the earlier ones again.
    if (!total_.spins.empty() && total_.spins.back().run / series_ == run / series_)
      return added.spins.clear();
    std::cerr << fmt::format("sandglass: run {} of seed {} spins; another worker takes over\n", run,
                             campaign_.seed);
  }

  // Batches are added in order, so what comes before a breakdown is the same for any number of workers.
  void accept(uint64_t first, Batch batch) {
    if (options_.skips_spins && batch.searched.breakdown && batch.searched.breakdown->is_spin)
      pass_over_spin(first, batch);
    stopping_ = stopping_ || batch.searched.ends_search();
    early_.emplace(first, std::move(batch));
    for (auto next = early_.find(added_); next != early_.end() && !total_.ends_search();
         next = early_.find(added_)) {
      report_spin(next->second.searched);
      total_.add(next->second.searched);
      if (options_.on_progress) options_.on_progress(total_, next->second.searched);
      added_ += next->second.count;
      early_.erase(next);
    }
    if (total_.ends_search()) workers_.drop_other_jobs();
    show_progress();
  }

  void show_progress() {
    int64_t runs = total_.stats.runs;
    int64_t simulated_ms = total_.stats.simulated_ms;
    int64_t sites = std::ssize(total_.violations);
    if (const SearchResult* earlier = options_.earlier) {
      runs += earlier->stats.runs;
      simulated_ms += earlier->stats.simulated_ms;
      for (const auto& [site, groups] : earlier->violations)
        sites += total_.violations.contains(site) ? 0 : 1;
    }
    progress_.show(
        fmt::format("searching: {} runs, {} simulated hours, {} with violations, about {:.0f} s left", runs,
                    simulated_ms / 3'600'000, count_of(sites, "site"), seconds_left()));
  }

  double seconds_left() const {
    const double spent = stopwatch_.seconds();
    const double a_run = spent / static_cast<double>(std::max<uint64_t>(added_ - began_at_, 1));
    const auto runs_left = static_cast<double>(budget_.runs - std::min(added_, budget_.runs)) +
                           static_cast<double>(options_.later_runs);
    return std::max(0.0, std::min(budget_.seconds - spent, a_run * runs_left));
  }

  WorkerPool& workers_;
  const Campaign& campaign_;
  const uint64_t series_ = strategy_of(campaign_).series_length;
  Budget budget_;
  SearchOptions options_;
  Stopwatch stopwatch_;
  ProgressLine progress_;
  uint64_t batch_size_ = 1;
  uint64_t began_at_ = 0;
  uint64_t handed_out_ = 0;
  uint64_t added_ = 0;
  bool stopping_ = false;
  std::deque<std::pair<uint64_t, uint64_t>>
      again_;  ///< the first run and the count of batches to hand out anew
  std::set<uint64_t> spun_series_;
  std::map<uint64_t, Batch> early_;
  SearchResult total_;
};

}  // namespace

SearchResult parallel_search(WorkerPool& workers, const Campaign& campaign, Budget budget,
                             SearchOptions search_options) {
  return ParallelSearch{workers, campaign, budget, std::move(search_options)}.run();
}

std::vector<SearchResult> search_each(WorkerPool& workers, const std::vector<Campaign>& campaigns,
                                      uint64_t runs, uint64_t first) {
  std::vector<SearchResult> searches(campaigns.size());
  ProgressLine progress;
  size_t next = 0;
  workers.run([&]() -> std::optional<WorkerPool::Job> {
    if (next == campaigns.size() || interrupted()) return std::nullopt;
    progress.show(fmt::format("trying counterexample {} of {}", next + 1, campaigns.size()));
    SearchResult& searched = searches[next];
    WorkerPool::Job job{search_request({campaigns[next++], first, runs}),
                        [&searched](const Json& value) { searched = decoded<SearchResult>(value); },
                        [&searched](const std::string& error) { searched = broken_down(0, error); }};
    job.on_interrupt = [] {};
    return job;
  });
  return searches;
}

Campaign replay_of(const Scenario& saved, const std::string& invariant, const Campaign& like) {
  Campaign replay{.kind = Campaign::Kind::Searched, .base = saved};
  replay.base.without = like.base.without;
  replay.base.with = like.base.with;
  replay.base.real = like.base.real;
  if (withholds_settings(like.base)) replay.base.own_settings = like.base.own_settings;
  if (const auto code = like.base.config.find(class_key); code != like.base.config.end())
    replay.base.config[code->first] = code->second;
  // What was learned of other code is no promise of this code's.
  if (saved.config.contains(leak_after_key) && like.base.config.contains(leak_after_key)) {
    for (const std::string_view key : {leak_after_key, spares_key}) {
      if (const auto now = like.base.config.find(key); now != like.base.config.end())
        replay.base.config[now->first] = now->second;
    }
  }
  if (!invariant.empty()) replay.only_invariants = {invariant};
  return replay;
}

Scenario counterexample_of(const Finding& finding) {
  return parse_scenario(finding.scenario, finding.id);
}

std::vector<std::string> problems_seen_by(WorkerPool& workers) {
  std::vector<std::string> problems;
  workers.broadcast({dump({{"problems", true}}), [&](const Json& value) { decode(value, problems); },
                     [](const std::string& /*error*/) {}});
  return problems;
}

std::string record_run(WorkerPool& workers, const Scenario& scenario, Record record) {
  return workers.ask({{record == Record::Log ? "log" : "calls", encode(scenario)}}).get<std::string>();
}

}  // namespace sandglass
