#include <fmt/core.h>

#include <charconv>

#include "cli/checkpoint.hpp"
#include "cli/inquiry.hpp"
#include "cli/publish.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"
#include "scenarios/strategies/strategy.hpp"

namespace sandglass {
namespace {

constexpr uint64_t usual_runs = 2000;
constexpr double seconds_between_checkpoints = 5;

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

void stop_at_first_new(const Baseline& baseline, Campaign& campaign) {
  auto& known = campaign.fail_fast_unless.emplace();
  for (const Baseline::Entry& entry : baseline.entries) {
    if (!entry.fixed) known[site_hash(entry.site)].push_back(fault_bits(entry.faults));
  }
}

/// Keeps on disk, while the search goes on, how far it has got and a run for each site that it has found.
class Journal {
 public:
  Journal(const Options& options, Checkpoint checkpoint)
      : options_(options),
        file_(std::filesystem::path{options.out} / "progress.json"),
        checkpoint_(std::move(checkpoint)) {}

  Survey read() const {
    Checkpoint saved = parse_checkpoint(read_text_file(file_), file_);
    const std::string differs =
        saved.shard.number != checkpoint_.shard.number ? "the shard" : difference(saved, checkpoint_);
    if (!differs.empty()) {
      throw InputError(fmt::format(
          "{}: it is of another search, which differs in {}; give --resume the same flags as before",
          file_.string(), differs));
    }
    saved.survey.breakdown.reset();
    return std::move(saved.survey);
  }

  void follow(const Survey& total, const Survey& added) {
    for (const auto& [site, groups] : added.sightings) {
      if (!written_.insert(site).second) continue;
      const auto shown =
          std::ranges::find_if(groups, [](const auto& group) { return !group.second.examples.empty(); });
      const Sightings::Example& example = shown->second.examples.front();
      write_text_file(found_so_far(options_) / fmt::format("{}-run-{}.json", site.invariant, example.run),
                      format_scenario(scenario_of(checkpoint_.campaign, example.run, example.scenario)));
    }
    if (stopwatch_.seconds() >= seconds_between_checkpoints) write(total);
  }

  std::string write(const Survey& total) {
    checkpoint_.survey = total;
    std::string text = format_checkpoint(checkpoint_);
    write_text_file(file_, text + "\n");
    stopwatch_ = {};
    return text;
  }

 private:
  const Options& options_;
  std::filesystem::path file_;
  Checkpoint checkpoint_;
  std::set<Site> written_;
  Stopwatch stopwatch_;
};

}  // namespace

ExitCode check_command(const Options& options) {
  const Stopwatch stopwatch;
  const Baseline baseline = baseline_from(options);
  Campaign campaign = generated_campaign(options, runs_python(options), baseline);
  const Budget budget = budget_from(options, usual_runs);
  if (options.fail_fast) stop_at_first_new(baseline, campaign);
  Course course{.shard = shard_from(options.shard), .outlives_spins = true};
  if (course.shard.share_of(budget.runs, strategy_of(campaign).series_length) == 0) {
    throw InputError(fmt::format("--shard {}: it would get none of {} runs, which are dealt out {} at a time",
                                 options.shard, budget.runs, strategy_of(campaign).series_length));
  }
  WorkerPool workers = workers_for(options, options.checkout, {campaign});
  check_out_directory(options);
  Journal journal{options, {campaign, workers.code_fingerprint(), course.shard, budget.runs, {}}};
  if (options.resume) course.so_far = journal.read();
  course.on_progress = [&](const Survey& total, const Survey& added) { journal.follow(total, added); };

  Inquiry inquiry{options, workers};
  Result& result = inquiry.result;
  result.subject = describe(campaign, code_name(options));
  result.strategy = campaign.strategy;
  inquiry.knows_coverage = !options.resume;
  inquiry.replay_saved(baseline, campaign);
  const std::string checkpoint = journal.write(inquiry.search(campaign, budget, true, std::move(course)));
  if (!options.shard.empty()) result.shard = checkpoint;
  inquiry.conclude();
  apply_baseline(options, baseline, &campaign.base, result);
  return publish(options, std::move(result), stopwatch);
}

}  // namespace sandglass
