#include "logs/line_meaning.hpp"

#include <algorithm>

#include "logs/log_line.hpp"

namespace sandglass {
namespace {

class Interpreter {
 public:
  Interpreter(const Ledger& ledger, std::vector<LoggedLine>& lines)
      : ledger_(ledger), trace_(ledger.trace), lines_(lines) {}

  void run() {
    for (size_t index = 0; index < ledger_.methods.size(); ++index) read_method(index);
    for (size_t index = 0; index < trace_.events.size(); ++index) {
      if (const auto* stop = trace_.events[index].as<event::StopSent>())
        read_stop(EventId{index}, ledger_[stop->incarnation].thread);
    }
    for (size_t index = 0; index < ledger_.callers.size(); ++index) read_nameless(CallerId{index});
    for (LoggedLine& line : lines_) read_alone(line);
  }

 private:
  using Lines = std::vector<LoggedLine*>;

  template <class Fits>
  Lines plain_lines(Fits fits) const {
    Lines found;
    for (LoggedLine& line : lines_) {
      if (!line.is_warning && !line.meaning && fits(line, trace_[line.event])) found.push_back(&line);
    }
    return found;
  }

  const MethodRecord* method_around(EventId event) const {
    const auto found = std::ranges::find_if(ledger_.methods, [&](const MethodRecord& each) {
      return each.caller == trace_[event].caller && before(each.began, event) && before(event, each.ended);
    });
    return found == ledger_.methods.end() ? nullptr : &*found;
  }

  /// The last word on its sandbox is what tells how an acquire or a release came out.
  void read_method(size_t index) {
    using enum LogEvent;
    const MethodRecord& method = ledger_.methods[index];
    if (!method.ok || !method.caller ||
        (method.method != Method::Acquire && method.method != Method::Release))
      return;
    const ThreadId thread = ledger_[method.caller].thread;
    const Lines said = plain_lines([&](const LoggedLine& line, const Event& event) {
      return event.caller == method.caller && line.thread == thread && before(method.began, line.event) &&
             before(line.event, method.ended);
    });
    std::optional<LogEvent>& last = latest_[{method.gateway.value(), thread.value()}];
    const auto made =
        std::ranges::find(ledger_.incarnations, static_cast<int>(index), &IncarnationRecord::made_by);
    if (method.method == Method::Release) {
      last = Released;
    } else if (made != ledger_.incarnations.end()) {
      last = Created;
      const auto first =
          std::ranges::find_if(said, [&](auto* line) { return before(made->created, line->event); });
      if (first != said.end()) (*first)->meaning = Launched;
    } else {
      last = !last ? Discovered : last == Released ? Reclaimed : Reused;
    }
    if (!said.empty()) said.back()->meaning = last;
  }

  /// The first word after a stop tells of it, and the next of its reason. With none, the last before it does.
  void read_stop(EventId stop, ThreadId thread) {
    const Event& sent = trace_[stop];
    const Lines said = plain_lines([&](const LoggedLine& line, const Event& event) {
      const bool is_by_stopper = event.task == sent.task || (sent.caller && event.caller == sent.caller);
      return is_by_stopper && thread && line.thread == thread && abs(event.at - sent.at) < 30s;
    });
    if (said.empty()) return;
    const auto after = std::ranges::find_if(said, [&](auto* line) { return before(stop, line->event); });
    (after == said.end() ? said.back() : *after)->meaning = LogEvent::Stopped;
    if (said.end() - after > 1 && state_at(stop).state == GatewayState::Up)
      after[1]->meaning = sent.caller ? LogEvent::Evicted : LogEvent::Reaps;
  }

  /// Where lines name no conversation, a caller's first and last still tell when it came and went.
  void read_nameless(CallerId caller) {
    const Lines said = plain_lines(
        [&](const LoggedLine& line, const Event& event) { return event.caller == caller && !line.thread; });
    if (said.size() > 1) said.back()->meaning = LogEvent::Released;
    if (!said.empty()) said.front()->meaning = LogEvent::Prepares;
  }

  struct Life {
    GatewayState state = GatewayState::Down;
    bool has_served = false;
  };

  Life state_at(EventId now) const {
    Life life;
    for (size_t index = 0; index < now.index(); ++index) {
      const Event& event = trace_.events[index];
      if (event.gateway != trace_[now].gateway) continue;
      if (const auto* changed = event.as<event::GatewayChanged>())
        life = {changed->state, life.has_served && changed->state != GatewayState::Starting};
      if (const auto* ended = event.as<event::MethodEnded>())
        life.has_served |= ended->method == Method::Acquire;
    }
    return life;
  }

  void read_alone(LoggedLine& line) const {
    using enum LogEvent;
    if (line.meaning && line.thread) return;
    const Life life = state_at(line.event);
    const MethodRecord* method = method_around(line.event);
    line.at_start = !life.has_served;
    if (line.is_warning) {
      const bool has_died = line.sandbox && before(ledger_[line.sandbox].ended, line.event) &&
                            !ledger_.was_stopped(ledger_[line.sandbox]);
      const bool in_call =
          method != nullptr && method->method > Method::Acquire && method->method < Method::Release;
      line.meaning = has_died ? Unhealthy : in_call ? CallFailed : Complains;
    } else if (line.thread) {
      if (!trace_[line.event].caller && line.at_start) line.meaning = Adopted;
    } else if (life.state == GatewayState::Stopping && !line.meaning) {
      line.meaning = ShutsDown;
    } else if (line.at_start && (!line.meaning || !trace_.declared.pooled)) {
      line.meaning = Starts;
    }
  }

  const Ledger& ledger_;
  const Trace& trace_;
  std::vector<LoggedLine>& lines_;
  std::map<std::pair<int32_t, int32_t>, std::optional<LogEvent>> latest_;  ///< by gateway and conversation
};

}  // namespace

std::map<std::string, ThreadId> threads_by_alias(const Ledger& ledger) {
  const Trace& trace = ledger.trace;
  std::map<std::string, ThreadId> threads;
  if (trace.declared.pooled) return threads;
  for (const IncarnationRecord& made : ledger.incarnations) {
    const std::string_view name = trace.text(made.name);
    threads.emplace(name.substr(name.rfind('-') + 1), made.thread);
    threads.emplace(name, made.thread);
  }
  for (const MethodRecord& method : ledger.methods) {
    if (method.method != Method::Acquire || !method.ok || !method.caller) continue;
    threads.emplace(trace.text(std::get<event::MethodEnded>(trace[method.ended].what).text),
                    ledger[method.caller].thread);
  }
  for (size_t index = 0; index < trace.threads.size(); ++index)
    threads.emplace(sandbox_of(trace.threads[index].thread_id), ThreadId{index});
  threads.erase("");
  return threads;
}

void find_meanings(const Ledger& ledger, std::vector<LoggedLine>& lines) {
  Interpreter{ledger, lines}.run();
}

}  // namespace sandglass
