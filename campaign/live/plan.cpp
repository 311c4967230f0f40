#include "campaign/live/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/format/config_format.hpp"

namespace sandglass {
namespace {

double seconds_of(Time time) {
  return to_seconds(time.time_since_epoch());
}

class Planner {
 public:
  Planner(const Ledger& ledger, Time until)
      : ledger_(ledger), trace_(ledger.trace), until_(until), step_of_caller_(ledger.callers.size()) {}

  Json plan(bool with_aftermath) {
    const size_t last =
        with_aftermath ? trace_.events.size() : std::min(trace_.events.size(), ledger_.faults_over.index());
    size_t next = 0;
    const auto read_events_before = [&](size_t end) {
      for (; next < end; ++next) read(trace_.events[next]);
    };
    for (const Beat& beat : trace_.beats) {
      if (beat.next_event.index() > last) break;
      read_events_before(beat.next_event.index());
      read(beat);
    }
    read_events_before(last);

    std::ranges::stable_sort(rows_, {}, [](const Row& row) { return std::pair{row.at, !row.is_foreseen}; });
    Json order = Json::array();
    for (const Row& row : rows_)
      order.push_back({seconds_of(row.at), row.gateway, row.caller, row.what, row.subject, row.phase});
    return {
        {"until", seconds_of(until_)}, {"own_callers", own_callers_}, {"steps", steps_}, {"order", order}};
  }

 private:
  struct Row {
    Time at;
    std::string gateway;
    std::string caller;
    std::string what;
    std::string subject{};
    std::string_view phase{};
    bool is_foreseen = false;
  };

  std::string name_of_caller(CallerId caller) const {
    return caller ? fmt::format("{} {}", name_of(ledger_[caller].kind), caller.value() + 1) : "";
  }

  std::string name_of_gateway(GatewayId gateway) const {
    return gateway ? std::string{trace_.name(gateway)} : "";
  }

  std::string name_of_sandbox(IncarnationId sandbox) const {
    return std::string{trace_.text(ledger_[sandbox].name)};
  }

  /// With a number, if an earlier one had its name.
  std::string title_of_sandbox(IncarnationId sandbox) const {
    const std::string name = name_of_sandbox(sandbox);
    const auto earlier =
        std::ranges::count_if(std::span{ledger_.incarnations}.first(sandbox.index()),
                              [&](const IncarnationRecord& each) { return trace_.text(each.name) == name; });
    return earlier == 0 ? name : fmt::format("{} #{}", name, earlier + 1);
  }

  void add_row(Row row) {
    if (row.at <= until_) rows_.push_back(std::move(row));
  }

  /// A step that the replay takes itself, and its place in the order.
  void add_step(Row row, const Json& more = Json::object()) {
    if (row.at > until_) return;
    Json& step = steps_.emplace_back(Json{{"do", row.what}, {"at", seconds_of(row.at)}});
    if (!row.gateway.empty()) step["on"] = row.gateway;
    step.update(more);
    add_row(std::move(row));
  }

  void begin_caller(const Event& event, const event::CallerBegan& began) {
    const Tenant& tenant = trace_.threads[began.thread.index()];
    const std::vector<Step>& steps = ledger_.scenario.steps;
    const bool is_async =
        began.step ? steps[began.step.index()].async : std::ranges::any_of(steps, &Step::async);
    step_of_caller_[event.caller.index()] = steps_.size();
    add_step({event.at, name_of_gateway(event.gateway), name_of_caller(event.caller), "begins"},
             {{"do", began.kind == CallerKind::Upload ? "upload" : "turn"},
              {"name", name_of_caller(event.caller)},
              {"thread", tenant.thread_id},
              {"user", tenant.user_id},
              {"is_async", is_async},
              {"outcome", "cut short"}});
  }

  void change_gateway(const Event& event, GatewayState state) {
    const std::string gateway = name_of_gateway(event.gateway);
    if (state == GatewayState::Crashed) add_step({event.at, gateway, "", "crash"});
    if (state != GatewayState::Starting) return;
    Json own = Json::object();
    for (const Step& step : ledger_.scenario.steps) {
      if (step.action == Action::Start && step.on == gateway && step.at <= event.at)
        own = config_to_json(step.config);
    }
    add_step({event.at, gateway, "", "start"}, own.empty() ? own : Json{{"config", own}});
  }

  void read(const Event& event) {
    if (event.at > until_) return;
    if (const auto* began = event.as<event::CallerBegan>()) {
      begin_caller(event, *began);
    } else if (const auto* over = event.as<event::CallerEnded>()) {
      step_of(event.caller)["outcome"] = over->ok || over->cancelled ? "ok" : "failed";
      step_of(event.caller)["is_over"] = seconds_of(event.at);
      if (ledger_[event.caller].kind != CallerKind::Upload)
        add_row({event.at, name_of_gateway(event.gateway), name_of_caller(event.caller), "is over"});
    } else if (event.as<event::Retried>() != nullptr) {
      step_of(event.caller)["retries"] = seconds_of(event.at);
      add_row({event.at, name_of_gateway(event.gateway), name_of_caller(event.caller), "retries"});
    } else if (const auto* change = event.as<event::GatewayChanged>()) {
      change_gateway(event, change->state);
    } else if (const auto* ended = event.as<event::Ended>()) {
      const std::string name = name_of_sandbox(ended->incarnation);
      if (ended->cause == EndCause::Stopped)
        add_row({event.at, "", "", "stops serving", title_of_sandbox(ended->incarnation)});
      if (ended->cause == EndCause::Died) add_step({event.at, "", "", "container dies"}, {{"name", name}});
    } else if (const auto* lease = event.as<event::LeaseChanged>()) {
      if (lease->cause == LeaseCause::Lost && is_evicting_)
        add_step({event.at, "", "", "evict key"}, {{"key", trace_.text(lease->key)}});
    } else if (const auto* phase = event.as<event::PhaseBegan>()) {
      if (phase->phase == Phase::Audit) add_step({event.at, "", "", "audit"});
    }
  }

  void inject(const Beat& beat, const Step& step) {
    is_evicting_ = step.action == Action::RedisEvict;
    const auto lasting = [&](const std::string& what) {
      add_step({beat.at, step.on, "", what}, {{"lasts", to_seconds(*step.lasts)}});
      add_row({beat.at + *step.lasts, step.on, "", "end of " + what, "", "", true});
    };
    if (step.action == Action::RedisFlush) add_step({beat.at, "", "", "flush redis"});
    if (step.action == Action::ScriptFlush) add_step({beat.at, "", "", "flush scripts"});
    if (step.action == Action::RedisOutage) lasting("redis outage");
    if (step.action == Action::ApiError) lasting("docker outage");
    if (step.action == Action::Pause) lasting("pause");
    if (step.action == Action::Shutdown)
      add_step({beat.at, step.on, "", "shut down"}, {{"by", step.signal.empty() ? "SIGTERM" : step.signal}});
    if (step.action == Action::SlowStop || step.action == Action::SlowStart) {
      add_step({beat.at, "", "", step.action == Action::SlowStop ? "slow stop" : "slow start"},
               {{"takes", to_seconds(*step.takes)}});
    }
  }

  void add_call(const Beat& beat, std::string_view phase) {
    const std::string operation{trace_.text(beat.operation)};
    const bool is_request = beat.service == Service::Sandbox;
    // Nothing answers a call that timed out, or a request whose connection failed.
    const bool is_unanswered =
        is_request ? !answered(beat.status) || beat.status == Status::Gone : beat.status == Status::TimedOut;
    if (is_unanswered) return;
    // A container has another id when it is live.
    const auto is_its_name = [&](const IncarnationRecord& each) {
      return trace_.text(each.name) == trace_.text(beat.subject);
    };
    const bool has_subject =
        beat.service == Service::Redis || std::ranges::any_of(ledger_.incarnations, is_its_name);
    add_row({beat.at, name_of_gateway(beat.gateway), name_of_caller(beat.caller),
             is_request ? "request" : (beat.service == Service::Redis ? "redis " : "docker ") + operation,
             is_request ? operation : std::string{has_subject ? trace_.text(beat.subject) : ""}, phase});
  }

  Json& step_of(CallerId caller) { return steps_[step_of_caller_[caller.index()]]; }

  void read(const Beat& beat) {
    if (beat.at > until_) return;
    const auto number = static_cast<size_t>(beat.number);
    const auto of_caller = [&](const char* what) -> Json& {
      add_row({beat.at, name_of_gateway(beat.gateway), name_of_caller(beat.caller), what, "", "",
               beat.is_foreseen});
      return step_of(beat.caller);
    };
    const auto of_sandbox = [&](const char* what) {
      add_row({beat.at, "", "", what, title_of_sandbox(IncarnationId{number}), "", true});
    };
    using enum Beat::Kind;
    switch (beat.kind) {
      case Sent: return add_call(beat, "sent");
      case Lands: return add_call(beat, "lands");
      case Answered: return add_call(beat, "answered");
      case LandsLate:
        return add_step({beat.at, name_of_gateway(beat.gateway), "", "late command"},
                        {{"key", trace_.text(beat.subject)}});
      case JoinsParent: step_of(beat.caller)["parent"] = name_of_caller(CallerId{number}); return;
      case UsesOwnCallers: own_callers_ = true; return;
      case CallsTool: return of_caller("calls")["calls"].push_back({seconds_of(beat.at), 1.0});
      case RunsCommand:
        if (Json& step = step_of(beat.caller); step.contains("calls"))
          step["calls"].back()[1] = to_seconds(beat.span);
        return;
      case Ends: of_caller("ends")["ends"] = seconds_of(beat.at); return;
      case IsCancelled:
        if (ledger_[beat.caller].cancelled && beat.at <= ledger_.time_of(ledger_[beat.caller].finished))
          of_caller("is cancelled")["is_cancelled"] = seconds_of(beat.at);
        return;
      case IsReady: return of_sandbox("is ready");
      case IsChecked:
        return add_step({beat.at, "", "", "health check"}, {{"of", title_of_sandbox(IncarnationId{number})},
                                                            {"passes", beat.status == Status::Ok}});
      case Exits: return of_sandbox("exits");
      case IsRemoved: return of_sandbox("is removed");
      case InjectsFault: return inject(beat, ledger_.scenario.steps[number]);
    }
  }

  const Ledger& ledger_;
  const Trace& trace_;
  Time until_;
  std::vector<Row> rows_;
  Json steps_ = Json::array();
  std::vector<size_t> step_of_caller_;
  bool is_evicting_ = false;
  bool own_callers_ = false;
};

}  // namespace

Json plan_of(const Ledger& ledger, Time until, bool with_aftermath) {
  return Planner{ledger, until}.plan(with_aftermath);
}

}  // namespace sandglass
