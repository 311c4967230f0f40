#include "reports/story/narrator.hpp"
#include "model/catalog/fault.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace sandglass {
namespace {

using Place = Line::Place;

Line call_line(Place target, std::string text, Weight weight) {
  return {std::move(text), weight, "call", Place::Gateway, target};
}

std::string_view first_line(std::string_view text) {
  constexpr size_t longest = 110;
  return text.substr(0, std::min(text.find('\n'), longest));
}

std::string_view in_words(Status status) {
  switch (status) {
    case Status::NotFound: return "not found";
    case Status::Gone: return "it is gone";
    case Status::TimedOut: return "timed out";
    case Status::Broken: return "the connection broke";
    default: return name_of(status);
  }
}

}  // namespace

std::optional<Line> Narrator::tell(EventId id) {
  id_ = id;
  event_ = &trace_[id];
  return std::visit([this](const auto& what) { return words(what); }, event_->what);
}

Line Narrator::tell_plainly(EventId id) {
  id_ = id;
  event_ = &trace_[id];
  const std::string whom = event_->caller ? caller() : "no caller";
  if (event_->as<event::Got>() != nullptr)
    return {"gives " + whom + " the handle that it has", Weight::Major};
  if (event_->as<event::Consulted>() != nullptr)
    return call_line(Place::Backend, "asks after the sandbox, for " + whom, Weight::Major);
  if (event_->as<event::MethodBegan>() != nullptr) return {"calls its provider, for " + whom, Weight::Major};
  return {"goes on with its work for " + whom, Weight::Major};
}

std::optional<std::string> Narrator::belief(GatewayId gateway, ThreadId about) const {
  const auto seen = last_seen_.find({gateway.value(), about.value()});
  if (seen == last_seen_.end()) return std::nullopt;
  return fmt::format("believes {}'s lease is {} (last seen at {})", trace_.name(about),
                     whose(seen->second.lease, gateway), format_clock(seen->second.at));
}

std::optional<Line> Narrator::words(const event::GatewayChanged& change) {
  if (change.state == GatewayState::Exited) return Line{"exits", Weight::Minor};
  if (change.state != GatewayState::Starting) return std::nullopt;
  std::erase_if(last_seen_, [&](const auto& seen) { return seen.first.first == event_->gateway.value(); });
  return Line{"starts", event_->at == Time{} ? Weight::Detail : Weight::Context};
}

std::optional<Line> Narrator::words(const event::CallerBegan& began) {
  if (began.kind == CallerKind::Operation)
    return Line{fmt::format("begins {} {}", caller(), ledger_.scenario.steps[began.step.index()].name),
                Weight::Major};
  return Line{fmt::format("begins {}", caller()), Weight::Minor};
}

std::optional<Line> Narrator::words(const event::CallerEnded& ended) {
  if (!ended.cancelled) return std::nullopt;
  return Line{fmt::format("ends {} early, with no release", caller()), Weight::Major};
}

std::optional<Line> Narrator::words(const event::MethodBegan& began) {
  if (began.method != Method::Release) return std::nullopt;
  if (!ledger_.scenario.provider->has(Trait::Handles)) return std::nullopt;
  return Line{fmt::format("ends {}, and releases the sandbox", caller()), caller_weight()};
}

std::optional<Line> Narrator::words(const event::MethodEnded& ended) {
  if (trace_.text(ended.error_type) == "CancelledError")
    return Line{fmt::format("has {} cancelled in the middle of a call", caller()), Weight::Major};
  if (ended.error_type) {
    return Line{fmt::format("fails {} with {}: {}", caller(), trace_.text(ended.error_type),
                            first_line(trace_.text(ended.text))),
                caller_weight()};
  }
  if (ended.method != Method::Acquire) return std::nullopt;
  const auto hold = std::ranges::find(ledger_.holds, id_, &Hold::began);
  const std::string what = hold == ledger_.holds.end() ? "a sandbox id" : ledger_.describe(hold->incarnation);
  return Line{fmt::format("hands {} to {}", what, caller()), caller_weight()};
}

std::optional<Line> Narrator::words(const event::Got& got) {
  if (got.ok) return std::nullopt;
  return Line{fmt::format("has no handle on a sandbox for {}", caller()), Weight::Context};
}

std::optional<Line> Narrator::words(const event::Exposed& exposed) {
  const bool is_new = trace_[ledger_[exposed.incarnation].created].at == event_->at;
  const std::string sandbox = ledger_.describe(exposed.incarnation) + address(exposed.address);
  const bool is_restarted = trace_[ledger_[exposed.incarnation].created].as<event::Created>()->is_restarted;
  if (!event_->gateway && !is_restarted && has_cluster(ledger_.scenario))
    return Line{"creates " + sandbox, Weight::Major, "note", Place::Backend};
  if (!event_->gateway) return Line{"restarts it as " + sandbox, Weight::Major, "note", Place::Backend};
  if (is_restarted) return call_line(Place::Backend, "starts it again, as " + sandbox, Weight::Major);
  return call_line(Place::Backend, (is_new ? "creates " : "is given the terminating ") + sandbox,
                   Weight::Major);
}

std::optional<Line> Narrator::words(const event::StopSent& sent) {
  const std::string occasion = event_->caller ? ", while it serves " + caller() : "";
  return call_line(Place::Backend,
                   fmt::format("sends a {} for {}{}", sent.restarts ? "restart" : "stop",
                               ledger_.describe(sent.incarnation), occasion),
                   Weight::Major);
}

std::optional<Line> Narrator::words(const event::StopMissed& /*missed*/) {
  return call_line(Place::Backend, "sends a stop that finds nothing", Weight::Major);
}

std::optional<Line> Narrator::words(const event::StopFailed& failed) {
  return call_line(
      Place::Backend,
      fmt::format("fails to {} {}", failed.is_pause ? "pause" : "stop", ledger_.describe(failed.incarnation)),
      Weight::Major);
}

std::optional<Line> Narrator::words(const event::Paused& paused) {
  if (paused.has_expired) {
    return Line{fmt::format("pauses {}: its lifetime is over", ledger_.describe(paused.incarnation)),
                Weight::Major, "note", Place::Backend};
  }
  const std::string occasion = event_->caller ? ", while it serves " + caller() : "";
  return call_line(Place::Backend, "pauses " + ledger_.describe(paused.incarnation) + occasion,
                   Weight::Major);
}

std::optional<Line> Narrator::words(const event::Resumed& resumed) {
  return call_line(Place::Backend, "resumes " + ledger_.describe(resumed.incarnation), Weight::Major);
}

std::optional<Line> Narrator::words(const event::RequestLanded& landed) {
  const ThreadId owner = ledger_[landed.incarnation].thread;
  if (!event_->caller || !owner || owner == ledger_[event_->caller].thread) return std::nullopt;
  return call_line(Place::Backend,
                   fmt::format("reaches {} with a {} for {}", ledger_.describe(landed.incarnation),
                               name_of(landed.request), caller()),
                   Weight::Context);
}

std::optional<Line> Narrator::words(const event::Ended& ended) {
  const std::string sandbox = ledger_.describe(ended.incarnation);
  if (ended.cause == EndCause::Stopped)
    return Line{"stops " + sandbox, Weight::Context, "note", Place::Backend};
  if (ended.cause == EndCause::Exited)
    return Line{"sees " + sandbox + " exit", Weight::Context, "note", Place::Backend};
  // A fault has said it already.
  if (trace_.events[id_.index() - 1].as<event::FaultStruck>() != nullptr) return std::nullopt;
  const std::string_view why =
      ended.cause == EndCause::Died ? "it has failed its probes" : "its lifetime is over";
  return Line{fmt::format("ends {}: {}", sandbox, why), Weight::Major, "note", Place::Backend};
}

std::optional<Line> Narrator::words(const event::Accessory& accessory) {
  const std::string_view what = trace_.text(accessory.what);
  if (accessories_.insert(what).second)
    return call_line(Place::Backend, fmt::format("creates {}", what.substr(0, what.find('#'))),
                     Weight::Minor);
  if (!accessory.is_left_over) return std::nullopt;
  return Line{
      fmt::format("has no {} for {}", info(ledger_.scenario.backend).unit, what.substr(0, what.find('#'))),
      Weight::Minor, "note", Place::Backend};
}

std::optional<Line> Narrator::words(const event::LeaseChanged& change) {
  if (const std::string_view key = trace_.text(change.key); other_keys_.contains(key)) {
    if (change.cause == LeaseCause::Expired)
      return Line{fmt::format("has let {} expire", key), Weight::Minor, "note", Place::Store};
    if (change.cause == LeaseCause::Deleted)
      return call_line(Place::Store, fmt::format("deletes {}", key), Weight::Minor);
    if (change.cause == LeaseCause::Lost) return std::nullopt;
    return call_line(Place::Store, fmt::format("writes {}", key), Weight::Minor);
  }
  const int32_t subject = subjects_[id_.index()].value();
  const Lease old = std::exchange(leases_[subject], {});
  const bool was_lost = std::exchange(lease_was_lost_[subject], change.cause == LeaseCause::Lost);
  const std::string lease = thread() + "'s lease";
  switch (change.cause) {
    case LeaseCause::Deleted: return call_line(Place::Store, "gives up " + lease, Weight::Minor);
    case LeaseCause::Expired:
      return Line{fmt::format("has let {} expire", lease), Weight::Major, "note", Place::Store};
    case LeaseCause::Lost:
      return Line{fmt::format("forgets that {} was {}", lease, whose(old, {})), Weight::Context, "note",
                  Place::Store};
    case LeaseCause::Written: break;
  }
  const Lease& now = leases_[subject] = {event_->gateway, change.state == LeaseState::Marked};
  if (now.teardown)
    return call_line(Place::Store, fmt::format("marks {} for teardown", lease), Weight::Major);
  if (old.owner && old.owner != now.owner) {
    return call_line(Place::Store, fmt::format("takes {} over from {}", lease, trace_.name(old.owner)),
                     Weight::Major);
  }
  if (was_lost || !event_->caller) {
    return call_line(Place::Store, fmt::format("finds {} vacant, and takes it", lease), Weight::Major);
  }
  return call_line(Place::Store, "takes " + lease, Weight::Context);
}

std::optional<Line> Narrator::words(const event::FaultStruck& fault) {
  const Scenario& scenario = ledger_.scenario;
  FaultText told = fault_of(fault.action).tell(scenario.steps[fault.step.index()], info(scenario.backend));
  const Place lane = told.lane == FaultText::Lane::Gateway ? Place::Gateway
                     : told.lane == FaultText::Lane::Store ? Place::Store
                                                           : Place::Backend;
  return Line{std::move(told.text), Weight::Essential, "fault", lane};
}

std::optional<Line> Narrator::words(const event::Waiting& waiting) {
  return Line{fmt::format("has waited for {} in {} since {}", trace_.text(waiting.what), function(),
                          format_clock(waiting.since)),
              Weight::Major};
}

std::optional<Line> Narrator::words(const event::PhaseBegan& began) {
  if (began.phase != Phase::FaultsOver) return std::nullopt;
  return Line{"sees no more steps or faults from here", Weight::Context, "note", Place::Backend};
}

std::optional<Line> Narrator::words(const event::Call& call) {
  if (call.service == Service::Redis) return redis_call(call);
  const std::string_view operation = trace_.text(call.operation);
  if (call.service == Service::Database) {
    const std::string_view verb = call.status == Status::Ok ? "runs" : "fails to run";
    const bool is_set_up = call.status == Status::Ok && (operation == "pragma" || operation == "create");
    return Line{fmt::format("{} `{}`", verb, trace_.text(call.subject)),
                is_set_up ? Weight::Detail : Weight::Context};
  }
  if (call.service == Service::FileLock) return Line{fmt::format("{}s {}'s lock file", operation, thread())};
  const bool ok = call.status == Status::Ok;
  if (operation == "bind" || (ok && operation == "chunk")) return std::nullopt;
  const bool matters = call.status >= Status::CommandFailed && operation != name_of(Request::Probe);
  const Weight weight = matters ? Weight::Context : Weight::Detail;
  if (call.service == Service::Sandbox) {
    const std::string where = operation == "chunk" ? "" : address(Address{static_cast<int32_t>(call.reply)});
    return call_line(Place::Backend,
                     fmt::format("{} for {}{}: {}", operation, thread(), where, in_words(call.status)),
                     weight);
  }
  const std::string about = subjects_[id_.index()] ? " " + thread() : "";
  if (ok && operation == "ps") return call_line(Place::Backend, "lists the containers", weight);
  if (ok && operation == "inspect" && !about.empty())
    return call_line(Place::Backend, fmt::format("inspects {}'s container, and finds one", thread()), weight);
  return call_line(Place::Backend, fmt::format("calls {}{}: {}", operation, about, in_words(call.status)),
                   weight);
}

std::optional<Line> Narrator::redis_call(const event::Call& call) {
  const ThreadId subject = subjects_[id_.index()];
  if (call.status != Status::Ok) {
    return call_line(Place::Store, fmt::format("gets no answer to {} for {}", function(), thread()),
                     Weight::Context);
  }
  if (!call.subject || call.reply == event::Call::error_reply) return std::nullopt;
  if (other_keys_.contains(trace_.text(call.subject))) return std::nullopt;
  const Lease lease = leases_[subject.value()];
  const auto [seen, is_first] = last_seen_.try_emplace({event_->gateway.value(), subject.value()});
  const bool was_own = !is_first && seen->second.lease.owner == event_->gateway;
  seen->second = {lease, event_->at};
  const auto* change = trace_.events[id_.index() - 1].as<event::LeaseChanged>();
  if (change != nullptr && change->cause != LeaseCause::Expired) return std::nullopt;
  const bool is_news = was_own && lease.owner && lease.owner != event_->gateway;
  return call_line(
      Place::Store,
      fmt::format("reads that {}'s lease is {} ({})", thread(), whose(lease, event_->gateway), function()),
      is_news ? Weight::Context : Weight::Detail);
}

std::optional<Line> Narrator::words(const event::Logged& logged) {
  // What a background thread says about a sandbox is often the only sign of what its gateway believes.
  const bool telling = !event_->caller && subjects_[id_.index()];
  return Line{fmt::format("{} {}", trace_.text(logged.level), trace_.text(logged.message)),
              telling ? Weight::Minor : Weight::Detail, "log"};
}

std::string Narrator::caller() const {
  const CallerRecord& record = ledger_[event_->caller];
  return fmt::format("{}'s {}", trace_.name(record.thread), name_of(record.kind));
}

// Follow-ups come in series that say the same.
Weight Narrator::caller_weight() const {
  return ledger_[event_->caller].kind == CallerKind::FollowUp ? Weight::Context : Weight::Major;
}

std::string Narrator::whose(const Lease& lease, GatewayId viewer) const {
  if (!lease.owner) return "vacant";
  const std::string owner = lease.owner == viewer ? "its own" : fmt::format("{}'s", trace_.name(lease.owner));
  return lease.teardown ? owner + ", to tear down" : owner;
}

std::string Narrator::address(Address where) const {
  return info(ledger_.scenario.backend).has(BackendTrait::Ports) && static_cast<int32_t>(where) <= UINT16_MAX
             ? fmt::format(" on port {}", static_cast<int32_t>(where))
             : "";
}

std::string Narrator::function() const {
  const auto stack = trace_.stack(event_->stack);
  return stack.empty() ? "a call" : std::string{stack.back().function};
}

}  // namespace sandglass
