#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "campaign/workers/line_socket.hpp"
#include "campaign/workers/python_host.hpp"

namespace sandglass {

using Json = nlohmann::ordered_json;

/// Worker processes, native or Python. They start when first needed, and none outlives the pool.
class WorkerPool {
 public:
  WorkerPool(std::optional<PythonHost> host, int size)
      : host_(std::move(host)), size_(static_cast<size_t>(size)) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  struct Job {
    std::string request;
    std::function<void(const Json& value)> on_value;
    /// The job threw, or two workers died of it.
    std::function<void(const std::string& error)> on_error;
    std::string doing{};  ///< for the message if a worker dies
    std::function<void(const std::string& error)>
        on_spin{};  ///< in place of `on_error`, if a worker died of one
    /// If it has one, a signal ends the job half done, and its worker.
    std::function<void()> on_interrupt{};
    bool retried = false;
  };

  /// Asks `next` for a job whenever a worker is free, until it has none and none is running.
  void run(const std::function<std::optional<Job>()>& next);
  /// The value of one job. Throws RunFailure.
  Json ask(const Json& request);
  /// The same, for what a signal should not wait for.
  std::optional<Json> ask_until_interrupted(const Json& request);
  /// Gives the same job to every worker that has been started.
  void broadcast(const Job& job);

  /// Within a job's `on_value`: its worker ends, and a new one starts when it is needed.
  void replace_answering_worker() { replaces_answering_ = true; }

  /// Within a job's `on_value`: the jobs that still run are not needed, and end with their workers.
  void drop_other_jobs();

  /// Ends the workers, to free their memory. New ones start when they are needed.
  void rest();

  bool hosts_guest() const { return host_.has_value(); }
  const PythonHost& host() const { return *host_; }
  uint64_t code_fingerprint() const { return host_ ? host_->fingerprint : 0; }
  /// Both are empty for native workers.
  std::filesystem::path checkout() const { return host_ ? host_->checkout : ""; }
  std::filesystem::path python() const { return host_ ? host_->python : ""; }
  size_t size() const { return size_; }

 private:
  struct Worker {
    Worker(pid_t its_pid, int descriptor) : pid(its_pid), socket(descriptor) {}

    pid_t pid;
    LineSocket socket;
    std::optional<Job> job;
  };

  void assign(Job job);
  Worker& free_worker();
  [[noreturn]] void become_worker(int socket, pid_t parent) const;
  void finish_one();
  void abandon_jobs();
  size_t busy() const;

  std::optional<PythonHost> host_;
  size_t size_;
  std::list<Worker> workers_;
  bool replaces_answering_ = false;
};

}  // namespace sandglass
