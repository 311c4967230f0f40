#include "campaign/gate/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "campaign/gate/trial.hpp"
#include "campaign/search/known_races.hpp"
#include "campaign/search/scouting.hpp"
#include "campaign/workers/interruption.hpp"
#include "campaign/workers/jobs.hpp"
#include "campaign/workers/progress.hpp"
#include "model/oracle/decisions/titles.hpp"
#include "model/results/cause.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/generate/draws.hpp"

namespace sandglass {
namespace {

constexpr double unlikely = 0.01;

using Unpaired = std::map<Site, ViolationGroup>;

int64_t runs_with(const std::string& cause, const Unpaired& sites) {
  int64_t runs = 0;
  for (const auto& [site, seen] : sites) runs += cause_key(site) == cause ? seen.count : 0;
  return runs;
}

/// The runs that had the cause of `like`, under either side's names.
int64_t runs_of(const Site& like, const Unpaired& sites, const OtherSide& sides) {
  int64_t runs = 0;
  for (const auto& [site, seen] : sites) runs += sides.is_one_cause(site, like) ? seen.count : 0;
  return runs;
}

bool is_graver(const Site& one, const Site& other) {
  return std::ranges::find(severities(), harm_of(one)) < std::ranges::find(severities(), harm_of(other));
}

struct Tried {
  Site site;
  Trial trial;
};

/// What is blamed on one function.
struct Mistake {
  Tried tried;  ///< its gravest harm
  int64_t runs = 0;
};

std::string function_at(const Story::SourceLine& line) {
  return line.file + ":" + line.function;
}

/// The examples of one cause that only one side did the harm in.
struct Suspect {
  Site like{};
  std::vector<std::pair<Site, ViolationGroup::Example>> examples{};  ///< the next to try last
  int64_t excess = 0;        ///< how many more runs had it on this side alone than on the other alone
  bool is_lopsided = false;  ///< far more runs had it on this side alone than on the other alone
  bool is_beyond_chance = false;
  bool is_on_other_side = false;  ///< in any run
};

/// Each site's simplest example comes before any site's second.
std::map<std::string, Suspect> suspects_among(const Unpaired& ours, const Unpaired& theirs,
                                              const OtherSide& sides) {
  constexpr size_t most_tries = 3;
  constexpr size_t most_lopsided_tries = 8;
  std::map<std::string, std::set<std::tuple<size_t, ViolationGroup::Example, Site>>> ranked;
  for (const auto& [site, seen] : ours) {
    for (size_t rank = 0; rank < seen.examples.size(); ++rank)
      ranked[cause_key(site)].emplace(rank, seen.examples[rank], site);
  }
  std::map<std::string, Suspect> suspects;
  for (const auto& [cause, examples] : ranked) {
    Suspect& suspect = suspects[cause];
    suspect.like = std::get<Site>(*examples.begin());
    const int64_t here = runs_of(suspect.like, ours, sides);
    const int64_t there = runs_of(suspect.like, theirs, sides);
    suspect.excess = here - there;
    suspect.is_lopsided = here > 2 * there;
    suspect.is_beyond_chance = chance_of_split(here, there) < unlikely;
    suspect.is_on_other_side = there > 0;
    for (const auto& [rank, example, site] : examples) {
      if (suspect.examples.size() < (suspect.is_lopsided ? most_lopsided_tries : most_tries))
        suspect.examples.emplace(suspect.examples.begin(), site, example);
    }
  }
  return suspects;
}

/// Tries one example of each cause, on the side that `like` is of. `scenario_of` gives an example as it runs
/// there.
std::vector<Tried> try_each(WorkerPool& workers, const TrialJob& like, const std::vector<Suspect*>& suspects,
                            const std::function<Scenario(const std::string&)>& scenario_of) {
  std::vector<Tried> tried(suspects.size());
  ProgressLine progress;
  const Stopwatch stopwatch;
  size_t next = 0;
  size_t done = 0;
  workers.run([&]() -> std::optional<WorkerPool::Job> {
    if (next == suspects.size() || interrupted()) return std::nullopt;
    const double left = stopwatch.seconds() * static_cast<double>(suspects.size() - done) /
                        static_cast<double>(std::max<size_t>(done, 1));
    progress.show(fmt::format("trying cause {} of {} on both sides{}", next + 1, suspects.size(),
                              done == 0 ? "" : fmt::format(", about {:.0f} s left", left)));
    Tried& slot = tried[next];
    Suspect& suspect = *suspects[next++];
    TrialJob job = like;
    job.site = slot.site = suspect.examples.back().first;
    job.example = scenario_of(suspect.examples.back().second.scenario);
    job.may_have_moved = !suspect.is_beyond_chance;
    suspect.examples.pop_back();
    const auto on_value = [&slot, &suspect, &done](const Json& value) {
      ++done;
      slot.trial = decoded<Trial>(value);
      // A window of microseconds that the other side has too has only moved.
      slot.trial.is_own &= slot.trial.here >= 2 || suspect.is_lopsided || !suspect.is_on_other_side;
    };
    const auto on_error = [](const std::string& error) {
      throw RunFailure("around a counterexample: " + error);
    };
    return WorkerPool::Job{dump({{"trial", encode(job)}}), on_value, on_error, {}, {}, [] {}};
  });
  return tried;
}

/// Those that have an example left, the most lopsided first.
std::vector<Suspect*> in_order(std::map<std::string, Suspect>& suspects) {
  std::vector<Suspect*> open;
  for (auto& [cause, suspect] : suspects) {
    if (!suspect.examples.empty()) open.push_back(&suspect);
  }
  std::ranges::stable_sort(open, std::greater{}, &Suspect::excess);
  return open;
}

std::vector<Finding> tell_all(WorkerPool& workers, const std::vector<ExplainJob>& jobs) {
  std::vector<Finding> findings(jobs.size());
  size_t next = 0;
  workers.run([&]() -> std::optional<WorkerPool::Job> {
    if (next == jobs.size()) return std::nullopt;
    const auto on_error = [](const std::string& error) { throw RunFailure("while shrinking: " + error); };
    const auto on_value = [&finding = findings[next], on_error](const Json& value) {
      if (value.is_null()) on_error("it did not happen again, so the provider is not deterministic");
      finding = decoded<Finding>(value);
    };
    return WorkerPool::Job{dump({{"explain", encode(jobs[next++])}}), on_value, on_error};
  });
  return findings;
}

std::string in_words(const Trial& trial, std::string_view own_side, std::string_view other_side) {
  return fmt::format("it shows in {} of {} runs around its counterexample on {}, and in {} on {}",
                     trial.here + 1, trial.runs + 1, own_side, trial.there, other_side);
}

class Settlement {
 public:
  Settlement(CheckSession& session, const Campaign& campaign, SearchResult searched, const Changes& changes,
             const VerdictOptions& options)
      : session_(session),
        workers_(session.workers()),
        campaign_(campaign),
        sides_(campaign.against.value()),
        searched_(std::move(searched)),
        changes_(changes),
        options_(options) {}

  std::set<Site> settle() {
    std::vector<Finding> news;
    try {
      if (session_.result.error.empty()) news = new_findings();
      if (session_.result.error.empty() && options_.tells_old && options_.seeks_fixes)
        std::ranges::move(fixed_findings(), std::back_inserter(news));
    } catch (const RunFailure& failure) {
      session_.result.error = failure.what();
    }
    // A side that broke down or was cut short cannot be said to have or to lack a race.
    const bool is_whole = session_.result.error.empty() && !interrupted();
    if (is_whole) leave_old_routes();
    session_.add(campaign_, searched_);
    session_.result.findings = std::move(news);
    session_.conclude({.shrinks = options_.shrinks_old && is_whole, .is_old = true});
    for (Finding& finding : session_.result.findings) {
      if (!is_whole && finding.change == "unchanged") finding.change = "undecided";
    }
    return std::move(charged_);
  }

 private:
  Scenario on_head(const std::string& example) const { return scenario_of(campaign_, 0, example); }

  std::string place_of(const Tried& tried) const {
    const auto line = blame_of(tried.trial);
    return line ? function_at(*line) : cause_key(tried.site);
  }

  int64_t runs_on_head(const Site& like) const {
    int64_t runs = 0;
    for (const auto& [site, groups] : searched_.violations)
      runs += sides_.is_one_cause(site, like) ? runs_in(groups) : 0;
    return runs;
  }

  bool is_on_base(const Site& like) const {
    return runs_on_head(like) > runs_of(like, searched_.paired.only_here, sides_) ||
           runs_of(like, searched_.paired.only_there, sides_) > 0;
  }

  /// The search draws settings that a change may be about to add. The base ignores such a one, and so does
  /// not go where it leads, though its old races are there.
  bool is_old_cause_under_new_setting(const Tried& tried) {
    const std::string cause = cause_key(tried.site);
    if (!workers_.hosts_guest() || !is_on_base(tried.site)) return false;
    Scenario without = tried.trial.example;
    std::vector<std::string> added;
    const auto is_added = [&](std::string_view key, std::string_view name) {
      return !campaign_.base.config.contains(key) &&
             only_head_mentions(std::string{name}, workers_.host(), searched_.loaded);
    };
    for (const auto& [key, value] : tried.trial.example.config) {
      if (is_added(key, key.substr(key.rfind('.') + 1))) without.config.erase(added.emplace_back(key));
    }
    for (const PassedSetting& each : campaign_.base.provider->application->draws.passed) {
      if (!is_added(each.key, each.variable)) continue;
      without.config[std::string{each.key}] = std::string{each.if_unread};
      added.emplace_back(each.variable);
    }
    if (added.empty() || violations_in(workers_, campaign_, {without}).paired.only_here.contains(tried.site))
      return false;
    std::string note = fmt::format("the new setting {} opens another route to {}, which {} has too",
                                   join(added, " with "), cause, options_.base_name);
    if (!contains(session_.result.notes, note)) session_.result.notes.push_back(std::move(note));
    return true;
  }

  bool has_run(size_t statement) const { return searched_.paired.reached.contains(feature_of(statement)); }

  /// The changed statements of the functions that are blamed so far.
  std::set<size_t> known_mistakes() const {
    std::set<size_t> numbers = campaign_.steering.changed;
    std::erase_if(numbers, [&](size_t number) {
      const std::string function = function_at(changes_.statements[number].shown);
      return std::ranges::none_of(mistakes_,
                                  [&](const Mistake& each) { return place_of(each.tried) == function; });
    });
    return numbers;
  }

  TrialJob trial_on_head() const {
    TrialJob job{.like = campaign_, .shrinks = options_.shrinks, .known_mistakes = known_mistakes()};
    // What called a function that is gone has changed too, and can be shown; unless it was an override.
    std::set<size_t> standing = campaign_.steering.changed;
    std::erase_if(standing, [&](size_t number) {
      return changes_.statements[number].kind != Statement::Kind::Changed || !has_run(number);
    });
    if (!standing.empty()) job.like.steering.changed = standing;
    return job;
  }

  void charge(Mistake& mistake, const std::string& cause) {
    mistake.runs += runs_with(cause, searched_.paired.only_here);
    for (const auto& [site, seen] : searched_.paired.only_here) {
      if (cause_key(site) == cause) charged_.insert(site);
    }
  }

  void try_wave(const std::vector<Suspect*>& wave, std::map<std::string, Suspect>& suspects) {
    const auto scenario_of = [this](const std::string& example) { return on_head(example); };
    for (Tried& tried : try_each(workers_, trial_on_head(), wave, scenario_of)) {
      if (!tried.trial.is_own || is_old_cause_under_new_setting(tried)) continue;
      const std::string cause = cause_key(tried.site);
      suspects.at(cause).examples.clear();
      auto same = std::ranges::find(mistakes_, place_of(tried),
                                    [&](const Mistake& each) { return place_of(each.tried); });
      if (same == mistakes_.end()) {
        same = mistakes_.insert(mistakes_.end(), {std::move(tried)});
      } else if (is_graver(tried.site, same->tried.site)) {
        same->tried = std::move(tried);
      }
      charge(*same, cause);
    }
  }

  /// Whether nothing has changed that could be blamed, but the function of the one mistake that is proved.
  bool is_all_blamed() const {
    const std::set<size_t> known = known_mistakes();
    return mistakes_.size() == 1 && !known.empty() && sides_.here == sides_.there &&
           std::ranges::all_of(campaign_.steering.changed, [&](size_t number) {
             return known.contains(number) ||
                    (changes_.statements[number].kind != Statement::Kind::AtImport && !has_run(number));
           });
  }

  /// Once the verdict is certain, a trial is worth its time only if it could add a mistake or a graver harm.
  void spare_trials(std::map<std::string, Suspect>& suspects) {
    const bool has_no_other = is_all_blamed();
    for (auto& [cause, suspect] : suspects) {
      if (suspect.examples.empty()) continue;
      const bool may_be_old = is_on_base(suspect.like) && !suspect.is_beyond_chance;
      const bool is_no_news =
          has_no_other && !is_graver(suspect.examples.back().first, mistakes_[0].tried.site);
      if (is_no_news && !may_be_old) charge(mistakes_[0], cause);
      if (is_no_news || (may_be_old && options_.stops_when_sure)) suspect.examples.clear();
    }
  }

  void find_mistakes() {
    auto suspects = suspects_among(searched_.paired.only_here, searched_.paired.only_there, sides_);
    // Most of what one regression does follows from its commonest harm, so that goes first, and alone.
    if (const auto open = in_order(suspects); !open.empty()) try_wave({open.front()}, suspects);
    do {
      if (!mistakes_.empty()) spare_trials(suspects);
      try_wave(in_order(suspects), suspects);
    } while (mistakes_.empty() && !in_order(suspects).empty() && !interrupted());
  }

  std::vector<Finding> new_findings() {
    find_mistakes();
    std::vector<ExplainJob> jobs;
    jobs.reserve(mistakes_.size());
    for (const auto& [tried, runs] : mistakes_)
      jobs.push_back({tried.site,
                      {tried.trial.example},
                      options_.shrinks && !tried.trial.is_simplest && !interrupted(),
                      campaign_.base,
                      campaign_.against,
                      Effort::Bounded,
                      true});
    std::vector<Finding> findings = tell_all(workers_, jobs);
    for (size_t index = 0; index < findings.size(); ++index) {
      const auto& [tried, runs] = mistakes_[index];
      Finding& finding = findings[index];
      finding.change = "new";
      finding.count = runs;
      finding.evidence = in_words(tried.trial, options_.head_name, options_.base_name);
      finding.diagnosis.decided_at = blame_of(tried.trial).value_or(finding.diagnosis.decided_at);
    }
    return findings;
  }

  /// Where no changed statement ran, it was something that an import does, if only one such has changed.
  std::optional<Story::SourceLine> blame_of(const Trial& trial) const {
    if (trial.blamed) return changes_.statements[*trial.blamed].shown;
    if (!workers_.hosts_guest()) return std::nullopt;
    const std::set<std::string> loaded = files_in_trees(workers_.host(), searched_.loaded);
    std::optional<Story::SourceLine> only;
    for (const Statement& each : changes_.statements) {
      if (each.kind != Statement::Kind::AtImport || !loaded.contains(each.file)) continue;
      if (only && *only != each.shown) return std::nullopt;
      only = each.shown;
    }
    return only;
  }

  /// A cause is fixed only if the head has none of it, in its own search and around the base's
  /// counterexample.
  std::vector<Finding> fixed_findings() {
    const PairedRuns& paired = searched_.paired;
    Campaign on_base = campaign_;
    on_base.against = sides_.reversed();
    on_base.base = sides_.moved(campaign_.base);
    auto suspects = suspects_among(paired.only_there, paired.only_here, sides_);
    for (auto& [cause, suspect] : suspects) {
      if (runs_on_head(suspect.like) == 0) continue;
      suspect.examples.clear();
      if (suspect.is_beyond_chance) note_partly_fixed(cause);
    }
    std::vector<Tried> tried =
        try_each(workers_, {.like = on_base, .shrinks = options_.shrinks}, in_order(suspects),
                 [this](const std::string& example) { return sides_.moved(on_head(example)); });
    for (const Tried& each : tried) {
      if (each.trial.is_own && !each.trial.kin_there.empty()) note_partly_fixed(cause_key(each.site));
      for (const auto& [site, scenario] : each.trial.kin_there)
        add_group(searched_.violations[site], faults_in(on_head(scenario)), {1, {{0, 0, scenario}}});
    }
    std::erase_if(tried,
                  [](const Tried& each) { return !each.trial.is_own || !each.trial.kin_there.empty(); });

    std::vector<ExplainJob> jobs;
    jobs.reserve(tried.size());
    for (const Tried& each : tried)
      jobs.push_back({each.site, {each.trial.example}, false, on_base.base, {}, Effort::Light, true});
    std::vector<Finding> findings = tell_all(workers_, jobs);
    for (size_t index = 0; index < findings.size(); ++index) {
      Finding& finding = findings[index];
      finding.change = "fixed";
      finding.count = runs_with(finding.cause, paired.only_there);
      finding.evidence = in_words(tried[index].trial, options_.base_name, options_.head_name);
      if (workers_.hosts_guest()) show_from_base(finding);
    }
    return findings;
  }

  void note_partly_fixed(const std::string& cause) {
    session_.result.notes.push_back(
        fmt::format("some routes to {} are gone, but {} still has it", cause, options_.head_name));
  }

  /// A worker names the files of its second tree in full.
  void show_from_base(Finding& finding) const {
    const auto shorten = [&](Story::SourceLine& line) {
      if (line.file.starts_with('/'))
        line.file = path_within(workers_.host().base_checkout, line.file).value_or(line.file);
    };
    shorten(finding.diagnosis.decided_at);
    std::ranges::for_each(finding.story.sources, shorten);
  }

  /// Drops what the new findings account for. Of the rest, one site tells each harm of each cause.
  void leave_old_routes() {
    std::map<std::pair<std::string, std::string>, std::pair<ViolationGroup::Example, Site>> simplest;
    std::map<std::pair<std::string, std::string>, int64_t> runs;
    for (const auto& [site, groups] : std::exchange(searched_.violations, {})) {
      int64_t count = runs_in(groups);
      if (charged_.contains(site)) count -= searched_.paired.only_here.at(site).count;
      if (count <= 0 || !options_.tells_old) continue;
      if (options_.shrinks_old) searched_.violations[site] = groups;
      const std::pair harm{cause_key(site), site.invariant};
      runs[harm] += count;
      for (const auto& [struck, group] : groups) {
        for (const ViolationGroup::Example& example : group.examples) {
          const std::pair candidate{example, site};
          const auto kept = simplest.try_emplace(harm, candidate).first;
          kept->second = std::min(kept->second, candidate);
        }
      }
    }
    if (options_.shrinks_old) return;
    for (const auto& [harm, shown] : simplest)
      searched_.violations[shown.second][faults_in(on_head(shown.first.scenario))] = {runs[harm],
                                                                                      {shown.first}};
  }

  CheckSession& session_;
  WorkerPool& workers_;
  const Campaign& campaign_;
  const OtherSide& sides_;
  SearchResult searched_;
  const Changes& changes_;
  const VerdictOptions& options_;
  std::vector<Mistake> mistakes_;
  std::set<Site> charged_;  ///< to those
};

}  // namespace

std::set<Site> settle_changes(CheckSession& session, const Campaign& campaign, SearchResult searched,
                              const Changes& changes, const VerdictOptions& options) {
  return Settlement{session, campaign, std::move(searched), changes, options}.settle();
}

void name_new_causes(std::vector<Finding>& findings, std::set<std::string> taken) {
  const auto place_of = [](const Finding& finding) {
    const Story::SourceLine& line = finding.diagnosis.decided_at;
    return line.file.empty() ? finding.cause : function_at(line);
  };
  std::vector<Finding*> news;
  for (Finding& finding : findings) {
    if (finding.change == "new") {
      news.push_back(&finding);
    } else {
      taken.insert(finding.cause);
    }
  }
  std::ranges::stable_sort(news, {}, [](const Finding* each) {
    return std::pair{std::ranges::find(severities(), harm_of(each->site)), each->faults.size()};
  });
  std::map<std::string, std::string> ids;
  for (Finding* finding : news) {
    const std::string place = place_of(*finding);
    if (!ids.contains(place))
      ids[place] = taken.insert(finding->cause).second ? finding->cause : cause_id(finding->cause, place);
    finding->cause = ids[place];
  }
}

}  // namespace sandglass
