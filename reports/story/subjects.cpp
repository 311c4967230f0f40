#include "reports/story/subjects.hpp"

namespace sandglass {
namespace {

ThreadId thread_named_by(const Ledger& ledger, std::string_view key_or_name) {
  if (key_or_name.empty()) return {};
  for (const IncarnationRecord& incarnation : ledger.incarnations) {
    if (lease_is_for(key_or_name, ledger.trace.text(incarnation.name))) return incarnation.thread;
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
        if constexpr (requires { what.key; }) return thread_named_by(ledger, trace.text(what.key));
        if constexpr (requires { what.subject; }) return thread_named_by(ledger, trace.text(what.subject));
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
  for (const Event& event : ledger.trace.events) {
    if (const auto* change = event.as<event::LeaseChanged>()) keys.insert(ledger.trace.text(change->key));
  }
  const auto is_lease = [&](std::string_view key) { return static_cast<bool>(thread_named_by(ledger, key)); };
  if (std::erase_if(keys, is_lease) == 0) keys.clear();
  return keys;
}

}  // namespace sandglass
