#include "cli/sides.hpp"

#include <fmt/core.h>

#include "campaign/gate/git.hpp"
#include "cli/setup.hpp"

namespace sandglass {
namespace {

std::vector<std::pair<std::string, std::string>> providers_and_backends(const Options& head) {
  const bool is_open =
      head.provider.empty() && head.adapter.empty() && head.config.empty() && head.caller.empty();
  Names names = is_open && !head.checkout.empty() ? providers_in(head.checkout) : Names{};
  if (!head.provider.empty() && head.adapter.empty() && head.config.empty()) names = {head.provider};
  std::vector<std::pair<std::string, std::string>> found;
  for (const std::string_view name : names) {
    const ProviderInfo& provider = find_named(providers(), "provider", name);
    for (const BackendInfo& backend : backends()) {
      if (provider.backends.contains(backend.backend) &&
          (head.backend.empty() || head.backend == backend.name))
        found.emplace_back(name, backend.name);
    }
  }
  if (found.empty()) found.emplace_back(head.provider, head.backend);
  return found;
}

Subject subject_of(Options base, Options head, const std::string& python) {
  Campaign campaign = generated_campaign(head, runs_python(head), {});
  const Scenario& here = campaign.base;
  const bool has_own_tree = base.checkout != head.checkout;
  const bool is_added = has_own_tree && head.adapter.empty() && !providers_in(base.checkout).empty() &&
                        !contains(providers_in(base.checkout), here.provider->name);
  head.python_is_tested = !python.empty();
  if (head.python_is_tested) head.python = python;
  if (is_added) {
    head.base.clear();
    Subject alone{campaign, host_for(head, {campaign})};
    alone.host->base_checkout = alone.host->base_import_root = std::filesystem::canonical(base.checkout);
    return alone;
  }
  if (base.config.empty() && base.adapter.empty()) base.provider = here.provider->name;
  const Scenario there = generated_campaign(base, runs_python(base), {}).base;
  if (there.provider != here.provider || there.backend != here.backend)
    throw InputError("the two configs are for different providers or backends, which have no runs in common");
  campaign.against =
      OtherSide{has_own_tree, {here.config, here.own_settings}, {there.config, there.own_settings}};
  return {campaign, host_for(head, {campaign})};
}

}  // namespace

Sides sides_of_trees(const Options& options, const std::string& base, const std::string& head) {
  Sides sides{options, options};
  for (auto [side, own, other] : {std::tuple{&sides.base, base, head}, std::tuple{&sides.head, head, base}}) {
    side->checkout = own;
    side->base = other;
    side->adapter = copy_in(own, other, options.adapter);
    side->config = copy_in(own, other, options.config);
  }
  return sides;
}

ComparisonOptions comparison_options(const Options& options, Budget budget) {
  SessionOptions session = session_options(options);
  session.saves_findings = false;
  return {.budget = budget,
          .limits = {options.max_failed_rise, options.max_acquire_rise, options.max_leak_rise},
          .jobs = jobs_from(options),
          .session = session,
          .verdicts = {"the base", "the head", session.shrinks, true, options.update_baseline},
          .steers = options.strategy.empty() || options.strategy == "steered",
          .widens = options.profile.empty() && options.faults.empty(),
          .stops_when_sure = options.runs == 0 && options.time.empty() && options.baseline.empty(),
          .rolling = options.rolling,
          .unchecked = options.unchecked};
}

Comparison compare(const Sides& sides, Baseline& baseline, const ComparisonOptions& how) {
  std::vector<Subject> subjects;
  std::string changes = "[]";
  std::exception_ptr misfit;
  for (const auto& [provider, backend] : providers_and_backends(sides.head)) {
    Sides one = sides;
    for (Options* side : {&one.base, &one.head}) {
      side->provider = provider;
      side->backend = backend;
      side->command = "diff";
    }
    // A fault or an invariant that the flags name may not apply to every provider.
    try {
      generated_campaign(one.head, runs_python(one.head), {});
    } catch (const InputError&) {
      misfit = misfit ? misfit : std::current_exception();
      continue;
    }
    const bool has_python = !subjects.empty() && subjects.front().host;
    std::optional<PythonHost>& host =
        subjects.emplace_back(subject_of(one.base, one.head, has_python ? subjects.front().host->python : ""))
            .host;
    if (!host || host->base_checkout.empty()) continue;
    if (subjects.size() == 1) changes = host->find_changes();
    host->changes = changes;
    if (changes == "[]" && sides.head.config.empty()) break;
  }
  if (subjects.empty()) std::rethrow_exception(misfit);
  const ProviderInfo& first = *subjects.front().campaign.base.provider;
  if (how.rolling && (sides.head.gateways == 1 || !first.has(Trait::SharesLeases)))
    throw InputError("--rolling needs two gateways or more, and a provider whose gateways share a store");
  return compare_sides(subjects, Changes{changes}, baseline, how);
}

void check_nothing_ran_outside(const Comparison& comparison, const Sides& sides,
                               const std::string& revision) {
  for (const std::filesystem::path& file : files_changed_since(sides.head.checkout, revision)) {
    if (path_within(sides.head.checkout, file) || !comparison.loaded.files.contains(file) ||
        file.extension() != ".py")
      continue;
    throw InputError(
        fmt::format("{}: it has changed, and both sides run it as it is now, since it lies outside {}; name "
                    "a tree that holds it",
                    file.string(), sides.head.checkout));
  }
}

}  // namespace sandglass
