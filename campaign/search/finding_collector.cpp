#include "campaign/search/finding_collector.hpp"

#include <fmt/core.h>

#include "campaign/workers/interruption.hpp"
#include "campaign/workers/jobs.hpp"
#include "campaign/workers/progress.hpp"
#include "model/basics/names.hpp"
#include "model/oracle/decisions/titles.hpp"

namespace sandglass {
namespace {

constexpr size_t most_examples = 4;

}  // namespace

void merge_into(std::vector<Finding>& findings, Finding finding) {
  const auto is_comparable = [&](const Finding& other) {
    return other.site == finding.site && other.change == finding.change;
  };
  for (Finding& other : findings) {
    if (is_comparable(other) && includes(finding.faults, other.faults)) {
      other.count += finding.count;
      return;
    }
  }
  std::erase_if(findings, [&](const Finding& other) {
    const bool needs_more = is_comparable(other) && includes(other.faults, finding.faults);
    if (needs_more) finding.count += other.count;
    return needs_more;
  });
  findings.push_back(std::move(finding));
}

void FindingCollector::add(const Campaign& campaign, const SearchResult& searched, bool saved) {
  campaigns_.push_back(campaign);
  for (const auto& [site, by_faults] : searched.violations) {
    Groups& groups = sites_[site];
    for (const auto& [struck, seen] : by_faults) {
      Group& group = groups.emplace_back(Group{struck, saved ? 0 : seen.count});
      for (const auto& [size, run, scenario] : seen.examples)
        group.examples.push_back({size, campaigns_.size() - 1, run, scenario, saved});
    }
  }
}

Scenario FindingCollector::scenario_of(const Example& example) const {
  return sandglass::scenario_of(campaigns_[example.campaign], example.run, example.scenario);
}

bool FindingCollector::is_accepted(const Site& site, const Group& group) const {
  if (options_.baseline == nullptr || site.decision.empty()) return false;
  Finding seen;
  seen.site = site;
  seen.cause = cause_key(site);
  seen.faults = group.struck;
  seen.count = INT64_MAX;  // Other groups may yet count toward it.
  return options_.baseline->accepting(seen) != nullptr;
}

void FindingCollector::choose_leads() {
  const auto rank = [&](const Site* site) {
    const Group& group = sites_[*site].front();
    return std::tuple{std::ranges::find(severities(), harm_of(*site)), group.struck.size(),
                      group.examples.front().size};
  };
  std::map<std::string, const Site*> best;
  for (const Site* site : waiting_) {
    const Site*& lead = best[cause_key(*site)];
    if (lead == nullptr || rank(site) < rank(lead)) lead = site;
  }
  for (const auto& [cause, lead] : best) leads_.insert(lead);
}

void FindingCollector::explain(WorkerPool& workers, std::vector<Finding>& findings, ExplainOptions options) {
  options_ = options;
  for (auto& [site, groups] : sites_) {
    std::ranges::stable_sort(groups, {}, [&](const Group& group) {
      if (group.examples.empty()) return std::tuple{group.struck.size(), true, INT64_MAX};
      const Example& first = group.examples.front();
      return std::tuple{group.struck.size(), !first.saved, first.size};
    });
    waiting_.push_back(&site);
  }
  choose_leads();
  ProgressLine progress;
  workers.run([&]() -> std::optional<WorkerPool::Job> {
    if (waiting_.empty() || (must_end_now() && !findings.empty())) return std::nullopt;
    if (interrupted()) {
      std::ranges::stable_sort(waiting_, std::greater{}, [&](const Site* site) {
        return std::pair{!leads_.contains(site), std::ranges::find(severities(), harm_of(*site))};
      });
    }
    progress.show(fmt::format("shrinking: {}, {} to go", count_of(std::ssize(findings), "finding"),
                              count_of(std::ssize(waiting_), "site")));
    const Site& site = *waiting_.back();
    waiting_.pop_back();
    return job_for(site, sites_[site], findings);
  });
  if (!error_.empty()) throw RunFailure(error_);
}

WorkerPool::Job FindingCollector::job_for(const Site& site, Groups& groups, std::vector<Finding>& findings) {
  const Example& first = groups.front().examples.front();
  const Campaign& campaign = campaigns_[first.campaign];
  const bool accepted = is_accepted(site, groups.front());
  const bool shrinks = options_.shrinks && !accepted;
  ExplainJob job{site, {}, shrinks && !first.saved && !interrupted(), campaign.base};
  const bool leads = leads_.erase(&site) > 0;
  if (!site.decision.empty()) job.effort = leads ? Effort::Bounded : Effort::Light;
  // Spares, in case the first does not shrink well: the simplest of the site, whatever struck in them.
  std::vector<Example> examples;
  for (const Group& group : groups)
    examples.insert(examples.end(), group.examples.begin(), group.examples.end());

  std::ranges::stable_sort(examples.begin() + 1, examples.end(), {}, &Example::size);
  examples.resize(std::min(examples.size(), job.shrink ? most_examples : 1));
  for (const Example& example : examples) job.examples.push_back(scenario_of(example));

  const auto on_error = [this, &site](const std::string& error) {
    error_ = fmt::format("while shrinking a violation of {}: {}", site.invariant, error);
  };
  const bool as_it_ran = !job.shrink && !first.saved;
  const auto on_value = [this, &site, &groups, &findings, on_error, as_it_ran, accepted](const Json& value) {
    if (value.is_null()) return on_error("it did not happen again, so the provider is not deterministic");
    auto finding = decoded<Finding>(value);
    if (as_it_ran) {
      // Its scenario has faults that never struck, or struck later.
      finding.faults = groups.front().struck;
      finding.id = finding_id(site, finding.faults);
    }
    finding.count = groups.front().count;
    if (options_.is_old) finding.change = "unchanged";
    const FaultNames struck = std::move(groups.front().struck);
    groups.erase(groups.begin());
    std::erase_if(groups, [&](const Group& group) {
      // Unshrunk, one finding tells all that is no news at a site.
      const bool explained = (as_it_ran && (options_.is_old || (accepted && is_accepted(site, group)))) ||
                             includes(group.struck, finding.faults) ||
                             (group.examples.empty() && includes(group.struck, struck));
      if (explained) finding.count += group.count;
      return explained;
    });
    on_finding(finding);
    merge_into(findings, std::move(finding));
    if (!groups.empty()) waiting_.push_back(&site);
  };
  WorkerPool::Job explaining{dump({{"explain", encode(job)}}), on_value, on_error};
  // It is then told as it ran.
  if (job.shrink) explaining.on_interrupt = [this, &site] { waiting_.push_back(&site); };
  return explaining;
}

}  // namespace sandglass
