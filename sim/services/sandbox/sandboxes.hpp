#pragma once

#include "sim/services/fleet/fleet.hpp"

namespace sandglass {

class ServiceCall;

/// The API inside each sandbox. A request goes to whatever lives at its address when it arrives,
/// and fails at the moment that sandbox ends. One to a negative address is meant for the positive one, but
/// has no route there.
class Sandboxes final : public Fake, public SandboxApi {
 public:
  Sandboxes(RunContext& run, Fleet& fleet) : run_(run), fleet_(fleet) {}

  ClientId open_client(Address address) override;
  void close_client(ClientId client) override;
  Status request(Request request, Address address, Duration timeout) override;
  Status run_in_shell(Address address, bool shared_session, Duration timeout) override;
  enum class Session : uint8_t { Shared, Own, Unknown };
  /// A limit that the provider has not chosen is no excuse for a command that outlasts it.
  Status run_in_session(Address address, Session session, Duration timeout, bool is_servers_limit);
  /// As `request`, for what an adapter supplies. That may send anything as a poll, so polls meet faults too.
  Status relay(Request request, Address address, Duration timeout);
  /// As `request`, but through the backend, so the sandbox's own server need not be ready.
  Status execute(Request request, Address address, Duration timeout);
  /// A request that is sure to find nothing, whatever comes to live at the address meanwhile.
  Status miss(Request request, Address address, Duration timeout);
  bool was_cut_short() const override { return was_cut_short_; }
  /// The sandbox whose server is up at that address, if any.
  const Incarnation* listener_at(Address address) const;
  void wait_for_end(IncarnationId sandbox) { fleet_.wait_for_end(fleet_[sandbox], forever); }
  /// Notes a command that succeeds only because sandglass does not know what it does.
  void note_assumed(std::string_view program) { run_.trace.assumed_commands.emplace_back(program); }

  const Fleet& fleet() const { return fleet_; }

  // A sandbox's files are the guest's to keep.
  /// By the running task's last request.
  const Incarnation& last_reached() const;
  /// Whom the running task works for.
  const Tenant& tenant() const;
  /// A set-up command goes on for that long, unless its sandbox ends.
  Status keep_running(IncarnationId sandbox, Duration time);
  void note_seen(IncarnationId sandbox, CallerId writer, std::string_view path, bool is_mounted);
  void note_mount(IncarnationId sandbox, std::string_view folder);

  Answer<Stream> open_download(Address address, Duration timeout) override;
  Answer<ByteRun> read_chunk(Stream& stream) override;

  bool holds_resources() override { return opened_ != closed_; }

 private:
  enum class Reach : uint8_t { IfReady, Relayed, IfAlive, Never };

  /// Sends a request; `serve` runs if it reaches a sandbox.
  template <class Serve>
  Status send(Request request, Address address, Duration timeout, Reach reach, Serve serve);
  Status perform(Request request, Address address, Duration timeout, Reach reach);
  /// What the sandbox's own server does wrong with this request, if anything.
  Status server_fault(const Incarnation& sandbox);
  Status run_command(Incarnation& sandbox, const ServiceCall& call, bool is_servers_limit = false);
  Status gone_or(Status status) const;
  const PlannedRequest& planned_request() const;

  RunContext& run_;
  Fleet& fleet_;
  size_t opened_ = 0;
  size_t closed_ = 0;
  bool was_cut_short_ = false;
};

}  // namespace sandglass
