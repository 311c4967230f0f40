#pragma once

#include <memory>
#include <optional>

#include "sim/services/fleet/fleet.hpp"

namespace sandglass {

inline constexpr int signal_kill = 9;
inline constexpr int signal_term = 15;
inline constexpr Duration default_grace = 10s;

/// What is known of a container's main process.
struct Program {
  int32_t fatal_signals = 1 << signal_term;  ///< a bit for each signal that ends it, besides SIGKILL
  bool winds_down = true;                    ///< it takes a while to end, as a server does
  int stop_signal = 0;                       ///< if one was asked for
  Duration stop_timeout = default_grace;
  bool starts_server = true;
  Duration lives = forever;  ///< if it is left alone
  int exit_code = 0;         ///< and then

  bool ends_on(int signal) const { return signal < 31 && (fatal_signals >> signal & 1) != 0; }
};

struct RestartPolicy {
  enum class When : uint8_t { Never, OnFailure, Always };

  When when = When::Never;
  int most_tries = 0;  ///< none stands for no limit
};

struct HealthCheck {
  Duration interval{};
  Duration start_period{};
  Duration start_interval{};
  int retries = 0;
  bool needs_ready = false;   ///< it fails until the container is ready
  bool needs_server = false;  ///< and for as long as that has no server
  int exit_code = 0;          ///< otherwise. The guest keeps this current, since it has the files
};

/// What a client can learn of a container, and that changes.
struct ContainerFacts {
  enum class State : uint8_t { Created, Running, Paused, Restarting, Exited, Removing, Gone };
  enum class Health : uint8_t { None, Starting, Healthy, Unhealthy };

  struct Probe {
    Time at;
    int exit_code;
  };
  struct Attachment {
    std::string network;
    std::string id{};  ///< once it has been joined; a later network of that name is another
  };

  std::string name;
  std::vector<Attachment> networks{};
  State state = State::Created;
  bool is_being_removed = false;
  std::vector<Address> ports{};  ///< of the host, at its last start
  Incarnation* last_run = nullptr;
  int starts = 0;
  int exits = 0;
  int restart_count = 0;  ///< by its policy
  int exit_code = 0;      ///< of its last exit
  std::optional<Time> finished{};
  std::string obstacle{};  ///< to its last start: "port 80", "network x" or "lost x"
  Health health = Health::None;
  int failing_streak = 0;
  std::vector<Probe> probes{};

  bool has_process() const { return state == State::Running || state == State::Paused; }
  /// In Docker's sense.
  bool is_running() const { return has_process() || state == State::Restarting; }
};

/// What a client asks for.
struct ContainerRequest {
  std::string name;
  std::vector<Address> ports;  ///< of the host; none stands for one that the daemon picks at each start
  bool auto_remove = true;
  std::string spec{};  ///< the whole request; only its clients read it
  std::string image{};
  std::string network{};
  std::vector<std::string> volumes{};
  Program program{};
  RestartPolicy policy{};
  std::optional<HealthCheck> check{};
};

class Container {
 public:
  /// How its process is going to end.
  struct Ending {
    int exit_code = 128 + signal_kill;
    bool is_forced = false;            ///< by the daemon, at the end of a stop's grace
    Time at{};                         ///< once it is being stopped: its process outlives its server
    Time deadline = Time{} + forever;  ///< of the earliest grace
    std::optional<Duration> removal_time{};
    int stops = 0;            ///< that wait for it
    bool stays_down = false;  ///< whatever its policy
  };

  Container(std::string own_id, ContainerRequest request, Time now)
      : id(std::move(own_id)), wanted(std::move(request)), created(now) {}

  const ContainerFacts& facts() const { return *facts_; }
  /// They stay as they are now.
  std::shared_ptr<const ContainerFacts> snapshot() const { return facts_; }
  /// The reference is good until the running task next blocks.
  ContainerFacts& edit() {
    if (facts_.use_count() > 1) facts_ = std::make_shared<ContainerFacts>(*facts_);
    return *facts_;
  }

  std::string id;
  ContainerRequest wanted;
  Time created;
  Ending ending{};
  bool is_to_restart = false;  ///< a client has asked for that, and the stop is under way
  Duration back_off{};
  Time gone_at{};
  int monitors = 0;  ///< counts the starts and ends of its health checks

 private:
  std::shared_ptr<ContainerFacts> facts_ = std::make_shared<ContainerFacts>();
};

/// A container as it was when a call took effect. It may change while the answer is on its way.
struct ContainerView {
  const Container* container = nullptr;
  std::shared_ptr<const ContainerFacts> facts{};
  bool is_unchanged = false;  ///< it was already as the call wanted it

  ContainerView() = default;
  explicit ContainerView(const Container& viewed) : container(&viewed), facts(viewed.snapshot()) {}

  /// A record outlives the view, so it has the name that the container was made with.
  SandboxRecord record() const {
    if (container == nullptr) return {};
    const Address address = facts->last_run == nullptr ? Address::None : facts->last_run->address;
    return {container->wanted.name, container->id, address, container->created};
  }
};

}  // namespace sandglass
