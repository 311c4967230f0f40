#pragma once

#include "sim/services/docker/supervisor.hpp"

namespace sandglass {

class ServiceCall;

/// The API of one Docker daemon, and its host's ports, shared by every gateway.
class Docker final : public Fake, public DockerApi {
 public:
  /// A call that the container's state does not allow gives `CommandFailed`, and the container.
  using Found = Answer<ContainerView>;
  using FoundMany = Answer<std::vector<ContainerView>>;
  using Kind = DockerObjects::Kind;
  enum class Edit : uint8_t { None, Add, Remove };
  enum class Condition : uint8_t { NotRunning, NextExit, Removed };

  /// What a stop is asked for. For what is left out, the container's own setting holds.
  struct Stop {
    int signal = 0;
    std::optional<Duration> grace{};
  };

  Docker(RunContext& run, Fleet& fleet) : run_(run), fleet_(fleet) {}

  bool port_is_free(Address port) override;
  Answer<SandboxRecord> run(std::string_view name, Address port, Duration timeout) override;
  Status stop(std::string_view target, Duration timeout) override;
  Answer<SandboxRecords> inspect(std::span<const std::string_view> targets, Duration timeout) override;
  Answer<SandboxRecords> list(std::string_view name_part, Duration timeout) override;

  /// For a name that is taken, these two give the container that has it.
  Found create(ContainerRequest wanted, bool and_start, Duration timeout);
  Found rename(std::string_view target, std::string_view name, Duration timeout);
  Found start(std::string_view target, Duration timeout);
  Found stop_with(std::string_view target, Stop how, Duration timeout);
  Found restart(std::string_view target, Stop how, Duration timeout);
  Found kill(std::string_view target, int signal, Duration timeout);
  Found remove(std::string_view target, bool force, Duration timeout);
  Found set_paused(std::string_view target, bool paused, Duration timeout);
  /// `NotFound` with a container means that the network is missing.
  Found set_connected(std::string_view target, std::string_view network, bool connected, Duration timeout);
  FoundMany find_each(std::span<const std::string_view> targets, Duration timeout);
  /// Newest first.
  FoundMany find_all(Duration timeout);
  /// One that is in use cannot be removed: that gives `CommandFailed`.
  Answer<DockerObjects::ByName> edit_objects(Kind kind, Edit edit, std::string_view name,
                                             std::string_view description, Duration timeout);
  /// A call that changes nothing, such as `version`. It gives the number of events so far.
  Answer<size_t> greet(std::string_view operation, Duration timeout);
  /// A wait is answered twice: when it has arrived, and when its condition has come to hold since.
  Found begin_wait(std::string_view target, Duration timeout);
  Found end_wait(std::string_view id, int exits_before, Condition condition, Duration timeout);

  // These are no calls, and take no time.
  Journal& journal() { return journal_; }
  Supervisor& supervisor() { return supervisor_; }
  Container* find(std::string_view target);
  /// The newest container that has had that name or id, even if it is gone.
  const Container* last_called(std::string_view target) const;

 private:
  Status start_for(Container& container, Status launched, const ServiceCall& call);
  bool fails_to_stop(const Container& container);
  Status halt(Container& container, Stop how, const ServiceCall& call);
  bool is_in_use(Kind kind, std::string_view name) const;
  /// Passes on the answer to a call that was meant to end the container.
  Found as_stop(std::string_view target, Found answer);
  /// `effect` gets the container only if there is one. It returns nothing if nothing was left to do.
  template <class Effect>
  Found call_about(std::string_view operation, std::string_view target, Duration timeout, Effect effect);

  RunContext& run_;
  Fleet& fleet_;
  Journal journal_{run_.kernel};
  DockerObjects objects_{run_.kernel, journal_};
  Supervisor supervisor_{run_, fleet_, journal_, objects_};
};

}  // namespace sandglass
