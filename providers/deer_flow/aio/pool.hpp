#pragma once

#include <list>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "providers/deer_flow/aio/client.hpp"

namespace sandglass::aio {

/// How to reach and stop one sandbox, as learnt at one moment.
struct SandboxInfo {
  Address address{};
  std::string_view container_id{};  ///< known only to its creator
  uint64_t serial = 0;              ///< tells this record from any other of the same sandbox
};

/// Everything that one gateway knows about one sandbox id.
struct Slot {
  struct Active {
    std::shared_ptr<Client> client;
    SandboxInfo info;
    const Tenant* tenant;
    Time last_activity;
  };

  struct Warm {
    SandboxInfo info;
    const Tenant* tenant;  ///< unknown for an adopted sandbox
    Time since;
  };

  std::string id;
  std::string container_name;
  std::string lease_key;

  std::optional<Active> active{};
  std::optional<Warm> warm{};
  bool reserved = false;  ///< one of this gateway's threads is tearing it down
  uint64_t epoch = 0;     ///< of the last acquire that published its lease
  int publishing = 0;
  int acquiring = 0;
  std::vector<CallerId> users{};  ///< counted only with that fix

  // The memory store's lease.
  std::string local_lease{};
  Time local_lease_expires{};
};

/// The sandboxes that one gateway tracks: active ones, and warm ones parked for reuse.
/// Both lists keep the order of arrival, as upstream's dictionaries do.
class Pool {
 public:
  explicit Pool(const Environment& environment);

  Slot& slot(std::string_view sandbox_id);
  const std::vector<Slot*>& active() const { return active_; }
  const std::vector<Slot*>& warm() const { return warm_; }
  const std::string& name_prefix() const { return name_prefix_; }

  SandboxInfo new_info(Address address, std::string_view container_id = {}) {
    return {address, container_id, ++last_serial_};
  }
  void mark_published(Slot& slot) { slot.epoch = ++last_serial_; }

  void activate(Slot& slot, std::shared_ptr<Client> client, const SandboxInfo& info, const Tenant& tenant);
  void park(Slot& slot, const Slot::Warm& warm);
  std::optional<Slot::Active> take_active(Slot& slot);
  std::optional<Slot::Warm> take_warm(Slot& slot);

  /// An error if the slot is tracked, in that state, for another thread.
  std::optional<Failure> active_collision(const Slot& slot, const Tenant& tenant) const;
  std::optional<Failure> warm_collision(const Slot& slot, const Tenant& tenant) const;

  /// Drops a sandbox whose lease is a peer's, and leaves it running. With `epoch`, only if no
  /// acquire has published since.
  void forget(Slot& slot, std::optional<uint64_t> epoch = {});

 private:
  std::optional<Failure> collision(const Slot& slot, const Tenant* tracked, const Tenant& tenant) const;

  const Environment& env_;
  std::string name_prefix_;
  std::string key_prefix_;
  std::list<Slot> slots_;
  std::unordered_map<std::string_view, Slot*> by_id_;
  std::vector<Slot*> active_;
  std::vector<Slot*> warm_;
  uint64_t last_serial_ = 0;
};

}  // namespace sandglass::aio
