#include "bridge/rule_watch.hpp"

#include "model/basics/errors.hpp"

namespace sandglass::bridge {
namespace {

template <class... Kinds>
bool is_any_of(const Event& event) {
  return (... || (event.as<Kinds>() != nullptr));
}

bool may_change_state(const Event& event) {
  return is_any_of<event::Created, event::Ended, event::Paused, event::Resumed, event::StopSent,
                   event::GatewayChanged, event::RequestSent, event::MethodBegan, event::MethodEnded,
                   event::CallerEnded>(event);
}

}  // namespace

void RuleWatch::catch_up() {
  while (const EventId id = ledger_.read_next()) {
    const Event& event = trace_[id];
    if (const auto* change = event.as<event::GatewayChanged>()) {
      const std::string name{trace_.name(event.gateway)};
      gateways_up_.erase(name);
      if (change->state == GatewayState::Up) gateways_up_.insert(name);
    }
    // Details are left out, so that a detailed run is judged as the plain one was.
    const bool may_be_ready = event.at >= next_ready_ && event.as<event::RequestLanded>() != nullptr;
    // A rule is about the states between a program's updates, and takes none of its locks.
    if ((may_change_state(event) || may_be_ready) && !triggers_.holds_between_statements()) judge(id, false);
    if (id == ledger_->audit) judge(id, true);
  }
}

void RuleWatch::write_sandboxes(Writer& out, EventId now) {
  const auto exists = [](const IncarnationRecord& each) { return each.ended == open_ended; };
  next_ready_ = Time{forever};
  out.tuple(static_cast<size_t>(std::ranges::count_if(ledger_->incarnations, exists)));
  for (size_t index = 0; index < ledger_->incarnations.size(); ++index) {
    const IncarnationRecord& record = ledger_->incarnations[index];
    if (!exists(record)) continue;
    const Incarnation& sandbox = fleet_[IncarnationId{index}];
    const bool is_starting = sandbox.ready_at > trace_[now].at;
    if (is_starting) next_ready_ = std::min(next_ready_, sandbox.ready_at);
    const std::string_view state = record.first_stop != open_ended ? "stopping"
                                   : record.pauses.size() % 2 == 1 ? "paused"
                                   : is_starting                   ? "starting"
                                                                   : "running";
    const GatewayId maker = trace_[record.created].gateway;
    out.tuple(5).text(sandbox.name).text(state).text(sandbox.labels).text(maker ? trace_.name(maker) : "");
    const auto is_its = [&](const Hold& hold) {
      return hold.incarnation == sandbox.id && hold.ended == open_ended;
    };
    out.tuple(static_cast<size_t>(std::ranges::count_if(ledger_->holds, is_its)));
    for (const Hold& hold : ledger_->holds) {
      if (!is_its(hold)) continue;
      const CallerRecord& holder = ledger_->callers[hold.caller.index()];
      const Tenant& tenant = trace_.threads[holder.thread.index()];
      out.tuple(3).text(trace_.name(holder.gateway)).text(tenant.thread_id).text(tenant.user_id);
    }
  }
}

void RuleWatch::judge(EventId now, bool is_final) {
  Writer question;
  question.tuple(2)
      .integer(to_dispatcher)
      .tuple(4)
      .text("rules")
      .boolean(is_final)
      .tuple(gateways_up_.size());
  for (const std::string& name : gateways_up_) question.text(name);
  write_sandboxes(question, now);
  if (question.bytes() == last_state_) return;
  last_state_ = question.bytes();

  Reader answer{channel_.exchange(question.bytes())};
  answer.tuple();
  if (const std::string_view mistake = answer.text(); !mistake.empty())
    throw RunFailure(std::string{mistake});
  for (size_t left = answer.tuple(); left > 0; --left) ++trace_.rules_judged[std::string{answer.text()}];
  for (size_t left = answer.tuple(); left > 0; --left) {
    answer.tuple();
    trace_.broken_rules.push_back({std::string{answer.text()}, std::string{answer.text()},
                                   std::string{answer.text()}, std::string{answer.text()}, now, !is_final});
  }
}

}  // namespace sandglass::bridge
