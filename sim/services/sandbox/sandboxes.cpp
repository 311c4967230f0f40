#include "sim/services/sandbox/sandboxes.hpp"

#include "model/basics/errors.hpp"
#include "sim/services/service_call.hpp"

namespace sandglass {
namespace {

constexpr Duration chunk_time = 20ms;

}  // namespace

template <class Serve>
Status Sandboxes::send(Request request, Address address, Duration timeout, Reach reach, Serve serve) {
  Recorder& recorder = run_.recorder;
  if (address < Address::None) {
    address = Address{-static_cast<int32_t>(address)};
    reach = Reach::Never;
  }
  if (request != Request::Probe) recorder.record(event::RequestSent{request, address});
  ServiceCall call{run_, Service::Sandbox, name_of(request), {}, timeout};
  Incarnation* sandbox = reach == Reach::Never ? nullptr : fleet_.at(address);
  Status status = sandbox == nullptr ? gone_or(Status::Refused) : Status::Refused;
  const bool is_asleep = sandbox != nullptr && run_.kernel.now() < sandbox->asleep_until;
  if (is_asleep) status = sandbox->wake ? sandbox->wake(call.time_left()) : Status::Gone;
  if (is_asleep && status != Status::Ok) sandbox = nullptr;
  if (sandbox != nullptr && (reach == Reach::IfAlive || sandbox->listens_at(run_.kernel.now()))) {
    if (!sandbox->thread && request != Request::Probe && run_.current_thread())
      sandbox->last_user = run_.current_thread();
    // Stacks are costly, and only a request that crosses threads can need one.
    const bool crosses = sandbox->thread != run_.current_thread();
    recorder.record(event::RequestLanded{request, sandbox->id}, crosses ? WithStack::Yes : WithStack::No);
    run_.kernel.context().reached = sandbox->id;
    status = fleet_.wait_while_paused(*sandbox, call.time_left());
    const bool meets_faults =
        reach == Reach::Relayed || (reach == Reach::IfReady && request != Request::Probe);
    if (status == Status::Ok && meets_faults) status = server_fault(*sandbox);
    if (status == Status::Ok) status = serve(*sandbox, call);
    if (status == Status::Gone) status = gone_or(Status::Broken);
  }
  if (status == Status::Gone)
    run_.assume("the closed service reports a sandbox that has ended as its SDK expects");
  const bool was_cut_short = sandbox != nullptr && (status == Status::Gone || status == Status::TimedOut);
  status = call.as_seen(status);
  recorder.call(Service::Sandbox, name_of(request), {}, status, static_cast<int64_t>(address));
  status = call.finish(status, request != Request::Probe);
  was_cut_short_ = was_cut_short;
  return status;
}

const Incarnation& Sandboxes::last_reached() const {
  return fleet_[run_.kernel.context().reached];
}

const Tenant& Sandboxes::tenant() const {
  return run_.trace.threads[planned_request().thread.index()];
}

Status Sandboxes::keep_running(IncarnationId sandbox, Duration time) {
  const Status status = fleet_.serve_for(fleet_[sandbox], time) ? gone_or(Status::Broken) : Status::Ok;
  if (status != Status::Ok) run_.recorder.record(event::CallFailed{Service::Sandbox, status}, WithStack::Yes);
  run_.note_wait();
  return status;
}

void Sandboxes::note_seen(IncarnationId sandbox, CallerId writer, std::string_view path, bool is_mounted) {
  run_.recorder.record_aside(event::SawFile{sandbox, writer, run_.recorder.text(path), is_mounted});
}

void Sandboxes::note_mount(IncarnationId sandbox, std::string_view folder) {
  run_.recorder.record_aside(event::UsedMount{sandbox, run_.recorder.text(folder)});
}

ClientId Sandboxes::open_client(Address address) {
  const ClientId client{opened_++};
  run_.recorder.record(event::ClientOpened{client, address});
  return client;
}

void Sandboxes::close_client(ClientId client) {
  ++closed_;
  run_.recorder.record(event::ClientClosed{client});
}

Status Sandboxes::request(Request request, Address address, Duration timeout) {
  return perform(request, address, timeout, Reach::IfReady);
}

Status Sandboxes::run_in_shell(Address address, bool shared_session, Duration timeout) {
  return run_in_session(address, shared_session ? Session::Shared : Session::Own, timeout, false);
}

Status Sandboxes::run_in_session(Address address, Session session, Duration timeout, bool is_servers_limit) {
  const auto serve = [&](Incarnation& sandbox, const ServiceCall& call) {
    if (session == Session::Unknown ||
        run_.armed.strike(Action::SessionLost, run_.name(sandbox.last_user)) != nullptr)
      return Status::NotFound;
    if (session == Session::Shared) {
      // A command goes on even if its sender dies, so this is a time and not a flag.
      if (run_.kernel.now() < sandbox.shell_free_at) return Status::CommandFailed;
      sandbox.shell_free_at = run_.kernel.now() + planned_request().command_time;
    }
    return run_command(sandbox, call, is_servers_limit);
  };
  return send(Request::Command, address, timeout, Reach::IfReady, serve);
}

Status Sandboxes::server_fault(const Incarnation& sandbox) {
  const std::string_view user = run_.name(sandbox.last_user);
  if (run_.armed.strike(Action::SandboxErrors, user) != nullptr) return Status::ServerError;
  return run_.armed.strike(Action::ConnectionDrops, user) != nullptr ? Status::Broken : Status::Ok;
}

Status Sandboxes::relay(Request request, Address address, Duration timeout) {
  return perform(request, address, timeout, Reach::Relayed);
}

Status Sandboxes::execute(Request request, Address address, Duration timeout) {
  return perform(request, address, timeout, Reach::IfAlive);
}

Status Sandboxes::miss(Request request, Address address, Duration timeout) {
  return perform(request, address, timeout, Reach::Never);
}

const Incarnation* Sandboxes::listener_at(Address address) const {
  const Incarnation* sandbox = fleet_.at(address);
  return sandbox != nullptr && sandbox->listens_at(run_.kernel.now()) ? sandbox : nullptr;
}

Status Sandboxes::perform(Request request, Address address, Duration timeout, Reach reach) {
  return send(request, address, timeout, reach, [&](Incarnation& sandbox, const ServiceCall& call) {
    if (request == Request::Command) return run_command(sandbox, call);
    if (request != Request::Setup) return Status::Ok;
    const std::string_view user = run_.name(sandbox.last_user);
    if (run_.armed.strike(Action::MkdirFails, user) != nullptr) return Status::CommandFailed;
    if (run_.armed.strike(Action::SetUpHangs, user) == nullptr) return Status::Ok;
    return fleet_.serve_for(sandbox, call.time_left()) ? gone_or(Status::Broken) : Status::TimedOut;
  });
}

Answer<SandboxApi::Stream> Sandboxes::open_download(Address address, Duration timeout) {
  Stream stream;
  const Status status =
      send(Request::Read, address, timeout, Reach::IfReady,
           [&](Incarnation& sandbox, const ServiceCall& /*service_call*/) {
             stream = {sandbox.id, planned_request().file_size};
             run_.recorder.record(event::FileServed{stream.size, Content::file(stream.size).digest()});
             return Status::Ok;
           });
  return {status, stream};
}

Answer<ByteRun> Sandboxes::read_chunk(Stream& stream) {
  Incarnation& source = fleet_[stream.source];
  const int64_t index = stream.next_chunk++;
  const ByteRun chunk = Content::chunk(stream.size, index);
  if (chunk.count == 0) return {};
  Status status = Status::Ok;
  if (fleet_.serve_for(source, chunk_time)) {
    status = gone_or(Status::Broken);
  } else if (index == stream.size / Content::chunk_size / 2 &&
             run_.armed.strike(Action::StreamBreaks, run_.name(source.thread)) != nullptr) {
    status = Status::Broken;
  }
  run_.recorder.call(Service::Sandbox, "chunk", {}, status, index);
  if (status != Status::Ok) run_.recorder.record(event::CallFailed{Service::Sandbox, status}, WithStack::Yes);
  return {status, chunk};
}

Status Sandboxes::run_command(Incarnation& sandbox, const ServiceCall& call, bool is_servers_limit) {
  const Duration work = planned_request().command_time;
  run_.recorder.beat({.kind = Beat::Kind::RunsCommand, .span = work});
  const Duration timeout_left = call.time_left();
  // Its answer needs a moment too.
  if (work + 100ms > timeout_left && !is_servers_limit) run_.recorder.record_aside(event::Outlasted{});
  if (fleet_.serve_for(sandbox, std::min(work, timeout_left))) return gone_or(Status::Broken);
  return work <= timeout_left ? fleet_.wait_while_paused(sandbox, call.time_left()) : Status::TimedOut;
}

// Over a plain connection the caller sees only `status`.
Status Sandboxes::gone_or(Status status) const {
  return info(run_.scenario.backend).has(BackendTrait::ReportsGone) ? Status::Gone : status;
}

const PlannedRequest& Sandboxes::planned_request() const {
  const CallerId caller = run_.kernel.context().caller;
  if (!caller) throw RunFailure("not modelled: a tool call or download from a thread that serves no caller");
  return run_.planned_requests[caller.index()];
}

}  // namespace sandglass
