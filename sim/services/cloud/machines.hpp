#pragma once

#include <set>

#include <deque>

#include "sim/services/fleet/fleet.hpp"

namespace sandglass {

class ServiceCall;

/// The one fake behind the Tenki, E2B, UCloud and BoxLite SDKs, and the host's own directories.
///
/// A cloud checks the key on each control call, ends a machine when its lifetime runs out, allows any
/// names, and terminates at once. A micro-VM runtime has no keys or lifetimes, needs unique names, and
/// takes a while to stop a box. An address is never used twice.
///
/// To the faults, a pause is a stop and a resume is a start.
class Machines final : public Fake, public MachineApi {
 public:
  Machines(RunContext& run, Fleet& fleet) : run_(run), fleet_(fleet) {}

  Status identify(const Credentials& credentials, Duration timeout) override;
  Answer<Address> create(const Credentials& credentials, const MachineSpec& spec, Duration timeout) override;
  Status wait_until_ready(Address machine, Duration timeout) override;
  Status set_lifetime(Address machine, Duration lifetime, Duration timeout) override;
  Status extend_lifetime(Address machine, Duration lifetime, Duration timeout) override;
  Status terminate(Address machine, Duration timeout) override;
  Answer<SandboxRecords> list(Duration timeout) override;
  Address directory(std::string_view name) override;

  /// It is out of service at once, and the answer comes when it has been saved. `NameTaken` stands for a
  /// conflict: it is paused already, or is being killed.
  Status pause(Address machine, Duration timeout);
  struct Facts {
    SandboxRecord record;
    Time started;
    Time ends;
  };
  Answer<Facts> describe(Address machine, Duration timeout);
  bool is_asleep(Address machine) const;
  /// Its lifetime is over.
  void expire(Incarnation& machine);

  void gateway_ended(GatewayId gateway) override;
  Duration longest_life() const { return run_.deployment.longest_life; }

 private:
  struct Lifetime {
    Time ends;
    TaskId reaper;
    Duration first{};  ///< as it was made with
    AtExpiry at_expiry = AtExpiry::Stop;
    Time started{};  ///< when it was made, or last resumed
    Time saved{};    ///< when its last pause is complete
  };

  bool is_cloud() const { return run_.scenario.backend == Backend::Cloud; }
  Status authenticate(const Credentials& credentials);
  bool key_revoked();
  Incarnation& start(std::string_view name);
  Lifetime& life_of(const Incarnation& machine);
  SandboxRecord record_of(const Incarnation& machine) const;
  void put_to_sleep(Incarnation& machine, bool has_expired);
  /// Blocks until it runs. One that is not paused keeps its lifetime.
  Status resume(Incarnation& machine, Duration lifetime, Duration timeout);
  void limit_lifetime(Incarnation& machine, Duration lifetime);
  Status await_ready(Incarnation& machine, const ServiceCall& call);

  /// A control call about one machine. `effect` gets the machine only if it is alive.
  template <class Effect>
  Status call_about(std::string_view operation, Address machine, Duration timeout, Effect effect);

  RunContext& run_;
  Fleet& fleet_;
  std::deque<Lifetime> lifetimes_;  ///< by incarnation
  /// A create that answers only when its machine is ready, as E2B's does, registers it only then.
  std::set<Address> listed_once_ready_;
  std::set<Address> killed_;  ///< the cloud no longer lists those, though they may take a while to end
};

}  // namespace sandglass
