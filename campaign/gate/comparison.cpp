#include "campaign/gate/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>

#include "campaign/gate/approach.hpp"
#include "campaign/workers/interruption.hpp"
#include "model/results/cause.hpp"

namespace sandglass {
namespace {

constexpr uint64_t runs_to_see_imports = 2;
constexpr uint64_t survey_runs = 12;
/// After so many, it is known which subject reaches what.
constexpr uint64_t opening_runs = 148;
/// A subject that reaches only what another has, gets one in so many of the runs.
constexpr uint64_t lesser_share = 4;

template <class Set>
bool overlap(const Set& one, const Set& other) {
  return std::ranges::any_of(one, [&](const auto& item) { return other.contains(item); });
}

void add_result(Result more, Result& result) {
  result.stats += more.stats;
  *result.base_stats += more.base_stats.value_or(Stats{});
  for (Finding& finding : more.findings) {
    const auto twin = std::ranges::find_if(result.findings, [&](const Finding& other) {
      return other.id == finding.id && other.cause == finding.cause && other.change == finding.change;
    });
    if (twin == result.findings.end()) {
      result.findings.push_back(std::move(finding));
    } else {
      twin->count += finding.count;
    }
  }
  for (std::string& note : more.notes) {
    if (!contains(result.notes, note)) result.notes.push_back(std::move(note));
  }
  std::ranges::move(more.cost_rises, std::back_inserter(result.cost_rises));
  if (result.error.empty()) result.error = more.error;
  if (!result.coverage) result.coverage = more.coverage;
  result.real = more.real;
  result.regression_cases += more.regression_cases;
  result.search_seconds += more.search_seconds;
  result.search_cpu_seconds += more.search_cpu_seconds;
}

class Comparer {
 public:
  Comparer(const std::vector<Subject>& subjects, const Changes& changes, Baseline& baseline,
           const ComparisonOptions& options)
      : subjects_(subjects),
        changes_(changes),
        baseline_(baseline),
        options_(options),
        changed_(changes.changed()),
        host_(subjects.front().host) {
    result_.base_stats.emplace();
    result_.is_native = !host_;
    result_.is_unshrunk = !options.session.shrinks;
    code_.unchecked = options.unchecked;
    for (const Statement& each : changes.statements) {
      if (each.is_named) code_.packages.insert(each.file);
    }
    for (const Subject& subject : subjects) {
      const ProviderInfo& provider = *subject.campaign.base.provider;
      if (host_) code_.packages.insert(subject.host->package_of(provider));
      for (const std::string_view pattern : split_words(provider.application->guest.sandbox_code))
        code_.patterns.emplace_back(pattern);
    }
  }

  Comparison compare() && {
    std::list<PairedSearch> waiting;
    for (const Subject& subject : subjects_) {
      if (!result_.error.empty() || interrupted()) break;
      // A harm is old only if the base does it, even where no change is seen.
      const bool has_examples = &subject == &subjects_.front() && !options_.examples.empty();
      if (changes_.statements.empty() && !differs_in_config(subject) && !has_examples) continue;
      PairedSearch& search = waiting.emplace_back(subject, changes_, options_);
      Touch touch = survey(subject, search);
      const bool is_sure = options_.stops_when_sure && std::ranges::any_of(result_.findings, is_new);
      if (is_sure && std::ranges::includes(reached_, reached_changes(search)) &&
          !reached_changes(search).empty())
        touch = Touch::None;
      if (touch != Touch::None) {
        open(search, has_examples);
      } else if (has_examples) {
        search.try_scenarios(options_.examples);
      }
      const uint64_t share = touch == Touch::None ? 0 : share_of(subject, search);
      if (search.has_failed() || share > 0 || touch == Touch::Shared ||
          (touch == Touch::None && has_examples)) {
        finish(search, share);
      } else if (touch == Touch::Own) {
        search.rest();
        continue;
      }
      waiting.pop_back();
    }
    // These have reached nothing yet of what is theirs. If no other has either, it is for them to go on.
    const bool is_left = !overlap(reached_, required());
    for (PairedSearch& search : waiting) {
      if (result_.error.empty() && !interrupted()) finish(search, is_left ? 1 : 0);
    }

    name_new_causes(result_.findings);
    if (host_) check_each_side_ran_its_own(*host_, loaded_, changes_, code_);
    if (host_ && result_.error.empty() && !interrupted())
      tally_changes(changes_, reached_, files_in_trees(*host_, loaded_), code_, result_);
    if (result_.error.empty() && result_.doubt.empty() && !interrupted() &&
        std::ranges::none_of(result_.findings, is_new))
      result_.doubt = doubt_over_lost_checks(changes_, features_, code_);
    result_.needed_no_search = searched_.empty() && !interrupted();
    return {std::move(result_), std::move(searched_), std::move(loaded_), std::move(charged_)};
  }

 private:
  enum class Touch : uint8_t { None, Shared, Own };

  static bool differs_in_config(const Subject& subject) {
    const std::optional<OtherSide>& other = subject.campaign.against;
    return !other || other->here != other->there;
  }

  /// The changed statements of sandbox code.
  std::set<size_t> required() const {
    std::set<size_t> numbers = changed_;
    std::erase_if(numbers, [&](size_t number) {
      const Statement& each = changes_.statements[number];
      return !code_.has(each.shown.file) || code_.accepts_unchecked(each.file, each.function);
    });
    return numbers;
  }

  std::set<size_t> reached_changes(const PairedSearch& search) const {
    std::set<size_t> numbers = search.reached(true);
    std::erase_if(numbers, [&](size_t number) { return !changed_.contains(number); });
    return numbers;
  }

  void note_loaded(const PairedSearch& search) {
    loaded_.files.insert(search.loaded().files.begin(), search.loaded().files.end());
    if (host_ && !host_->adapter.empty()) code_.packages.merge(packages_in_trees(*host_, loaded_));
  }

  /// A run's note that names a changed file and has not loaded it tells what ran in its place.
  void note_stand_ins(const PairedSearch& search) {
    const std::set<std::string> loaded = files_in_trees(*host_, search.loaded());
    for (const std::string& file : changes_.files()) {
      for (const auto& [note, runs] : search.notes_of_survey()) {
        if (!loaded.contains(file) && note.find(file) != std::string::npos && !contains(result_.notes, note))
          result_.notes.push_back(note);
      }
    }
  }

  Touch survey(const Subject& subject, PairedSearch& search) {
    if (!host_) return Touch::Own;
    const bool is_first = &subject == &subjects_.front();
    const std::set<std::string> files = changes_.files();
    const SandboxCode package{{subject.host->package_of(*subject.campaign.base.provider)}, {}, {}};
    bool is_own = differs_in_config(subject) ||
                  std::ranges::any_of(changes_.statements, &Statement::is_named) ||
                  std::ranges::any_of(files, [&](const std::string& file) { return package.has(file); });
    const auto loads_any = [&] { return overlap(files, files_in_trees(*host_, search.loaded())); };
    if (!surveyor_ || !surveyor_->host().starts_like(*subject.host)) surveyor_.emplace(subject.host, 1);
    surveyor_->ask({{"unload", true}});
    bool can_run = search.survey(*surveyor_, is_first ? survey_runs : runs_to_see_imports);
    if (!is_first && !is_own && can_run && loads_any()) can_run = search.survey(*surveyor_, survey_runs);
    note_loaded(search);
    note_stand_ins(search);
    if (!can_run && !is_first && !is_own) {
      const std::string& why = search.why_broken();
      if (loads_any())
        result_.notes.push_back(fmt::format("the {} provider runs on neither side: {}",
                                            subject.campaign.base.provider->name,
                                            why.substr(0, why.find('\n'))));
      return Touch::None;
    }
    const std::set<std::string> loaded = files_in_trees(*host_, search.loaded());
    // An adapter's code may import a part of its package only on some rare path.
    is_own |= !can_run || std::ranges::any_of(files, [&](const std::string& file) {
      return code_.has(file) && (loaded.contains(file) || !host_->adapter.empty());
    });
    if (is_own) return Touch::Own;
    return loads_any() && (is_first || !reached_changes(search).empty()) ? Touch::Shared : Touch::None;
  }

  Budget part_of_budget(uint64_t share) const {
    const Budget whole = options_.budget;
    const double seconds = whole.seconds / static_cast<double>(std::min<size_t>(subjects_.size(), 2) * share);
    return {whole.is_timed() ? whole.runs : std::max<uint64_t>(whole.runs / share, 1), seconds};
  }

  void open(PairedSearch& search, bool has_examples) {
    search.replay_saved(baseline_);
    if (has_examples) search.try_scenarios(options_.examples);
    search.learn_reaping();
    if (!options_.steers) return;
    search.try_library();
    search.steer({std::min(options_.budget.runs, opening_runs), options_.budget.seconds / 8});
  }

  /// One in how many of the budget's runs the subject gets; or zero, if it has reached nothing.
  uint64_t share_of(const Subject& subject, const PairedSearch& search) const {
    if (differs_in_config(subject)) return 1;
    std::set<size_t> reached = search.reached(true);
    // Entering a changed function of sandbox code is a promise of more.
    std::erase_if(reached, [&](size_t number) {
      return !changed_.contains(number) && !code_.has(changes_.statements[number].file);
    });
    const std::set<std::string> files = files_in_trees(*host_, search.loaded());
    if (reached.empty())
      return changes_.reach_beyond_functions(files) && searched_.empty() && overlap(changed_, required()) ? 1
                                                                                                          : 0;
    const bool adds = !std::ranges::includes(reached_, reached_changes(search));
    return adds || searched_.empty() ? 1 : lesser_share;
  }

  void finish(PairedSearch& search, uint64_t share) {
    const Budget budget = part_of_budget(std::max<uint64_t>(share, 1));
    if (options_.steers && share > 0) search.steer({budget.runs, budget.seconds / 2});
    if (!options_.steers || (options_.compares_costs && (share == 1 || searched_.empty())))
      search.compare_costs(budget);
    add_result(search.conclude(), result_);
    if (search.is_blinded() && !required().empty())
      result_.doubt = fmt::format(
          "{} keeps one user's files from another, but on {} sandglass cannot tell whether they are wiped. "
          "Wipe them with a command that it can run, such as `rm`. To accept the change as not searched, add "
          "its function to the setting `unchecked`",
          options_.verdicts.base_name, options_.verdicts.head_name);
    charged_.insert(search.charged().begin(), search.charged().end());
    searched_.push_back(search.campaign());
    reached_.merge(search.reached(false));
    features_.merge(search.features());
    note_loaded(search);
    search.rest();
  }

  const std::vector<Subject>& subjects_;
  const Changes& changes_;
  Baseline& baseline_;
  const ComparisonOptions& options_;
  const std::set<size_t> changed_;
  const std::optional<PythonHost>& host_;
  /// Starting a worker costs more than most surveys do, and most changes need nothing else.
  std::optional<WorkerPool> surveyor_;
  SandboxCode code_;
  Result result_;
  std::vector<Campaign> searched_;
  LoadedCode loaded_;
  std::set<Site> charged_;
  std::set<size_t> reached_;
  std::set<int> features_;
};

}  // namespace

Comparison compare_sides(const std::vector<Subject>& subjects, const Changes& changes, Baseline& baseline,
                         const ComparisonOptions& options) {
  return Comparer{subjects, changes, baseline, options}.compare();
}

}  // namespace sandglass
