#include "api/sandglass.hpp"

#include "reports/story/tell.hpp"
#include "reports/text.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/search/short_scenarios.hpp"
#include "scenarios/shrink/shrinker.hpp"
#include "sim/simulator.hpp"

namespace sandglass {

class Checker::Engine final : public ProviderFactory {
 public:
  explicit Engine(MakeProvider make) : make_(std::move(make)) {}

  std::unique_ptr<SandboxProvider> make_sandbox_provider(const Services& services, const Scenario& scenario,
                                                         std::string_view gateway) override {
    return make_(services, scenario, gateway);
  }

  std::unique_ptr<CodeProvider> make_code_provider(const Services& /*services*/, const Scenario& /*scenario*/,
                                                   std::string_view /*gateway*/) override {
    throw InputError("a checker runs turns, and this scenario has none");
  }

  Simulator simulator{*this};

 private:
  MakeProvider make_;
};

Scenario draw_scenario(const Plan& plan, uint64_t seed) {
  for (const std::string& name : plan.faults) {
    if (name != "none") find_named(faults(), "fault", name);
  }
  Campaign campaign{.base = {},
                    .seed = seed,
                    .profile = plan.profile,
                    .only_faults = plan.faults,
                    .gateways = plan.gateways};
  campaign.base.provider = &adapter_provider();
  campaign.base.backend = plan.backend;
  campaign.base.config = plan.config;
  Rng rng{seed};
  return rng.one_in(2) ? scenario_for(campaign, 0) : ShortScenarios{campaign, rng}.draw_with_burst();
}

std::string to_text(const Scenario& scenario) {
  return format_scenario(scenario);
}

Scenario from_text(std::string_view text) {
  return parse_scenario(text, "the scenario");
}

Checker::Checker(MakeProvider make_provider)
    : engine_(std::make_unique<Engine>(std::move(make_provider))),
      invariants_(invariants().begin(), invariants().end()) {}

Checker::~Checker() = default;

void Checker::add_invariant(std::string_view name, void (*judge)(const Ledger&, Judgement&)) {
  invariants_.push_back({name, {}, {}, judge, {}, true});
}

void Checker::skip_invariant(std::string_view name) {
  invariants_.erase(invariants_.begin() + (&find_named(invariants_, "invariant", name) - invariants_.data()));
}

std::optional<Counterexample> Checker::check(Scenario scenario) {
  if (!scenario.choices) scenario.choices.emplace();
  sort_steps(scenario);
  Simulator& simulator = engine_->simulator;
  const Ledger first{scenario, simulator.run(scenario)};
  for (const Invariant& invariant : invariants_) {
    const Judgement judgement = judge(invariant, first);
    if (judgement.violations.empty()) continue;
    const Site site = site_of(judgement.violations.front(), first.trace);
    const auto shrunk = shrink(simulator, invariant, site, scenario, scenario.config);
    if (!shrunk) throw RunFailure("a violation did not happen again, so the provider is not deterministic");
    const Ledger ledger{*shrunk, simulator.run(*shrunk, {.detailed = true})};
    Finding finding = describe_finding(ledger, violation_at(invariant, site, ledger).value(),
                                       [](const std::string& /*file*/) -> const std::vector<std::string>& {
                                         static const std::vector<std::string> none;
                                         return none;
                                       });
    finding.count = 1;
    return Counterexample{site.invariant, format_timeline(finding), *shrunk};
  }
  return std::nullopt;
}

}  // namespace sandglass
