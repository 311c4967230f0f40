#pragma once

#include <algorithm>

#include "model/basics/hash.hpp"
#include "model/trace/trace.hpp"
#include "sim/kernel/kernel.hpp"
#include "sim/run_options.hpp"

namespace sandglass {

enum class WithStack : bool { No, Yes };

/// Writes a run's events, in the name of the running task. The digest is the same with or without detail.
class Recorder {
 public:
  Recorder(Kernel& kernel, Trace& trace, const RunOptions& options)
      : kernel_(kernel),
        trace_(trace),
        detailed_(options.detailed),
        keeps_logs_(options.detailed || options.logs),
        records_beats_(options.record_beats) {}

  /// `listener` is told of each event that is no mere detail. It must not record any.
  void listen(std::function<void(const Event&)> listener) { listener_ = std::move(listener); }
  bool keeps_logs() const { return keeps_logs_; }

  bool detailed() const { return detailed_; }
  TextId text(std::string_view text) { return trace_.add_text(text); }

  template <class What>
  EventId record(const What& what, WithStack stack = WithStack::No) {
    return record_as(origin(stack), what);
  }

  /// Who is acting now, to record something later in their name.
  Event origin(WithStack stack) {
    const TaskId task = kernel_.current_task();
    TaskContext& context = kernel_.context();
    const bool wanted = detailed_ || stack == WithStack::Yes;
    return {kernel_.now(), context.gateway, task, context.caller, wanted ? stack_of(task) : StackId{}, {}};
  }

  template <class What>
  EventId record_as(Event event, const What& what) {
    event.at = kernel_.now();
    event.what = what;
    uint64_t facts = event.what.index();
    if constexpr (requires { what.incarnation; })
      facts |= static_cast<uint64_t>(what.incarnation.value()) << 8U;
    if constexpr (requires { what.address; }) facts |= static_cast<uint64_t>(what.address) << 32U;
    if constexpr (requires { what.ok; }) facts |= what.ok ? 128U : 0U;
    fold(event.gateway, facts);
    trace_.events.push_back(event);
    if (listener_) listener_(event);
    return EventId{trace_.events.size() - 1};
  }

  /// For what only helps to judge other events. It is no part of the digest.
  template <class What>
  void record_aside(const What& what, WithStack stack = WithStack::No) {
    trace_.events.push_back(origin(stack));
    trace_.events.back().what = what;
  }

  /// Keeps an event only in a detailed run.
  template <class What>
  void detail(const What& what) {
    if (!detailed_) return;
    trace_.events.push_back(origin(WithStack::Yes));
    trace_.events.back().what = what;
  }

  void log(std::string_view level, std::string_view message) {
    if (!keeps_logs_) return;
    trace_.events.push_back(origin(WithStack::No));
    trace_.events.back().what = event::Logged{text(level), text(message)};
  }

  /// `sandbox` is the one that the call is about, if `subject` is not its name.
  void call(Service service, std::string_view operation, std::string_view subject, Status status,
            int64_t reply = 0, std::string_view lease = {}, std::optional<std::string_view> sandbox = {}) {
    const uint64_t facts = static_cast<uint64_t>(reply) << 16U | static_cast<uint64_t>(status) << 8U;
    fold(kernel_.context().gateway, facts | (64U + static_cast<uint8_t>(service)));
    if (detailed_)
      detail(event::Call{service, status, text(operation), text(subject), text(lease), reply,
                         text(sandbox.value_or(subject))});
    if (!trace_.points.empty()) note_outcome(operation, status, service == Service::Redis ? reply : 0);
  }

  bool records_beats() const { return records_beats_; }

  /// With `when`, it is one that is foreseen.
  void beat(Beat beat, std::optional<Time> when = {}) {
    if (!records_beats_) return;
    beat.at = when.value_or(kernel_.now());
    beat.is_foreseen = when.has_value();
    beat.next_event = EventId{trace_.events.size()};
    beat.gateway = kernel_.context().gateway;
    beat.caller = kernel_.context().caller;
    trace_.beats.push_back(beat);
  }

  void point(TriggerEvent moment, Service service, uint64_t subject) {
    trace_.points.push_back({kernel_.now(), kernel_.context().gateway, kernel_.current_task(), moment,
                             service, subject, EventId{trace_.events.size()}, 0, kernel_.context().caller});
  }

  StackId stack_of(TaskId task) {
    TaskContext& context = kernel_.context_of(task);
    if (context.stack_source == nullptr) return trace_.add_stack(context.frames);
    std::vector<StackFrame> frames;
    context.stack_source->capture(task, frames);
    return trace_.add_stack(frames);
  }

 private:
  void note_outcome(std::string_view operation, Status status, int64_t reply) {
    const auto last =
        std::ranges::find(trace_.points.rbegin(), trace_.points.rend(), kernel_.current_task(), &Point::task);
    if (last == trace_.points.rend() || last->moment != TriggerEvent::Calls || last->outcome != 0) return;
    // Larger replies are counts and times, which would make every call one of a kind.
    const auto code = static_cast<uint64_t>(std::clamp<int64_t>(reply, -2, 2));
    last->outcome = mix(hash_text(operation), code << 8U | static_cast<uint8_t>(status));
  }

  void fold(GatewayId gateway, uint64_t facts) {
    const auto when = static_cast<uint64_t>(kernel_.now().time_since_epoch().count());
    trace_.digest = mix(trace_.digest + (when << 8U) + static_cast<uint64_t>(gateway.value()), facts);
  }

  Kernel& kernel_;
  Trace& trace_;
  bool detailed_;
  bool keeps_logs_;
  bool records_beats_;
  std::function<void(const Event&)> listener_;
};

}  // namespace sandglass
