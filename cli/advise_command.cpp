#include <fmt/core.h>

#include <iostream>

#include "campaign/advice/advice.hpp"
#include "campaign/gate/gate.hpp"
#include "campaign/search/not_searched.hpp"
#include "cli/setup.hpp"
#include "reports/formats.hpp"
#include "reports/json_fields.hpp"
#include "reports/text.hpp"

namespace sandglass {
namespace {

double per(int64_t amount, int64_t count) {
  return static_cast<double>(amount) / static_cast<double>(std::max<int64_t>(count, 1));
}

std::string cost_in_words(const Advice& advice) {
  const Measures& before = advice.before;
  const Measures& after = advice.after;
  return fmt::format(
      "failed callers {:.1f}% to {:.1f}%; mean acquire {:.2f} s to {:.2f} s; idle sandbox-seconds a caller "
      "{:.0f} to {:.0f}",
      100 * per(before.failed, before.callers), 100 * per(after.failed, after.callers),
      per(before.acquire_ms, before.acquires) / 1000, per(after.acquire_ms, after.acquires) / 1000,
      per(before.idle_ms, before.callers) / 1000, per(after.idle_ms, after.callers) / 1000);
}

std::string format_advice(const std::vector<std::string>& facts, const Result& result,
                          const std::vector<Advice>& advice) {
  std::string text = "The deployment, as it was understood:\n";
  for (const std::string& fact : facts) text += "  " + printable(fact) + "\n";
  for (const Cause& cause : causes_in(result.findings)) {
    CauseNeeds needs = cause.least_needy().diagnosis.needs;
    needs.settings.clear();
    text += printable(fmt::format("{}: {} ({})", cause.severity, cause.title, cause.id)).insert(0, "\n");
    text += fmt::format("\n  in {}; it needs {}\n", count_of(cause.count, "run"), needs_in_words(needs));
    bool has_remedy = false;
    for (const Advice& piece : advice) {
      // All the fixes come last, and are worth naming only where no smaller change will do.
      if (!contains(piece.removes, cause.id) || (piece.fix == "all" && has_remedy)) continue;
      has_remedy = true;
      text += fmt::format("  to remove it, {}\n    cost: {}\n", printable(piece.text), cost_in_words(piece));
      for (const auto& [id, title] : piece.brings) text += fmt::format("    but then: {} ({})\n", title, id);
    }
    if (!has_remedy) text += "  no setting or fix that was tried removes it\n";
  }
  text += "\n";
  for (const std::string& line : scope_of(result)) text += printable(line) + "\n";
  return text +
         fmt::format(
             "{}. {}, and as many for each piece of advice. Faults are far more frequent than real ones.\n",
             headline(result), effort(result));
}

Json advice_to_json(const Advice& advice) {
  Json json{{"advice", advice.text}, {"settings", config_to_json(advice.settings)}};
  if (advice.gateways > 0) json["gateways"] = advice.gateways;
  if (!advice.fix.empty()) json["fix"] = advice.fix;
  if (!advice.caller.empty()) json["caller"] = advice.caller;
  json.update({{"removes", advice.removes},
               {"brings", advice.brings},
               {"cost", {{"before", encode(advice.before)}, {"after", encode(advice.after)}}}});
  return json;
}

std::string describe_settings(const Scenario& scenario) {
  const Settings settings{scenario.config, *scenario.provider};
  std::vector<std::string> parts;
  if (scenario.provider->has(Trait::Capacity)) parts.push_back(fmt::format("replicas {}", settings.replicas));
  if (scenario.provider->has(Trait::Handles))
    parts.push_back("idle_timeout " + format_duration(settings.idle_timeout));
  if (settings.redis)
    parts.push_back(fmt::format("leases of {}, renewed every {}", format_duration(settings.lease),
                                format_duration(settings.renewal_interval)));
  if (settings.lifetime > 0s) parts.push_back("a sandbox lives for " + format_duration(settings.lifetime));
  if (const CallerPolicyInfo* policy = caller_policy_of(scenario))
    parts.push_back(fmt::format("the caller {}", policy->name));
  return join(parts, "; ");
}

}  // namespace

ExitCode advise_command(const Options& options) {
  const ProviderInfo* wanted =
      options.provider.empty() ? nullptr : &find_named(providers(), "provider", options.provider);
  const AdviceRules* rules = (wanted != nullptr ? wanted : providers().data())->application->config.advice;
  if (rules == nullptr)
    throw InputError(fmt::format("there is no advice for the {} provider; use `check`", options.provider));
  DescribedDeployment described = rules->read(
      {options.config, options.env_file, options.compose, options.helm_values, options.gateways}, wanted);
  for (const std::string& note : described.config.notes) std::cerr << printable(note) << '\n';

  Options flags = options;
  flags.config.clear();
  flags.provider = described.config.provider->name;
  if (described.config.backend) flags.backend = info(described.config.backend->backend).name;
  Campaign campaign = generated_campaign(flags, runs_python(options), {}, &described.config);
  campaign.gateways = described.gateways;
  campaign.caller_pinned = campaign.keeps_config = true;
  std::vector<std::string>& facts = described.facts;
  facts.insert(facts.begin(), {describe(campaign, code_name(options)), describe_settings(campaign.base)});

  WorkerPool workers = workers_for(flags, {campaign});
  constexpr uint64_t native_runs = 10'000;
  constexpr uint64_t guest_runs = 1000;
  Result result;
  const std::vector<Advice> advice = advise(
      workers, campaign, budget_from(options, workers.hosts_guest() ? guest_runs : native_runs).runs, result);
  result.command = options.command;
  result.seed = options.seed;
  result.subject = facts.front();
  result.not_searched = not_searched(campaign.base, result);
  tell_ids_apart(result.findings);
  settle_verdict(result);
  if (options.json) {
    Json json = Json::parse(find_named(report_formats(), "format", "json").write(result));
    json["deployment"] = {
        {"facts", facts}, {"gateways", campaign.gateways}, {"config", config_to_json(campaign.base)}};
    json["advice"] = Json::array();
    for (const Advice& piece : advice) json["advice"].push_back(advice_to_json(piece));
    std::cout << dump(json, 2) << '\n';
  } else {
    std::cout << format_advice(facts, result, advice);
  }
  return result.verdict == "holds"      ? ExitCode::Holds
         : result.verdict == "violated" ? ExitCode::Violated
                                        : ExitCode::Failed;
}

}  // namespace sandglass
