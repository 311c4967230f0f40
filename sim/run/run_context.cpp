#include "sim/run/run_context.hpp"

#include "model/basics/names.hpp"

#include <algorithm>

namespace sandglass {

RunContext::RunContext(Kernel& run_kernel, const Scenario& run_scenario, Trace& run_trace,
                       const RunOptions& options)
    : kernel(run_kernel),
      scenario(run_scenario),
      settings(widest_settings(scenario)),
      deployment(scenario),
      trace(run_trace),
      recorder(kernel, trace, options),
      armed(kernel, recorder),
      triggers(kernel, scenario, trace, recorder, options),
      choices_(scenario.choices ? *scenario.choices : default_choices_,
               options.record_choices ? &trace.choices_made : nullptr, prompt_of(options.prompter)),
      world_owner_(choices_.add_owner("")) {
  trace.gateways = gateways_of(scenario);
  trace.declared.pooled = scenario.provider->has(Trait::Pooled);
  for (const std::string& gateway : trace.gateways) gateway_owners_.push_back(choices_.add_owner(gateway));
  actors_.reserve(scenario.steps.size());
  for (const Step& step : scenario.steps) {
    const auto gateway =
        static_cast<size_t>(std::ranges::find(trace.gateways, step.on) - trace.gateways.begin());
    actors_.push_back({step.on.empty() ? GatewayId{} : GatewayId{gateway},
                       is_work(step.action) ? add_thread(step) : ThreadId{}});
  }
  live_runs.resize(trace.threads.size());
  has_async_steps = std::ranges::any_of(scenario.steps, &Step::async);
  conversation_states.resize(trace.threads.size());
}

ChoiceSource::Prompt RunContext::prompt_of(Prompter* prompter) {
  if (prompter == nullptr) return {};
  return [this, prompter](const ChoiceKey& key) {
    return prompter->answer({key, kernel.now(), kernel.context().caller, timer_});
  };
}

void RunContext::assume(std::string_view what) {
  if (contains(assumed_, what)) return;
  assumed_.push_back(what);
  recorder.record(event::Assumed{recorder.text(what)});
}

void RunContext::note(std::string_view what) {
  if (!contains(trace.notes, what)) trace.notes.emplace_back(what);
}

void RunContext::note_blocked_loop() {
  std::optional<Time>& since = kernel.context().holds_loop_since;
  if (kernel.now() - *since >= longest_loop_block)
    recorder.record(event::LoopBlocked{*std::exchange(since, std::nullopt)}, WithStack::Yes);
}

std::optional<std::string_view> RunContext::leased_sandbox(std::string_view key) const {
  if (!trace.declared.lease_keys) return lease_codec().sandbox_of(key);
  constexpr std::string_view slot = "{sandbox}";
  for (const std::string_view pattern : *trace.declared.lease_keys) {
    const std::string_view start = pattern.substr(0, pattern.find(slot));
    const std::string_view end = pattern.substr(std::min(pattern.size(), start.size() + slot.size()));
    if (key.size() > start.size() + end.size() && key.starts_with(start) && key.ends_with(end))
      return key.substr(start.size(), key.size() - start.size() - end.size());
  }
  return std::nullopt;
}

bool RunContext::marks_teardown(std::string_view value) const {
  const auto& mark = trace.declared.teardown_mark;
  return mark ? value.starts_with(*mark) : lease_codec().marks_teardown(value);
}

ThreadId RunContext::add_thread(const Step& step) {
  std::optional<Tenant> tenant;
  if (!step.user.empty()) tenant = tenant_of(step);
  const std::string_view user = tenant ? std::string_view{tenant->user_id} : "default";
  const auto [known, is_new] =
      threads_by_name_.try_emplace({step.thread, std::string{user}}, trace.threads.size());
  if (!is_new) return known->second;
  trace.threads.push_back(tenant_of(step));
  thread_owners_.push_back(choices_.add_owner(step.thread));
  return ThreadId{trace.threads.size() - 1};
}

}  // namespace sandglass
