#pragma once

#include <deque>
#include <map>

#include "sim/services/fleet/fleet.hpp"

namespace sandglass {

class ServiceCall;

struct Container {
  enum class State : uint8_t { Created, Running, Paused, Exited, Removed };

  std::string id;
  std::string name;
  std::vector<Address> ports;  ///< of the host; none stands for one that the daemon picks
  bool auto_remove = true;
  std::string spec{};  ///< the rest of what it was created with; only its clients read it
  std::string image{};
  Time created{};
  Incarnation* last_run = nullptr;
  bool removed = false;
  int exit_code = 0;
  Time exits_at{};  ///< once it is being stopped: its process outlives its server
  Time gone_at{};   ///< and with `--rm`, its name outlives its process

  bool has_process(Time now) const { return last_run != nullptr && (last_run->alive || now < exits_at); }
  State state(Time now) const;
};

/// A container as it was when a call took effect. It may change while the answer is on its way.
struct ContainerView {
  const Container* container = nullptr;
  Container::State state = Container::State::Removed;
  const Incarnation* last_run = nullptr;

  SandboxRecord record() const;
};

/// One Docker daemon and its host's ports, shared by every gateway.
///
/// A stop goes on even if its client has gone. The container serves for a part of it, which ends its
/// incarnation, and then runs on until it exits. With `--rm`, its name is freed a moment after that.
/// Each start of a container is an incarnation of its own.
class Docker final : public Fake, public DockerApi {
 public:
  /// A call that the container's state does not allow gives `CommandFailed`, and the container.
  using Found = Answer<ContainerView>;
  using FoundMany = Answer<std::vector<ContainerView>>;

  Docker(RunContext& run, Fleet& fleet) : run_(run), fleet_(fleet) {}

  bool port_is_free(Address port) override;
  Answer<SandboxRecord> run(std::string_view name, Address port, Duration timeout) override;
  Status stop(std::string_view target, Duration timeout) override;
  Answer<SandboxRecords> inspect(std::span<const std::string_view> targets, Duration timeout) override;
  Answer<SandboxRecords> list(std::string_view name_part, Duration timeout) override;

  /// For a name that is taken, it gives the container that has it.
  Found create(Container wanted, bool and_start, Duration timeout);
  Found start(std::string_view target, Duration timeout);
  /// After `grace`, the container is killed.
  Found stop_within(std::string_view target, Duration grace, Duration timeout);
  Found kill(std::string_view target, Duration timeout);
  Found restart(std::string_view target, Duration grace, Duration timeout);
  Found remove(std::string_view target, bool force, Duration timeout);
  Found set_paused(std::string_view target, bool paused, Duration timeout);
  Found wait(std::string_view target, Duration timeout);
  Found rename(std::string_view target, std::string_view name, Duration timeout);
  FoundMany find_each(std::span<const std::string_view> targets, Duration timeout);
  /// Newest first.
  FoundMany find_all(Duration timeout);

  /// Networks, volumes and images are names with a description, and have no effect on containers.
  using Objects = std::map<std::string, std::string, std::less<>>;
  enum class Edit : uint8_t { None, Add, Remove };
  Answer<Objects> edit_objects(std::string_view kind, Edit edit, std::string_view name,
                               std::string_view description, Duration timeout);

  // These take no time.
  /// Its main process ends by itself, `after` from now.
  void exit(std::string_view id, int code, Duration after);
  /// Where the newest container that had that name or id was reached.
  Address last_address_of(std::string_view target) const;
  /// The address of the running container that publishes the port, or else the port itself.
  Address address_behind(Address port) const;

 private:
  bool has_process(const Container& container) const { return container.has_process(run_.kernel.now()); }
  ContainerView snapshot(const Container& container) const {
    return {&container, container.state(run_.kernel.now()), container.last_run};
  }
  void begin_stop(Container& container, Duration grace, bool restarts);
  Container* find(std::string_view target);
  const Container* publisher_of(Address port) const;
  bool cannot_bind(const Container& container);
  Status launch(Container& container, const ServiceCall& call);
  Status halt(Container& container, Duration grace, const ServiceCall& call, bool restarts = false);
  /// Passes on the answer to a call that was meant to end the container.
  Found as_stop(std::string_view target, Found answer);
  /// `effect` gets the container only if there is one.
  template <class Effect>
  Found call_about(std::string_view operation, std::string_view target, Duration timeout, Effect effect);

  RunContext& run_;
  Fleet& fleet_;
  std::deque<Container> all_;
  std::vector<Container*> listed_;  ///< oldest first; one that has gone stays until the next look-up
  std::map<std::string, Objects, std::less<>> objects_;
  int32_t next_port_ = 32768;
};

}  // namespace sandglass
