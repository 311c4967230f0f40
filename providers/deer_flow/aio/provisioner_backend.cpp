#include "providers/deer_flow/aio/backend.hpp"

namespace sandglass::aio {
namespace {

constexpr Duration create_timeout = 30s;
constexpr Duration delete_timeout = 15s;
constexpr Duration read_timeout = 10s;

class ProvisionerBackend final : public SandboxBackend {
 public:
  ProvisionerBackend(const Environment& env, Pool& pool)
      : env_(env), provisioner_(env.services.provisioner), pool_(pool) {}

  Outcome<SandboxInfo> create(const Slot& slot) override {
    const Frame frame{env_.runtime, "create"};
    const Frame request{env_.runtime, "_provisioner_create"};
    const auto pod = provisioner_.create(slot.id, create_timeout);
    if (pod.ok()) {
      env_.log("INFO", "Provisioner created sandbox {}: ...", slot.id);
      return pool_.new_info(pod.value.address);
    }
    return Failure{"RuntimeError", fmt::format("Provisioner create failed: {}", name_of(pod.status))};
  }

  bool destroy(const Slot& slot, const SandboxInfo& /*info*/) override {
    const Frame frame{env_.runtime, "destroy"};
    const Frame request{env_.runtime, "_provisioner_destroy"};
    if (provisioner_.destroy(slot.id, delete_timeout) == Status::Ok) {
      env_.log("INFO", "Provisioner destroyed sandbox {}", slot.id);
    } else {
      env_.log("WARNING", "Provisioner destroy failed for {}", slot.id);
    }
    return true;
  }

  std::optional<bool> is_alive(const Slot& slot, const SandboxInfo& /*info*/) override {
    const Frame frame{env_.runtime, "is_alive"};
    const Frame request{env_.runtime, "_provisioner_is_alive"};
    const auto pod = provisioner_.get(slot.id, read_timeout);
    return answered(pod.status) ? std::optional{pod.ok() && pod.value.phase == "Running"} : std::nullopt;
  }

  // Any Pod will do, ready or not, and any error counts as "absent".
  std::optional<SandboxInfo> discover(const Slot& slot) override {
    const Frame frame{env_.runtime, "discover"};
    const Frame request{env_.runtime, "_provisioner_discover"};
    const auto pod = provisioner_.get(slot.id, read_timeout);
    return pod.ok() ? std::optional{pool_.new_info(pod.value.address)} : std::nullopt;
  }

  std::vector<Running> list_running() override {
    const Frame frame{env_.runtime, "list_running"};
    const Frame request{env_.runtime, "_provisioner_list"};
    const auto pods = provisioner_.list(read_timeout);
    std::vector<Running> running;
    if (!pods.ok()) return running;
    for (const SandboxRecord& pod : pods.value)
      running.push_back({&pool_.slot(pod.name), pool_.new_info(pod.address)});
    return running;
  }

 private:
  const Environment& env_;
  ProvisionerApi& provisioner_;
  Pool& pool_;
};

}  // namespace

std::unique_ptr<SandboxBackend> make_provisioner_backend(const Environment& env, Pool& pool) {
  return std::make_unique<ProvisionerBackend>(env, pool);
}

}  // namespace sandglass::aio
