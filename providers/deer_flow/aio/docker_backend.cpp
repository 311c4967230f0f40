#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"
#include "providers/deer_flow/aio/backend.hpp"

namespace sandglass::aio {
namespace {

constexpr Duration stop_timeout = 120s;
constexpr Duration inspect_timeout = 5s;
constexpr Duration list_timeout = 10s;
constexpr Duration batch_inspect_timeout = 15s;
constexpr Duration discovery_patience = 5s;
constexpr int port_attempts = 10;
constexpr int32_t port_range = 100;

class DockerBackend final : public SandboxBackend {
 public:
  DockerBackend(const Environment& env, Pool& pool)
      : env_(env),
        docker_(env.services.docker),
        pool_(pool),
        base_port_(static_cast<int32_t>(number_or(env.config, "port", 8080))) {}

  Outcome<SandboxInfo> create(const Slot& slot) override {
    const Frame frame{env_.runtime, "create"};
    int32_t first_port = first_port_for(slot);
    for (int attempt = 0; attempt < port_attempts; ++attempt) {
      const auto port = reserve_port(first_port);
      if (!port) return Failure{"RuntimeError", "No available port found"};
      const auto started = start_container(slot, *port);
      if (started.ok()) return pool_.new_info(*port, started.value.id);
      release_port(*port);
      if (started.status == Status::PortTaken) {
        first_port = static_cast<int32_t>(*port) + 1;
        continue;
      }
      if (started.status == Status::NameTaken) {
        env_.log("ERROR",
                 "Failed to start container using docker: docker: Error response from daemon: Conflict. The "
                 "container name \"/{}\" is already in use by container \"{}\".",
                 slot.container_name, started.value.id);
        env_.log("WARNING",
                 "Container name {} already in use, attempting to discover existing sandbox instance",
                 slot.container_name);
        if (const auto existing = discover(slot)) return *existing;
      }
      return Failure{"RuntimeError",
                     fmt::format("Failed to start sandbox container: {}", name_of(started.status))};
    }
    return Failure{"RuntimeError",
                   "Could not start sandbox container: all candidate ports are already allocated by Docker"};
  }

  bool destroy(const Slot& slot, const SandboxInfo& info) override {
    const Frame frame{env_.runtime, "destroy"};
    if (stop_container(info.container_id.empty() ? slot.container_name : info.container_id) ==
        Status::TimedOut) {
      return false;
    }
    release_port(info.address);
    return true;
  }

  // By name, though calls go to the port that was cached with the sandbox.
  std::optional<bool> is_alive(const Slot& slot, const SandboxInfo& info) override {
    const Frame frame{env_.runtime, "is_alive"};
    const Status status = inspect(env_.has(Fix::CheckIdentity) ? info.container_id : slot.container_name,
                                  "_is_container_running")
                              .status;
    return answered(status) ? std::optional{status == Status::Ok} : std::nullopt;
  }

  std::optional<SandboxInfo> discover(const Slot& slot) override {
    const Frame frame{env_.runtime, "discover"};
    if (!inspect(slot.container_name, "_is_container_running").ok()) return std::nullopt;
    const auto found = inspect(slot.container_name, "_get_container_port");
    if (!found.ok()) return std::nullopt;
    const Address address = found.value.front().address;
    if (!wait_for_sandbox_ready(env_, address, discovery_patience)) return std::nullopt;
    return info_of(found.value.front());
  }

  std::vector<Running> list_running() override {
    const Frame frame{env_.runtime, "list_running"};
    const auto listed = docker_.list(pool_.name_prefix(), list_timeout);
    if (!listed.ok() || listed.value.empty()) return {};
    std::vector<std::string_view> names;
    names.reserve(listed.value.size());
    for (const SandboxRecord& container : listed.value) names.push_back(container.name);
    const Frame inspecting{env_.runtime, "_batch_inspect"};
    const auto inspected = docker_.inspect(names, batch_inspect_timeout);
    if (!inspected.ok()) return {};
    std::vector<Running> running;
    running.reserve(names.size());
    for (const SandboxRecord& container : inspected.value) {
      running.push_back({&pool_.slot(container.name.substr(pool_.name_prefix().size())), info_of(container)});
    }
    return running;
  }

 private:
  SandboxInfo info_of(const SandboxRecord& container) {
    return pool_.new_info(container.address,
                          env_.has(Fix::CheckIdentity) ? container.id : std::string_view{});
  }

  int32_t first_port_for(const Slot& slot) const {
    if (!env_.has(Fix::OwnPorts)) return base_port_;
    // Spaced out, so that a port that is taken leads to a next one that is also this sandbox's.
    return static_cast<int32_t>(in_range(hash_text(slot.id), 1000, 6000)) * port_attempts;
  }

  Answer<SandboxRecords> inspect(std::string_view name, std::string_view function) {
    const Frame frame{env_.runtime, function};
    Answer<SandboxRecords> found = docker_.inspect({&name, 1}, inspect_timeout);
    if (found.ok() && found.value.front().address == Address::None) found.status = Status::NotFound;
    return found;
  }

  Answer<SandboxRecord> start_container(const Slot& slot, Address port) {
    const Frame frame{env_.runtime, "_start_container"};
    env_.log("INFO", "Starting container using docker: docker run --rm -d -p {}:8080 --name {}",
             static_cast<int32_t>(port), slot.container_name);
    const auto started = docker_.run(slot.container_name, port, forever);
    if (started.ok()) {
      env_.log("INFO", "Started container {} (ID: {}) using docker", slot.container_name, started.value.id);
    }
    return started;
  }

  Status stop_container(std::string_view target) {
    const Frame frame{env_.runtime, "_stop_container"};
    const Status status = docker_.stop(target, stop_timeout);
    if (status == Status::Ok) env_.log("INFO", "Stopped container {} using docker", target);
    if (status == Status::NotFound)
      env_.log("WARNING", "Failed to stop container {0}: Error response from daemon: No such container: {0}",
               target);
    return status;
  }

  std::optional<Address> reserve_port(int32_t first) {
    env_.runtime.checkpoint();
    for (int32_t number = first; number < first + port_range; ++number) {
      const Address port{number};
      if (!contains(reserved_ports_, port) && docker_.port_is_free(port))
        return reserved_ports_.emplace_back(port);
    }
    return std::nullopt;
  }

  void release_port(Address port) {
    env_.runtime.checkpoint();
    std::erase(reserved_ports_, port);
  }

  const Environment& env_;
  DockerApi& docker_;
  Pool& pool_;
  int32_t base_port_;
  std::vector<Address> reserved_ports_;
};

}  // namespace

std::unique_ptr<SandboxBackend> make_docker_backend(const Environment& env, Pool& pool) {
  return std::make_unique<DockerBackend>(env, pool);
}

}  // namespace sandglass::aio
