#include "sim/world/sandboxes.hpp"

#include "model/errors.hpp"
#include "sim/world/trip.hpp"

namespace sandglass {
namespace {

constexpr Duration chunk_time = 20ms;

}  // namespace

template <class Serve>
Status Sandboxes::send(Request request, Address address, Duration timeout, Serve serve) {
  Recorder& recorder = stage_.recorder;
  if (request != Request::Probe) recorder.record(event::RequestSent{request, address});
  Trip trip{stage_, Service::Sandbox, name_of(request), {}, timeout};
  Incarnation* sandbox = fleet_.at(address);
  Status status = sandbox == nullptr ? unless_told_gone(Status::Refused) : Status::Refused;
  if (sandbox != nullptr && sandbox->ready_at <= stage_.kernel.now()) {
    // Stacks are costly, and only a request that crosses threads can need one.
    const bool crosses = sandbox->thread != stage_.current_thread();
    recorder.record(event::RequestLanded{request, sandbox->id}, crosses ? WithStack::Yes : WithStack::No);
    status = serve(*sandbox, trip);
  }
  status = trip.as_seen(status);
  recorder.call(Service::Sandbox, name_of(request), {}, status, static_cast<int64_t>(address));
  return trip.finish(status, request != Request::Probe);
}

ClientId Sandboxes::open_client(Address address) {
  const ClientId client{opened_++};
  stage_.recorder.record(event::ClientOpened{client, address});
  return client;
}

void Sandboxes::close_client(ClientId client) {
  ++closed_;
  stage_.recorder.record(event::ClientClosed{client});
}

Status Sandboxes::request(Request request, Address address, Duration timeout) {
  return send(request, address, timeout, [&](Incarnation& sandbox, const Trip& trip) {
    if (request == Request::Command) return run_command(sandbox, trip);
    const bool fails = request == Request::Setup &&
                       stage_.hazards.strike(Action::MkdirFails, stage_.name(sandbox.thread)) != nullptr;
    return fails ? Status::CommandFailed : Status::Ok;
  });
}

Answer<SandboxApi::Stream> Sandboxes::open_download(Address address, Duration timeout) {
  Stream stream;
  const Status status =
      send(Request::Read, address, timeout, [&](Incarnation& sandbox, const Trip& /*trip*/) {
        stream = {sandbox.id, intent().file_size};
        stage_.recorder.record(event::FileServed{stream.size, Content::file(stream.size).digest()});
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
  if (fleet_.wait_for_end(source, chunk_time)) {
    status = unless_told_gone(Status::Broken);
  } else if (index == stream.size / Content::chunk_size / 2 &&
             stage_.hazards.strike(Action::StreamBreaks, stage_.name(source.thread)) != nullptr) {
    status = Status::Broken;
  }
  stage_.recorder.call(Service::Sandbox, "chunk", {}, status, index);
  if (status != Status::Ok)
    stage_.recorder.record(event::CallFailed{Service::Sandbox, status}, WithStack::Yes);
  return {status, chunk};
}

Status Sandboxes::run_command(Incarnation& sandbox, const Trip& trip) {
  const Duration work = intent().command_time;
  const Duration patience = trip.time_left();
  if (fleet_.wait_for_end(sandbox, std::min(work, patience))) return unless_told_gone(Status::Broken);
  return work <= patience ? Status::Ok : Status::TimedOut;
}

// A cloud or a VM runtime stands between caller and sandbox, and says that it is gone.
// Over a plain connection the caller sees only `status`.
Status Sandboxes::unless_told_gone(Status status) const {
  const Backend backend = stage_.scenario.backend;
  return backend == Backend::Cloud || backend == Backend::Microvm ? Status::Gone : status;
}

const Intent& Sandboxes::intent() const {
  const CallerId caller = stage_.kernel.context().caller;
  if (!caller) throw RunFailure("not modelled: a tool call or download from a thread that serves no caller");
  return stage_.intents[caller.index()];
}

}  // namespace sandglass
