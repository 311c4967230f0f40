#pragma once

#include <deque>

#include "sim/services/docker/objects.hpp"

namespace sandglass {

/// The life of each container. Nothing here blocks, so what a client has begun goes on if the client dies.
///
/// Each start is an incarnation of its own. A container that is being stopped serves for a part of the stop,
/// which ends its incarnation, and then runs on until it exits. Its removal takes a moment more.
class Supervisor {
 public:
  Supervisor(RunContext& run, Fleet& fleet, Journal& journal, DockerObjects& objects)
      : run_(run), fleet_(fleet), journal_(journal), objects_(objects) {}

  Container& create(ContainerRequest wanted);
  /// Gives `PortTaken` or `CommandFailed` if there is an obstacle.
  Status start(Container& container);
  /// Starts a container whose stop was the first half of a restart, unless that has been done.
  Status finish_restart(Container& container);
  /// After `grace`, it is killed.
  void signal(Container& container, int signal, Duration grace);
  void set_paused(Container& container, bool paused);
  /// If it runs, that follows its exit.
  void remove(Container& container);
  /// Its main process ends by itself, `after` from now; and as long after each start by its policy.
  void plan_exit(Container& container, int code, Duration after);
  /// If it has none, one comes up, in as long as its own would have taken.
  void start_server(const Container& container) const;

  /// Oldest first.
  const std::vector<Container*>& listed() const { return listed_; }
  /// With those that are gone.
  const std::deque<Container>& all() const { return all_; }
  const Container* publisher_of(Address port) const;

 private:
  Status launch(Container& container);
  std::string obstacle_to(Container& container);
  void note_networks(const Container& container, std::string_view action);
  void note_uses(const Container& container, bool begin);
  void begin_stop(Container& container, int signal, Duration grace);
  void await_exit(Container& container);
  void exit(Container& container);
  void restart_by_policy(Container& container);
  void come_to_rest(Container& container);

  RunContext& run_;
  Fleet& fleet_;
  Journal& journal_;
  DockerObjects& objects_;
  std::deque<Container> all_;
  std::vector<Container*> listed_;
  int32_t next_port_ = 32768;
};

}  // namespace sandglass
