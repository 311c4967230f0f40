#include "sim/services/fleet/fleet.hpp"

#include <algorithm>

namespace sandglass {

Incarnation& Fleet::create(std::string_view name, ThreadId thread, bool has_server, std::string_view image,
                           bool is_restarted) {
  const Duration boot = start_time(thread, has_server);
  Incarnation& made = all_.emplace_back(Incarnation{
      IncarnationId{all_.size()}, run_.trace.declared.pooled ? ThreadId{} : thread, std::string{name}});
  made.last_user = thread;
  made.made_on = run_.kernel.context().gateway;
  made.created = run_.kernel.now();
  made.ready_at = made.created + boot;
  alive_.push_back(&made);
  run_.recorder.record(
      event::Created{made.id, made.thread, run_.recorder.text(name), run_.recorder.text(image), is_restarted},
      WithStack::Yes);
  if (has_server) run_.recorder.beat({Beat::Kind::IsReady, made.id.value()}, made.ready_at);
  return made;
}

void Fleet::expose(Incarnation& incarnation, Address address) {
  incarnation.address = address;
  run_.recorder.record(event::Exposed{incarnation.id, address});
}

Duration Fleet::start_time(ThreadId thread, bool has_server) {
  const Step* slow = run_.armed.strike(Action::SlowStart, run_.name(thread));
  // Drawn either way, so that dropping the fault leaves later draws alone.
  const Duration drawn{run_.draw(thread, Choice::ReadyTime)};
  return slow != nullptr ? *slow->takes : has_server ? drawn : 0s;
}

std::optional<Duration> Fleet::slow_stop(const Incarnation& incarnation) {
  const Step* slow = run_.armed.strike(Action::SlowStop, run_.name(incarnation.last_user));
  return slow != nullptr ? slow->takes : std::nullopt;
}

Duration Fleet::stop_time(const Incarnation& incarnation) {
  const std::optional<Duration> slow = slow_stop(incarnation);
  return slow.value_or(Duration{run_.draw(incarnation.thread, Choice::StopTime)});
}

bool Fleet::stop_fails(const Incarnation& incarnation) {
  return run_.armed.strike(Action::TerminateFails, run_.name(incarnation.last_user)) != nullptr;
}

void Fleet::stop(Incarnation& incarnation, Duration delay, std::function<void()> if_first, bool restarts) {
  const EventId sent = run_.recorder.record(event::StopSent{incarnation.id, restarts}, WithStack::Yes);
  run_.kernel.spawn(
      Kernel::world,
      [this, &incarnation, sent, first = std::move(if_first)] {
        if (first && incarnation.alive) first();
        end(incarnation, EndCause::Stopped, sent);
      },
      delay);
}

void Fleet::note_answer_to_stop(const Incarnation* incarnation, Status status) {
  if (incarnation != nullptr && incarnation->alive && status >= Status::ServerError)
    run_.recorder.record_aside(event::StopFailed{incarnation->id}, WithStack::Yes);
}

void Fleet::note_listed(const Incarnation* only) {
  if (!run_.kernel.context().caller || (only != nullptr && only->thread == run_.current_thread())) return;
  run_.recorder.record_aside(event::Listed{only != nullptr ? only->id : IncarnationId{}});
}

void Fleet::end(Incarnation& incarnation, EndCause cause, EventId stop) {
  if (!incarnation.alive) return;
  incarnation.alive = false;
  std::erase(alive_, &incarnation);
  run_.recorder.record(event::Ended{incarnation.id, cause, stop});
  for (const TaskId watcher : incarnation.watchers) run_.kernel.unpark(watcher);
  incarnation.watchers.clear();
  if (incarnation.paused) set_paused(incarnation, false);
  if (incarnation.on_end) incarnation.on_end();
}

bool Fleet::wait_for_end(Incarnation& incarnation, Duration timeout) {
  if (!incarnation.alive) return true;
  const TaskId task = run_.kernel.current_task();
  incarnation.watchers.push_back(task);
  const bool ended = run_.kernel.park({.timeout = timeout});
  if (!ended) std::erase(incarnation.watchers, task);
  return ended;
}

bool Fleet::serve_for(Incarnation& incarnation, Duration timeout) {
  if (run_.kernel.now() < incarnation.asleep_until) return true;
  const TaskId task = run_.kernel.current_task();
  incarnation.requests.push_back(task);
  const bool is_cut_short = wait_for_end(incarnation, timeout);
  std::erase(incarnation.requests, task);
  return is_cut_short;
}

void Fleet::put_to_sleep(Incarnation& incarnation, bool has_expired) {
  set_paused(incarnation, true, has_expired);
  incarnation.asleep_until = Time{forever};
  for (const TaskId task : std::exchange(incarnation.requests, {})) {
    std::erase(incarnation.watchers, task);
    run_.kernel.unpark(task);
  }
}

Status Fleet::wait_until_ready(Incarnation& incarnation, Duration timeout) {
  const Duration boot = incarnation.ready_at - run_.kernel.now();
  if (boot <= 0s) return Status::Ok;
  if (wait_for_end(incarnation, std::min(boot, timeout))) return Status::Gone;
  return boot <= timeout ? Status::Ok : Status::TimedOut;
}

Status Fleet::wait_while_paused(Incarnation& incarnation, Duration timeout) {
  if (run_.kernel.now() < incarnation.asleep_until) return Status::Gone;
  const Time deadline = run_.kernel.now() + timeout;
  while (incarnation.paused) {
    frozen_.push_back(run_.kernel.current_task());
    if (run_.kernel.park({.timeout = deadline - run_.kernel.now()})) continue;
    std::erase(frozen_, run_.kernel.current_task());
    return Status::TimedOut;
  }
  return incarnation.alive ? Status::Ok : Status::Gone;
}

void Fleet::set_paused(Incarnation& incarnation, bool paused, bool has_expired) {
  incarnation.paused = paused;
  if (paused) {
    run_.recorder.record(event::Paused{incarnation.id, has_expired}, WithStack::Yes);
  } else if (incarnation.alive) {
    run_.recorder.record(event::Resumed{incarnation.id}, WithStack::Yes);
  }
  for (const TaskId task : std::exchange(frozen_, {})) run_.kernel.unpark(task);
}

Incarnation* Fleet::at(Address address) const {
  const auto found = std::ranges::find(alive_, address, &Incarnation::address);
  return found == alive_.end() || address == Address::None ? nullptr : *found;
}

Incarnation* Fleet::named(std::string_view name_or_id) const {
  const auto found = std::ranges::find_if(alive_, [&](const Incarnation* one) {
    // Names share a long prefix, so their last letter tells most apart.
    const bool may_be_name = !one->name.empty() && name_or_id.ends_with(one->name.back());
    return (may_be_name && one->name == name_or_id) || one->backend_id == name_or_id;
  });
  return found == alive_.end() ? nullptr : *found;
}

Incarnation* Fleet::newest_of(std::string_view thread) const {
  const auto found = std::find_if(alive_.rbegin(), alive_.rend(), [&](const Incarnation* one) {
    return run_.name(one->last_user) == thread;
  });
  if (found != alive_.rend()) return *found;
  const auto unowned = std::ranges::find(alive_, ThreadId{}, &Incarnation::thread);
  return unowned == alive_.end() ? nullptr : *unowned;
}

}  // namespace sandglass
