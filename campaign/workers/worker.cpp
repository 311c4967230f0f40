#include "campaign/workers/worker.hpp"

#include <fmt/core.h>

#include <ctime>
#include <fstream>

#include "campaign/live/plan.hpp"
#include "campaign/live/rehearsal.hpp"
#include "campaign/workers/jobs.hpp"
#include "campaign/workers/line_socket.hpp"
#include "campaign/workers/progress.hpp"
#include "campaign/workers/simplest_example.hpp"
#include "model/basics/errors.hpp"
#include "providers/native_factory.hpp"
#include "reports/calls.hpp"
#include "reports/story/tell.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/search/strategies/strategy.hpp"
#include "sim/simulator.hpp"

namespace sandglass {
namespace {

/// Shrinking drops every setting that a finding does not need, but for those that are pinned and the one that
/// says which store is used.
void omit_defaults(const Scenario& scenario, CauseNeeds& needs) {
  const auto changes_nothing = [&](const Config& config) {
    return Settings{config, *scenario.provider} == Settings{scenario.config, *scenario.provider};
  };
  for (const auto& [key, value] : scenario.config) {
    Config without = scenario.config;
    without.erase(key);
    Config raised = scenario.config;
    if (const auto* number = std::get_if<double>(&value)) raised[key] = *number + 1;
    const bool is_in_settings =
        key == scenario.provider->application->config.essential_key || !changes_nothing(raised);
    if (is_in_settings && changes_nothing(without)) needs.settings.erase(key);
  }
}

class Worker {
 public:
  Worker(ProviderFactory& factory, std::filesystem::path checkout)
      : factory_(factory), simulator_(factory), checkout_(std::move(checkout)) {}

  Json answer(const Json& job) {
    if (job.contains("search")) return encode(search_batch(decoded<SearchJob>(job.at("search"))));
    if (job.contains("explore")) {
      const auto part = decoded<ExploreJob>(job.at("explore"));
      const Stopwatch stopwatch;
      return encode(explore(simulator_, part.exploration, part.branch, [&](uint64_t runs) {
        return runs < part.budget.runs && stopwatch.seconds() < part.budget.seconds;
      }));
    }
    if (job.contains("match")) {
      const auto climb = decoded<MatchJob>(job.at("match"));
      return encode(match_log(simulator_, climb.from, climb.written.config, climb.seed, climb.runs));
    }
    if (job.contains("learn")) {
      const auto lesson = decoded<LearnJob>(job.at("learn"));
      return encode(learn_messages(simulator_, lesson.campaign, lesson.calls));
    }
    if (job.contains("log"))
      return format_log(simulator_.run(decoded<Scenario>(job.at("log")), {.logs = true}));
    if (job.contains("unload")) {
      factory_.unload();
      return true;
    }
    if (job.contains("problems")) return encode(factory_.problems());
    if (job.contains("coverage")) return encode(factory_.coverage());
    if (job.contains("trial"))
      return encode(try_on_both(simulator_, native(), decoded<TrialJob>(job.at("trial"))));
    if (job.contains("sweep")) return encode(plan_sweep(simulator_, decoded<Campaign>(job.at("sweep"))));
    if (job.contains("reaping")) {
      const auto scenario = decoded<Scenario>(job.at("reaping"));
      return encode(reaping_in({scenario, simulator_.run(scenario)}));
    }
    if (job.contains("calls")) return calls(decoded<Scenario>(job.at("calls")));
    if (job.contains("live")) return live(decoded<Scenario>(job.at("live")));
    return encode(explain(decoded<ExplainJob>(job.at("explain"))));
  }

 private:
  Simulator* native() { return checkout_.empty() ? nullptr : &native_; }

  SearchResult search_batch(const SearchJob& job) {
    const std::clock_t start = std::clock();
    const Stopwatch stopwatch;
    const uint64_t series = strategy_of(job.campaign).series_length;
    SearchResult total;
    for (uint64_t done = 0; done < job.count && !total.ends_search();) {
      const uint64_t next = job.first + done;
      const uint64_t in_a_row =
          std::min(job.count - done, job.shard.of == 1 ? job.count : series - next % series);
      SearchResult part = search(simulator_, job.campaign, job.shard.run_at(next, series), in_a_row,
                                 [&] { return stopwatch.seconds() >= job.seconds; });
      if (done == 0) {
        total = std::move(part);
      } else {
        total.add(part);
      }
      done += in_a_row;
    }
    if (job.campaign.kind == Campaign::Kind::Generated) total.loaded = factory_.loaded();
    total.cpu_seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    return total;
  }

  std::optional<Finding> explain(const ExplainJob& job) {
    auto scenario = job.shrink ? simplest_example(simulator_, native(), job) : job.examples.front();
    if (!scenario) return std::nullopt;
    const Ledger ledger{*scenario, simulator_.run(*scenario, {.detailed = true})};
    const auto violation =
        violation_at(find_named(invariants(), "invariant", job.site.invariant), job.site, ledger);
    if (!violation) return std::nullopt;
    Finding finding = describe_finding(ledger, *violation, std::bind_front(&Worker::source_of, this));
    omit_defaults(*scenario, finding.diagnosis.needs);
    finding.diagnosis.needs.settings.erase(std::string{forgets_key});
    if (job.site.invariant != "no-leak") {
      for (const std::string_view key : {leak_after_key, spares_key})
        finding.diagnosis.needs.settings.erase(std::string{key});
    }
    if (job.shrink || job.is_shrunk) {
      scenario->title = fmt::format("{}: {}", job.site.invariant, finding.summary);
      scenario->about.clear();
    }
    // With no expectation, replaying it fails for as long as the race is there.
    scenario->expect.reset();
    scenario->is_outdated = false;
    scenario->history.reset();
    finding.scenario = format_scenario(*scenario);
    return finding;
  }

  Json live(const Scenario& written) {
    const Rehearsal rehearsal = rehearse(simulator_, written);
    if (!rehearsal.obstacle.empty()) return {{"obstacle", rehearsal.obstacle}};
    if (!rehearsal.never_came.empty()) return {{"never_came", rehearsal.never_came}};
    const Scenario& scenario = rehearsal.scenario;
    Json plan = plan_of(Ledger{scenario, simulator_.run(scenario, {.record_beats = true})}, rehearsal.until,
                        rehearsal.with_aftermath);
    plan.update({{"use", class_path_of(scenario)},
                 {"config", config_to_json(scenario)},
                 {"is_shortened", scenario.config != written.config || scenario.steps != written.steps},
                 {"idle_timeout", to_seconds(widest_settings(scenario).idle_timeout)}});
    if (!rehearsal.site) return plan;
    const Ledger ledger{scenario, simulator_.run(scenario, {.detailed = true, .record_beats = true})};
    const Invariant& invariant = find_named(invariants(), "invariant", rehearsal.site->invariant);
    const Finding finding = describe_finding(ledger, violation_at(invariant, *rehearsal.site, ledger).value(),
                                             std::bind_front(&Worker::source_of, this));
    plan.update({{"violates", invariant.name},
                 {"cause", finding.cause},
                 {"title", finding.diagnosis.title},
                 {"summary", finding.summary},
                 {"story", encode(finding.story)}});
    return plan;
  }

  Json calls(const Scenario& scenario) { return format_calls(simulator_.run(scenario, {.detailed = true})); }

  const std::vector<std::string>& source_of(const std::string& file) {
    const auto [lines, is_new] = sources_.try_emplace(file);
    std::ifstream source;
    if (is_new) source.open(checkout_ / file);
    for (std::string line; std::getline(source, line);) lines->second.emplace_back(trim(line));
    return lines->second;
  }

  std::map<std::string, std::vector<std::string>> sources_;
  ProviderFactory& factory_;
  Simulator simulator_;
  NativeFactory native_factory_;
  Simulator native_{native_factory_};
  std::filesystem::path checkout_;
};

}  // namespace

void serve_jobs(int socket, ProviderFactory& factory, const std::filesystem::path& checkout) {
  LineSocket parent{socket};
  Worker worker{factory, checkout};
  while (const auto line = parent.receive()) {
    Json reply;
    try {
      reply = {{"value", worker.answer(Json::parse(*line))}};
    } catch (const NeedsRealPackage& need) {
      reply = {{"error", need.what()}, {"needs", need.package}};
    } catch (const std::exception& error) {
      reply = {{"error", error.what()}};
    }
    parent.send(dump(reply));
  }
}

}  // namespace sandglass
