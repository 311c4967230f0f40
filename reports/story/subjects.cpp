#include "reports/story/subjects.hpp"

namespace sandglass {
namespace {

ThreadId thread_named_by(const Ledger& ledger, std::string_view sandbox) {
  if (sandbox.empty()) return {};
  for (const IncarnationRecord& incarnation : ledger.incarnations) {
    if (names_sandbox(sandbox, ledger.trace.text(incarnation.name))) return incarnation.thread;
  }
  return {};
}

/// A log line is about the sandbox whose id it mentions.
ThreadId thread_mentioned_in(const Ledger& ledger, std::string_view message) {
  for (const IncarnationRecord& incarnation : ledger.incarnations) {
    const std::string_view name = ledger.trace.text(incarnation.name);
    const std::string_view id = name.substr(name.rfind('-') + 1);
    if (id.size() >= 8 && message.find(id) != std::string_view::npos) return incarnation.thread;
  }
  return {};
}

ThreadId subject_of(const Ledger& ledger, const Event& event) {
  const Trace& trace = ledger.trace;
  ThreadId thread = std::visit(
      [&](const auto& what) -> ThreadId {
        if constexpr (requires { what.incarnation; }) return ledger[what.incarnation].thread;
        if constexpr (requires { what.sandbox; }) return thread_named_by(ledger, trace.text(what.sandbox));
        if constexpr (requires { what.message; })
          return thread_mentioned_in(ledger, trace.text(what.message));
        return {};
      },
      event.what);
  if (const auto* gave_up = event.as<event::GaveUp>()) thread = gave_up->thread;
  return thread || !event.caller ? thread : ledger[event.caller].thread;
}

}  // namespace

std::vector<ThreadId> subjects_of(const Ledger& ledger) {
  std::vector<ThreadId> subjects;
  subjects.reserve(ledger.trace.events.size());
  for (const Event& event : ledger.trace.events) subjects.push_back(subject_of(ledger, event));
  return subjects;
}

std::set<std::string_view> keys_besides_leases(const Ledger& ledger) {
  std::set<std::string_view> keys;
  bool any_names_a_sandbox = false;
  for (const Event& event : ledger.trace.events) {
    const auto* change = event.as<event::LeaseChanged>();
    if (change == nullptr) continue;
    if (thread_named_by(ledger, ledger.trace.text(change->sandbox))) {
      any_names_a_sandbox = true;
    } else {
      keys.insert(ledger.trace.text(change->key));
    }
  }
  return any_names_a_sandbox ? keys : std::set<std::string_view>{};
}

}  // namespace sandglass
