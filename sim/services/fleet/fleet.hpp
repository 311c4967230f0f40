#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "model/services.hpp"
#include "sim/run/run_context.hpp"

namespace sandglass {

/// One life of a container, Pod or VM.
struct Incarnation {
  IncarnationId id;
  ThreadId thread;  ///< the conversation that it was made for; none if it is pooled
  std::string name;
  std::string backend_id{};
  std::string labels{};
  Address address = Address::None;
  Time created{};
  Time ready_at{};
  Time listens_from{};  ///< matters only if it did not start with a server
  bool alive = true;
  bool paused = false;
  Time shell_free_at{};
  GatewayId made_on{};
  ThreadId last_user{};  ///< it is this conversation's to a fault, even if it was made for nobody
  std::vector<TaskId> watchers{};
  std::function<void()> on_end{};
  std::vector<TaskId> requests{};  ///< those of the watchers that are being served by it
  /// A cloud takes a paused machine off its host. Until then, a request finds nothing there.
  Time asleep_until{};
  /// Set if a request resumes it. It blocks for up to that long.
  std::function<Status(Duration)> wake{};

  bool listens_at(Time time) const { return ready_at <= time && listens_from <= time; }
  SandboxRecord record() const { return {name, backend_id, address, created, {}, labels}; }
};

/// The incarnations of one run, whichever backend made them.
class Fleet final : public Fake {
 public:
  explicit Fleet(RunContext& run) : run_(run) {}

  /// Starts a sandbox for `thread`. It becomes ready a while later; with no server in it, at once.
  Incarnation& create(std::string_view name, ThreadId thread, bool has_server = true,
                      std::string_view image = {}, bool is_restarted = false);
  void expose(Incarnation& incarnation, Address address);

  /// How long it takes to become ready: a draw, unless a `slow-start` fault strikes.
  Duration start_time(ThreadId thread, bool has_server = true);
  /// How long a `slow-stop` fault makes this stop, if one strikes.
  std::optional<Duration> slow_stop(const Incarnation& incarnation);
  /// That, or else a draw.
  Duration stop_time(const Incarnation& incarnation);
  /// Whether a `terminate-fails` fault strikes this stop.
  bool stop_fails(const Incarnation& incarnation);
  /// The running task asks for a stop. It lands after `delay`, whatever becomes of the sender.
  /// `if_first` is called just before, unless something else has ended the incarnation by then.
  void stop(Incarnation& incarnation, Duration delay, std::function<void()> if_first = {},
            bool restarts = false);
  /// Call it with the answer to each stop, and the sandbox that it was meant for, if there is one.
  void note_answer_to_stop(const Incarnation* incarnation, Status status);
  /// The running task has been told of every sandbox, or of that one.
  void note_listed(const Incarnation* only = nullptr);
  void end(Incarnation& incarnation, EndCause cause, EventId stop = {});

  /// Blocks for up to `timeout`. Returns whether the incarnation has ended.
  bool wait_for_end(Incarnation& incarnation, Duration timeout);
  /// The same for a request, which is also cut short if the incarnation is put to sleep.
  bool serve_for(Incarnation& incarnation, Duration timeout);
  /// Each blocks for up to `timeout`, and gives `Gone` if the incarnation ends first.
  Status wait_until_ready(Incarnation& incarnation, Duration timeout);
  Status wait_while_paused(Incarnation& incarnation, Duration timeout);
  void set_paused(Incarnation& incarnation, bool paused, bool has_expired = false);
  /// Pauses it as a cloud does.
  void put_to_sleep(Incarnation& incarnation, bool has_expired);

  Incarnation& operator[](IncarnationId id) { return all_[id.index()]; }
  const Incarnation& operator[](IncarnationId id) const { return all_[id.index()]; }
  /// Oldest first.
  const std::vector<Incarnation*>& alive() const { return alive_; }
  Incarnation* at(Address address) const;
  Incarnation* named(std::string_view name_or_id) const;
  /// The newest live sandbox of the conversation of that name. If it has none: the oldest that is nobody's.
  Incarnation* newest_of(std::string_view thread) const;

  bool holds_resources() override { return !alive_.empty(); }

  /// Set by a backend that starts a sandbox again when it dies.
  std::function<void(const Incarnation& dead)> restart;

 private:
  RunContext& run_;
  std::deque<Incarnation> all_;
  std::vector<Incarnation*> alive_;
  std::vector<TaskId> frozen_;  ///< waiting for some sandbox to be unpaused
};

struct Injection;

/// The effect of a fault that ends the sandbox of its step's conversation.
void end_sandbox(const Injection& fault, EndCause cause);

}  // namespace sandglass
