#include "cli/setup.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <iostream>

#include "campaign/workers/interruption.hpp"
#include "model/catalog/native_provider.hpp"
#include "model/invariant.hpp"
#include "reports/wording.hpp"
#include "scenarios/format/config_format.hpp"
#include "scenarios/format/library.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {
namespace {

struct PreemptionInfo {
  std::string_view name;
  Preemption preemption;
};

constexpr auto preemptions = std::to_array<PreemptionInfo>(
    {{"none", Preemption::None}, {"locks", Preemption::Locks}, {"lines", Preemption::Lines}});

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

UserConfig read_config_flag(const Options& options, const ProviderInfo* wanted) {
  UserConfig user = read_config_file(options.config, wanted);
  // The file is read again for each scenario.
  static std::set<std::string> said;
  for (const std::string& note : user.notes) {
    if (said.insert(note).second) std::cerr << printable(note) << '\n';
  }
  return user;
}

void apply_config(const Options& options, const UserConfig& user, Scenario& scenario) {
  if (user.provider != scenario.provider) scenario.backend = user.provider->default_backend;
  scenario.provider = user.provider;
  for (const auto& [key, value] : user.config) scenario.config[key] = value;
  if (!user.own_settings.empty()) scenario.own_settings = user.own_settings;
  if (!user.backend) return;
  scenario.backend = user.backend->backend;
  if (const std::string_view name = info(scenario.backend).name;
      !options.backend.empty() && options.backend != name) {
    throw InputError(fmt::format("{}: its {} chooses the {} backend; leave --backend out", options.config,
                                 user.backend->by_key, name));
  }
}

bool has_switches(const ProviderInfo& provider) {
  return provider.native != nullptr && !(provider.native->guards.empty() && provider.native->fixes.empty());
}

void check_native_or_guest(const Scenario& scenario, bool has_guest) {
  const ProviderInfo& provider = *scenario.provider;
  if (provider.has(Trait::Adapter) && !has_guest)
    throw InputError(fmt::format("the {} provider needs --adapter FILE", provider.name));
  if (!has_guest && provider.native == nullptr) {
    throw InputError(
        fmt::format("the {} provider has no native provider; add --checkout DIR to run {}'s own code",
                    provider.name, provider.application->title));
  }
  if (!has_guest && class_path_of(scenario) != provider.class_path && !provider.has(Trait::Adapter))
    throw InputError(
        fmt::format("sandglass cannot run {} natively; add --checkout DIR", class_path_of(scenario)));
  if (scenario.preempt == Preemption::Lines && !has_guest)
    throw InputError("preemption between lines needs --checkout or --adapter");
  if (scenario.without.empty() && scenario.with.empty()) return;
  if (has_guest || !has_switches(provider)) {
    Names switchable;
    for (const ProviderInfo& other : providers()) {
      if (has_switches(other)) switchable.push_back(other.name);
    }
    throw InputError(fmt::format(
        "guards and fixes can be switched only in the native {} provider; for real code, edit the checkout",
        join(switchable, " or ")));
  }
  provider.native->guards_named(scenario.without);
  provider.native->fixes_named(scenario.with);
}

/// `fixed` is the provider of a scenario file, which flags cannot change.
Campaign apply_flags(const Options& options, Scenario scenario, const ProviderInfo* fixed,
                     const UserConfig* config = nullptr) {
  const ProviderInfo* wanted =
      options.provider.empty() ? fixed : &find_named(providers(), "provider", options.provider);
  if (!options.adapter.empty()) {
    if (!options.provider.empty() && options.provider != adapter_provider().name)
      throw InputError("--adapter says which provider to run; leave --provider out");
    // A scenario that was written for another provider keeps its backend.
    wanted = scenario.provider = &adapter_provider();
  }
  if (wanted != nullptr && wanted != scenario.provider) {
    scenario.provider = wanted;
    scenario.backend = wanted->default_backend;
  }
  if (config != nullptr) apply_config(options, *config, scenario);
  if (!options.config.empty()) apply_config(options, read_config_flag(options, wanted), scenario);
  if (!options.backend.empty()) scenario.backend = find_named(backends(), "backend", options.backend).backend;
  check_backend(*scenario.provider, scenario.backend);
  const auto& policies = scenario.provider->application->caller_policies;
  if (fixed != nullptr && fixed->application != scenario.provider->application) scenario.caller = 0;
  if (!options.caller.empty()) {
    if (policies.empty())
      throw InputError(fmt::format("--caller is for {} providers", applications_with_caller_policies()));
    scenario.caller = static_cast<size_t>(&find_named(policies, "caller", options.caller) - policies.data());
  }
  for (const std::string& guard : options.without) {
    if (!contains(scenario.without, guard)) scenario.without.push_back(guard);
  }
  for (const std::string& fix : options.with) {
    if (!contains(scenario.with, fix)) scenario.with.push_back(fix);
  }
  // A counterexample is replayed on the provisioner that it was found on.
  if (scenario.choices && scenario.backend == Backend::Provisioner && !has_cluster(scenario) &&
      runs_python(options))
    scenario.config.emplace(built_in_provisioner_key, true);
  for (const std::string& package : options.real) {
    if (!contains(scenario.real, package)) scenario.real.push_back(package);
  }
  std::ranges::sort(scenario.real);
  if (!options.preempt.empty())
    scenario.preempt = find_named(preemptions, "preemption", options.preempt).preemption;
  for (const std::string& name : options.invariants) {
    if (!applies(find_named(invariants(), "invariant", name), *scenario.provider, scenario.backend)) {
      throw InputError(
          fmt::format("the invariant {} does not apply to the {} provider", name, scenario.provider->name));
    }
  }
  return {.base = std::move(scenario),
          .seed = options.seed,
          .only_invariants = options.invariants,
          .caller_pinned = !options.caller.empty()};
}

void choose_faults(const Options& options, Campaign& campaign) {
  campaign.only_faults = options.faults;
  // A comparison's own strategy is only that of its hours.
  Campaign widest = campaign;
  if (options.strategy.empty() && options.command == "diff") widest.strategy = "steered";
  for (const std::string& name : options.faults) {
    if (name == "none" || contains(faults_of(widest), find_named(faults(), "fault", name).action)) continue;
    throw InputError(fmt::format(
        "the fault {} cannot strike the {} provider on {} with this config and strategy; see `list faults`",
        name, campaign.base.provider->name, info(campaign.base.backend).name));
  }
}

void check_baseline_is_for(const Options& options, const Baseline& baseline, const ProviderInfo& provider) {
  Names others;
  for (const Baseline::Entry& entry : baseline.entries) {
    if (!entry.scenario || entry.scenario->provider == &provider) return;
    if (!contains(others, entry.scenario->provider->name)) others.push_back(entry.scenario->provider->name);
  }
  if (others.empty() || options.update_baseline) return;
  throw InputError(fmt::format("{}: this baseline is of the {} provider, and the search is of {}",
                               options.baseline, join(others, " and "), provider.name));
}

}  // namespace

bool runs_python(const Options& options) {
  return !options.checkout.empty() || !options.adapter.empty();
}

std::string code_name(const Options& options) {
  return options.checkout.empty() ? options.adapter : options.checkout;
}

Campaign generated_campaign(const Options& options, bool has_guest, const Baseline& baseline,
                            const UserConfig* config) {
  // With nothing else to go by, it is the first provider that the checkout has.
  Scenario base;
  const bool is_open =
      options.provider.empty() && options.adapter.empty() && options.config.empty() && config == nullptr;
  if (const Names found = is_open && !options.checkout.empty() ? providers_in(options.checkout) : Names{};
      !found.empty()) {
    base.provider = &find_named(providers(), "provider", found.front());
    base.backend = base.provider->default_backend;
  }
  Campaign campaign = apply_flags(options, base, nullptr, config);
  check_native_or_guest(campaign.base, has_guest);
  check_baseline_is_for(options, baseline, *campaign.base.provider);
  campaign.profile =
      find_named(profiles(), "profile", options.profile.empty() ? "standard" : options.profile).profile;
  campaign.gateways = options.gateways;
  // To compare two trees or several caller policies, each must meet the same scenarios, whatever it does in
  // them.
  const bool compares =
      options.command == "diff" || !campaign.base.provider->application->caller_policies.empty();
  campaign.strategy = options.strategy;
  if (campaign.strategy.empty()) campaign.strategy = compares ? "random" : default_strategy;
  strategy_of(campaign);
  choose_faults(options, campaign);
  return campaign;
}

Campaign scenario_campaign(const Options& options, const std::string& file_or_name) {
  const Scenario written =
      load_scenario(file_or_name, options.adapter.empty() ? nullptr : &adapter_provider());
  Campaign campaign = apply_flags(options, written, written.provider);
  campaign.kind = Campaign::Kind::Searched;
  choose_faults(options, campaign);
  // On another provider or backend, its steps and settings meet other rules than they were read by.
  if (campaign.base.provider != written.provider || campaign.base.backend != written.backend)
    parse_scenario(format_scenario(campaign.base), file_or_name);
  try {
    check_native_or_guest(campaign.base, runs_python(options));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file_or_name, error.what()));
  }
  return campaign;
}

Budget budget_from(const Options& options, uint64_t default_runs) {
  if (options.time.empty()) return {.runs = options.runs > 0 ? options.runs : default_runs};
  const auto time = parse_duration(options.time);
  if (!time || *time <= 0s) throw InputError("--time: expected a positive duration, such as 30s or 2m");
  return {.seconds = to_seconds(*time)};
}

int jobs_from(const Options& options) {
  return options.jobs > 0 ? options.jobs : usable_cores();
}

std::string copy_in(const std::string& tree, const std::string& other_tree, const std::string& file) {
  const auto here = path_within(tree, file);
  const auto there = path_within(other_tree, file);
  // One tree may lie in the other.
  if (!there || (here && here->string().size() < there->string().size())) return file;
  std::error_code error;
  const std::filesystem::path copy = std::filesystem::path{tree} / *there;
  return std::filesystem::is_regular_file(copy, error) ? copy.string() : file;
}

WorkerPool workers_for(const Options& options, const std::vector<Campaign>& campaigns) {
  return {host_for(options, campaigns), jobs_from(options)};
}

std::optional<PythonHost> host_for(const Options& options, const std::vector<Campaign>& campaigns) {
  const std::string& checkout = options.checkout;
  if (!options.python.empty() && !runs_python(options))
    throw InputError("--python needs --checkout or --adapter; without one, the native provider runs");
  for (const std::string& package : options.real) {
    const Names stand_ins{"httpx", "kubernetes", "pydantic", "redis", "requests"};
    if (package == "docker")
      throw InputError("--real docker starts an engine, so it is only for replay --live");
    if (!contains(stand_ins, package))
      throw InputError("--real: " + unknown_name("package", package, stand_ins));
    if (checkout.empty() && options.adapter.empty()) throw InputError("--real needs --checkout or --adapter");
  }
  const bool mixes_trees = std::ranges::any_of(campaigns, [](const Campaign& campaign) {
    return campaign.rolling || std::ranges::count(campaign.base.steps, "base", &Step::tree) > 0;
  });
  if (mixes_trees && (options.base.empty() || checkout.empty()))
    throw InputError("a gateway runs the base's tree, so this needs both --checkout DIR and --base DIR");
  if (options.adapter.empty() && checkout.empty()) return std::nullopt;
  std::vector<const ProviderInfo*> wanted;
  wanted.reserve(campaigns.size());
  for (const Campaign& campaign : campaigns) wanted.push_back(campaign.base.provider);
  const auto host_of = [&](const std::string& tree, const std::string& adapter, const std::string& python) {
    return options.adapter.empty() ? find_python_host(tree, python, wanted, options.python_is_tested)
                                   : find_adapter_host(adapter, tree, python);
  };
  PythonHost host = host_of(checkout, options.adapter, options.python);
  if (!options.base.empty() && !checkout.empty()) {
    const PythonHost base =
        host_of(options.base, copy_in(options.base, checkout, options.adapter), host.python);
    host.base_checkout = base.checkout;
    host.base_import_root = base.import_root;
    host.base_adapter = base.adapter;
  }
  return host;
}

SessionOptions session_options(const Options& options) {
  return {options.out, options.command != "replay" && options.command != "diff", !options.no_shrink};
}

Baseline baseline_from(const Options& options) {
  std::error_code error;
  if (options.baseline.empty() ||
      (options.update_baseline && !std::filesystem::exists(options.baseline, error)))
    return {};
  return read_baseline(options.baseline);
}

std::string describe(const Campaign& campaign, std::string_view code) {
  const Scenario& base = campaign.base;
  std::string text = fmt::format("{} on {}, {}", base.provider->name, info(base.backend).name,
                                 code.empty() ? "native" : code);
  if (!base.without.empty()) text += " without " + join(base.without, ", ");
  if (!base.with.empty()) text += " with " + join(base.with, ", ");
  if (campaign.kind != Campaign::Kind::Generated) return fmt::format("{}: {}", text, base.title);
  text += fmt::format(", {} profile", profiles()[static_cast<size_t>(campaign.profile)].name);
  return campaign.only_faults.empty() ? text
                                      : fmt::format("{}, faults: {}", text, join(campaign.only_faults, ", "));
}

}  // namespace sandglass
