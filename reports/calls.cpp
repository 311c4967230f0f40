#include "reports/calls.hpp"

#include <fmt/chrono.h>

#include "model/basics/names.hpp"
#include "reports/wording.hpp"

namespace sandglass {
namespace {

std::string describe_call(const Trace& trace, const event::Call& call) {
  return fmt::format("{} {} {} -> {} {} {}", name_of(call.service), trace.text(call.operation),
                     trace.text(call.subject), name_of(call.status), call.reply, trace.text(call.lease));
}

std::string describe_stop(const Trace& trace, const Event& event) {
  Names path;
  for (const StackFrame& frame : trace.stack(event.stack)) path.push_back(frame.function);
  return "stop sent via " + join(path, " ");
}

std::string describe(const Trace& trace, const Event& event) {
  if (const auto* call = event.as<event::Call>()) return describe_call(trace, *call);
  if (event.as<event::StopSent>() != nullptr) return describe_stop(trace, event);
  if (const auto* opened = event.as<event::ClientOpened>()) {
    return fmt::format("client {} opened to {}", opened->client.value(),
                       static_cast<int32_t>(opened->address));
  }
  if (const auto* closed = event.as<event::ClientClosed>())
    return fmt::format("client {} closed", closed->client.value());
  const auto* ended = event.as<event::MethodEnded>();
  if (ended != nullptr && ended->method == Method::Acquire) {
    return fmt::format("acquire -> {}", ended->ok ? "ok" : trace.text(ended->error_type));
  }
  return {};
}

}  // namespace

std::string format_calls(const Trace& trace) {
  // Apart, since a caller may learn its outcome just before or after another's call of the same instant.
  std::string calls;
  std::string outcomes;
  for (const Event& event : trace.events) {
    const std::string what = describe(trace, event);
    if (what.empty()) continue;
    std::string& text = event.as<event::MethodEnded>() == nullptr ? calls : outcomes;
    text += printable(trim(fmt::format("{:.6f} {} {}", to_seconds(event.at.time_since_epoch()),
                                       trace.name(event.gateway), what)));
    text += '\n';
  }
  return calls + outcomes;
}

std::string format_log(const Trace& trace) {
  std::string text;
  for (const Event& event : trace.events) {
    const auto* line = event.as<event::Logged>();
    if (line == nullptr) continue;
    const std::time_t stamp = (first_instant + event.at.time_since_epoch()) / 1s;
    text +=
        printable(fmt::format("{}  | {:%Y-%m-%d %H:%M:%S} - provider - {} - {}", trace.name(event.gateway),
                              fmt::gmtime(stamp), trace.text(line->level), trace.text(line->message)));
    text += '\n';
  }
  return text;
}

}  // namespace sandglass
