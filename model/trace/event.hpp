#pragma once

#include <variant>

#include "model/basics/ids.hpp"
#include "model/basics/time.hpp"
#include "model/catalog/action.hpp"
#include "model/trace/status.hpp"

// What the world and the workloads record. Invariants and reports see nothing else.
namespace sandglass {

enum class GatewayState : uint8_t { Down, Starting, Up, Stopping, Exited, Crashed };

/// A follow-up is the check, after the faults, that a thread can run a command again.
enum class CallerKind : uint8_t { Turn, Subagent, Upload, Download, Task, FollowUp, Operation };

constexpr std::string_view name_of(CallerKind kind) {
  constexpr auto names = std::to_array<std::string_view>(
      {"turn", "subagent", "upload", "download", "task", "follow-up turn", "operation"});
  return names.at(static_cast<size_t>(kind));
}

/// The provider methods that a workload calls. A `CodeProvider`'s create and destroy count as acquire and
/// release.
enum class Method : uint8_t { Initialize, Acquire, Execute, Upload, Download, Release, Operation };

enum class Request : uint8_t { Probe, Setup, Command, Write, Read, List };

constexpr std::string_view name_of(Request request) {
  constexpr auto names = std::to_array<std::string_view>(
      {"readiness poll", "set-up command", "command", "file write", "download", "file listing"});
  return names.at(static_cast<size_t>(request));
}

/// `Exited`: its main process came to its end.
enum class EndCause : uint8_t { Stopped, Died, Evicted, Lifetime, Exited };
enum class LeaseCause : uint8_t { Written, Deleted, Expired, Lost };
/// A marked lease is claimed in order to stop its sandbox.
enum class LeaseState : uint8_t { Vacant, Held, Marked };
enum class Phase : uint8_t { FaultsOver, Audit };

inline constexpr Duration longest_loop_block = 1s;
/// A caller that is in one method for less than this has not hung.
inline constexpr Duration shortest_hang = 10min;

namespace event {

struct GatewayChanged {
  GatewayState state;
};

struct CallerBegan {
  CallerKind kind;
  ThreadId thread;
  StepId step;
};
struct CallerEnded {
  bool ok;
  TextId error;
  bool refused = false;    ///< the error is a refusal by design
  bool cancelled = false;  ///< or its run was cancelled, or failed for a reason of its own
};
struct Retried {};
struct Skipped {
  StepId step;
  TextId reason;
};

struct MethodBegan {
  Method method;
};
struct MethodEnded {
  Method method;
  bool ok;
  TextId error_type;
  TextId text;  ///< the error's message, or the id that acquire returned
};
struct Got {
  bool ok;
  bool after_acquire;
};
struct Downloaded {
  int64_t size;
  uint64_t digest;
};

struct RequestSent {
  Request request;
  Address address;
};
struct RequestLanded {
  Request request;
  IncarnationId incarnation;
};
struct FileServed {
  int64_t size;
  uint64_t digest;
};
struct ClientOpened {
  ClientId client;
  Address address;
};
struct ClientClosed {
  ClientId client;
};

/// The backend told a caller's acquire about a sandbox, or made one for it.
struct Consulted {};
/// A call ended badly. An ordinary "no", such as from a look-up or an early poll, is not recorded here.
struct CallFailed {
  Service service;
  Status status;
};

struct Created {
  IncarnationId incarnation;
  ThreadId thread;
  TextId name;
  TextId image = {};  ///< tells a sandbox from a helper beside it, such as a proxy
  bool is_restarted = false;
};
struct Exposed {
  IncarnationId incarnation;
  Address address;
};
struct StopSent {
  IncarnationId incarnation;
  bool restarts = false;
};
/// A stop found nothing to stop.
struct StopMissed {};
struct Ended {
  IncarnationId incarnation;
  EndCause cause;
  EventId stop;
};

/// A lease was taken, marked or ended. A renewal, which only moves its expiry, is not a change.
struct LeaseChanged {
  TextId key;  ///< tells one lease from another; only the application's `LeaseCodec` knows what is in it
  TextId value;
  LeaseCause cause;
  LeaseState state = LeaseState::Vacant;
  TextId sandbox = {};  ///< see `names_sandbox`
};

/// A fault had its first effect.
struct FaultStruck {
  Action action;
  StepId step;
};

/// The event's task is waiting, with no timeout, for something that `holder` has.
struct Waiting {
  TaskId holder;
  TextId what;
  Time since;
};
/// Background work ended in an exception: a thread, or a task or job whose outcome nobody asked for.
struct ThreadDied {
  TextId name;
  TextId error;
};

struct PhaseBegan {
  Phase phase;
};
struct GaveUp {
  ThreadId thread;
  Duration after;
};

/// A step's trigger never fired.
struct NeverCame {
  StepId step;
};

/// The gateway's event loop has been kept from its other work for `longest_loop_block`.
struct LoopBlocked {
  Time since;
};
/// A caller had to wait for longer than its `timeout`.
struct AnsweredLate {
  Duration took;
};
/// From here on, the run rests on something that sandglass cannot vouch for.
struct Assumed {
  TextId what;
};

struct Paused {
  IncarnationId incarnation;
  bool has_expired = false;  ///< the platform has done it, and no gateway
};
struct Resumed {
  IncarnationId incarnation;
};
/// The backend failed a stop, which so had no effect.
struct StopFailed {
  IncarnationId incarnation;
  bool is_pause = false;
};
/// A caller was told of every sandbox, or of one that is another conversation's.
struct Listed {
  IncarnationId only = {};
};

/// A fault that waits for calls has hit one.
struct FaultHit {
  StepId step;
  TextId about;  ///< the name of the conversation whose sandbox the call concerned, if that is known
};
/// The caller's command needs longer than its provider allows one.
struct Outlasted {};
/// The caller has been in one method of its provider since then, not counting its command.
struct Stuck {
  Time since;
};

/// A tool call could read a file that another user's has left.
struct SawFile {
  IncarnationId incarnation;
  CallerId writer;
  TextId path;
  bool is_mounted;
};
/// A tool call worked in a folder of the host.
struct UsedMount {
  IncarnationId incarnation;
  TextId folder;
};

/// An `assert` in the adapter has failed, outside any invariant. The trace's `broken_rules` say which.
struct AssertFailed {};

/// Something that is made for one sandbox's sake, such as a Service, has come to be without it, or no longer
/// is.
struct Accessory {
  TextId what;
  bool is_left_over;
};

// The rest are recorded only in a detailed run.

/// A call to a service took effect, or failed to.
struct Call {
  /// Stands in `reply` for any error from Redis, such as that a script is not loaded.
  static constexpr int64_t error_reply = -1000;

  Service service;
  Status status;
  TextId operation;
  TextId subject;
  TextId lease;  ///< for the store, the key's value after the call
  int64_t reply;
  TextId sandbox = {};  ///< which one the subject is about; see `names_sandbox`
};
struct Spawned {
  TaskId task;
};
struct Logged {
  TextId level;
  TextId message;
};

}  // namespace event

struct Event {
  using What =
      std::variant<event::GatewayChanged, event::CallerBegan, event::CallerEnded, event::Retried,
                   event::Skipped, event::MethodBegan, event::MethodEnded, event::Got, event::Downloaded,
                   event::RequestSent, event::RequestLanded, event::FileServed, event::ClientOpened,
                   event::ClientClosed, event::Consulted, event::CallFailed, event::Created, event::Exposed,
                   event::StopSent, event::StopMissed, event::Ended, event::LeaseChanged, event::FaultStruck,
                   event::Waiting, event::ThreadDied, event::PhaseBegan, event::GaveUp, event::Call,
                   event::Spawned, event::Logged, event::NeverCame, event::LoopBlocked, event::AnsweredLate,
                   event::Assumed, event::Paused, event::Resumed, event::StopFailed, event::Listed,
                   event::FaultHit, event::Outlasted, event::Stuck, event::SawFile, event::UsedMount,
                   event::AssertFailed, event::Accessory>;

  Time at;
  GatewayId gateway;  ///< none: the world did it
  TaskId task;
  CallerId caller;  ///< on whose behalf
  StackId stack;
  What what;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&what);
  }
};

}  // namespace sandglass
