#pragma once

#include <functional>
#include <vector>

#include "model/scenario/scenario.hpp"
#include "sim/run/priorities.hpp"
#include "sim/run/recorder.hpp"
#include "sim/run/trigger_reader.hpp"

namespace sandglass {

/// Watches a run for the triggers of its steps, and suspends the tasks that they suspend.
class Triggers {
 public:
  Triggers(Kernel& kernel, const Scenario& scenario, Trace& trace, Recorder& recorder,
           const RunOptions& options);

  /// Told of each step whose trigger has fired. It must not block.
  std::function<void(StepId)> on_trigger;

  bool watches_points() const { return watches_points_; }
  bool watches_functions() const { return watches_functions_; }

  /// Whether a task stands still where it may be halfway through an update.
  bool holds_between_statements() const;

  // The running task is about to do one of these. Each blocks for as long as the task is suspended.
  void before_call(Service service, std::string_view operation, std::string_view subject,
                   std::string_view sandbox);
  void before_lock();
  void before_function(std::string_view place);

  /// Lets go the tasks that `step` suspended.
  void resume(StepId step);
  /// With no gateway, those of all.
  void resume(GatewayId gateway);

  /// Until when some step's trigger may still fire; `patience` goes for one with no `within`.
  std::optional<Time> last_deadline(Duration patience) const;
  /// Records the steps whose trigger has not fired, and ends every suspension.
  void give_up();
  void stop_recording_points();

 private:
  struct Waiting {
    StepId id;
    const Step* step;
    int64_t seen = 0;
  };

  struct Suspension {
    StepId step;
    TaskId task;
    GatewayId gateway;
    bool is_between_statements;
    bool struck = false;
  };

  void review_watch();
  void record_point(TriggerEvent moment, Service service, uint64_t subject);
  void read(const Event& event);
  /// Returns whether a step's trigger has fired.
  bool notice(const Occurrence& occurrence);
  bool matches(const Trigger& trigger, const Occurrence& occurrence) const;
  void pass_point(const Occurrence& occurrence);
  ThreadId thread_of(std::string_view sandbox) const;
  template <class Which>
  void resume_if(Which which);

  Kernel& kernel_;
  Trace& trace_;
  Recorder& recorder_;
  TriggerReader reader_;
  bool record_points_;
  std::optional<PriorityScheduler> scheduler_;
  bool watches_points_ = false;
  bool watches_functions_ = false;
  std::vector<Waiting> waiting_;
  std::vector<Suspension> suspensions_;
};

/// A step, with no action yet, that waits for exactly this point of a run that has recorded them.
Step step_at_point(const std::vector<Point>& points, size_t index, const std::vector<std::string>& gateways);

}  // namespace sandglass
