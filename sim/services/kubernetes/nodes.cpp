#include "sim/services/kubernetes/nodes.hpp"

namespace sandglass {
namespace {

/// Above every port, and every address of Docker's.
constexpr int32_t first_pod_address = 1 << 20;

}  // namespace

Status Nodes::open_call(std::string_view operation, std::string_view subject, Duration timeout,
                        IncarnationId doomed) {
  servers_.open_call(operation, subject, timeout);
  if (run_.armed.strike(Action::ApiError) != nullptr) return Status::ServerError;
  if (run_.armed.strike(Action::RateLimit) != nullptr) return Status::RateLimited;
  if (!doomed || !fleet_[doomed].alive) return Status::Ok;
  if (fleet_.stop_fails(fleet_[doomed])) return Status::ServerError;
  if (const auto slow = fleet_.slow_stop(fleet_[doomed])) {
    slow_deletes_[run_.kernel.current_task().value()] =
        run_.recorder.record(event::StopSent{doomed}, WithStack::Yes);
    run_.kernel.travel(*slow);
  }
  return Status::Ok;
}

Status Nodes::answer(Status status, IncarnationId doomed) {
  slow_deletes_.erase(run_.kernel.current_task().value());
  status = servers_.answer(status);
  fleet_.note_answer_to_stop(doomed ? &fleet_[doomed] : nullptr, status);
  return status;
}

const Step* Nodes::strike(Action fault, IncarnationId container) {
  return run_.armed.strike(fault, run_.name(container ? fleet_[container].last_user : run_.current_thread()));
}

Incarnation& Nodes::start(const Start& wanted) {
  const Incarnation* previous = wanted.previous ? &fleet_[wanted.previous] : nullptr;
  const ThreadId thread = previous != nullptr ? previous->last_user : run_.current_thread();
  Incarnation& container = fleet_.create(wanted.name, thread, true, wanted.image, previous != nullptr);
  container.backend_id = wanted.id;
  container.labels = wanted.config;
  container.ready_at += wanted.delay;
  container.on_end = [this, id = container.id.value()] {
    fates_[id].cause = std::get<event::Ended>(run_.trace.events.back().what).cause;
  };
  fleet_.expose(container,
                previous != nullptr ? previous->address : Address{first_pod_address + container.id.value()});
  return container;
}

void Nodes::stop(IncarnationId container, Duration delay) {
  if (!container || !fleet_[container].alive) {
    run_.recorder.record(event::StopMissed{});
    return;
  }
  const auto slow = slow_deletes_.find(run_.kernel.current_task().value());
  if (slow == slow_deletes_.end() || run_.trace[slow->second].as<event::StopSent>()->incarnation != container)
    return fleet_.stop(fleet_[container], delay);
  run_.kernel.spawn(
      Kernel::world,
      [this, container, sent = slow->second] { fleet_.end(fleet_[container], EndCause::Stopped, sent); },
      delay);
}

void Nodes::lose_node(Incarnation& container, Duration lost_for) {
  fates_[container.id.value()].node_lost_for = lost_for;
  fleet_.end(container, EndCause::Evicted);
}

const Nodes::Fate* Nodes::fate_of(IncarnationId container) const {
  const auto found = fates_.find(container.value());
  return found == fates_.end() ? nullptr : &found->second;
}

void Nodes::before_audit() {
  // A config with no timeout says nothing of how often the provider tidies up.
  const Time until = run_.kernel.now() + (run_.settings.has_timeout() ? longest_stop : Duration{2h});
  while (!left_over_.empty() && run_.kernel.now() < until) run_.kernel.sleep(1min);
}

void Nodes::note_accessory(std::string_view what, bool is_left_over) {
  run_.recorder.record_aside(event::Accessory{run_.recorder.text(what), is_left_over}, WithStack::Yes);
  left_over_.erase(std::string{what});
  if (is_left_over) left_over_.emplace(what);
}

}  // namespace sandglass
