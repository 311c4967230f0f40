#pragma once

#include <map>

#include "sim/services/fleet/fleet.hpp"

namespace sandglass {

/// An HTTP provisioner and the Kubernetes cluster behind it.
///
/// Each sandbox id has a Service, which gives it a node port, and a Pod. A delete removes the Service
/// first, so the sandbox is out of reach at once; the Pod then terminates for a while, keeps its name,
/// and still shows as Running. An evicted Pod shows as Failed and keeps its Service.
class Provisioner final : public Fake, public ProvisionerApi {
 public:
  Provisioner(RunContext& run, Fleet& fleet) : run_(run), fleet_(fleet) {
    if (run.scenario.backend == Backend::Provisioner)
      fleet.restart = [this](const Incarnation& dead) { restart(dead); };
  }

  Answer<SandboxRecord> create(std::string_view sandbox_id, Duration timeout) override;
  Answer<SandboxRecord> get(std::string_view sandbox_id, Duration timeout) override;
  Answer<SandboxRecords> list(Duration timeout) override;
  Status destroy(std::string_view sandbox_id, Duration timeout) override;

 private:
  struct Objects {
    Address node_port = Address::None;  ///< none: there is no Service
    Incarnation* pod = nullptr;
    Time pod_running_at{};
    std::optional<Time> pod_gone_at;          ///< set once the Pod is terminating
    Address cluster_address = Address::None;  ///< a ClusterIP Service has the same each time
  };

  /// The kubelet starts a container that died again, in the same Pod.
  void restart(const Incarnation& dead);
  /// As the real manifest's probes do: it holds a new container back, and kills one that is slow to answer.
  void probe(Incarnation& pod);
  Address address_for(Objects& objects);
  Objects& objects_of(std::string_view sandbox_id);
  bool has_pod(const Objects& objects) const;
  SandboxRecord record(const Objects& objects) const;
  void remove(Objects& objects, const Event& sender, EventId sent);

  RunContext& run_;
  Fleet& fleet_;
  std::map<std::string, Objects, std::less<>> objects_;
  int32_t next_node_port_ = 30000;
};

}  // namespace sandglass
