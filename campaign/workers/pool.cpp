#include "campaign/workers/pool.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

#include "campaign/workers/interruption.hpp"
#include "campaign/workers/jobs.hpp"
#include "campaign/workers/worker.hpp"
#include "model/basics/errors.hpp"
#include "providers/native_factory.hpp"

namespace sandglass {
namespace {

struct Death {
  std::string cause;
  bool is_spin = false;
};

Death end_worker(pid_t pid) {
  int status = 0;
  waitpid(pid, &status, 0);
  if (!WIFSIGNALED(status)) return {fmt::format("a worker exited with status {}", WEXITSTATUS(status))};
  if (WTERMSIG(status) == SIGPROF)
    return {"the guest spins outside Python: one run used minutes of CPU time", true};
  return {fmt::format("a worker died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))};
}

std::optional<Json> answer_to(WorkerPool& workers, const Json& request, std::function<void()> on_interrupt) {
  std::optional<Json> answer;
  std::optional<WorkerPool::Job> job{{dump(request), [&](const Json& value) { answer = value; },
                                      [](const std::string& error) { throw RunFailure(error); }}};
  job->on_interrupt = std::move(on_interrupt);
  workers.run([&] { return std::exchange(job, std::nullopt); });
  return answer;
}

}  // namespace

WorkerPool::~WorkerPool() {
  rest();
}

void WorkerPool::rest() {
  for (const Worker& worker : workers_) kill(worker.pid, SIGKILL);
  for (const Worker& worker : workers_) waitpid(worker.pid, nullptr, 0);
  workers_.clear();
}

void WorkerPool::run(const std::function<std::optional<Job>()>& next) {
  while (true) {
    while (busy() < size_) {
      auto job = next();
      if (!job) break;
      assign(std::move(*job));
    }
    if (busy() == 0) return;
    finish_one();
  }
}

Json WorkerPool::ask(const Json& request) {
  return answer_to(*this, request, {}).value_or(Json{});
}

std::optional<Json> WorkerPool::ask_until_interrupted(const Json& request) {
  return interrupted() ? std::nullopt : answer_to(*this, request, [] {});
}

void WorkerPool::broadcast(const Job& job) {
  for (Worker& worker : workers_) {
    worker.socket.send(job.request);
    worker.job = job;
  }
  while (busy() > 0) finish_one();
}

void WorkerPool::assign(Job job) {
  Worker& worker = free_worker();
  worker.socket.send(job.request);
  worker.job = std::move(job);
}

WorkerPool::Worker& WorkerPool::free_worker() {
  for (Worker& worker : workers_) {
    if (!worker.job) return worker;
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw RunFailure(fmt::format("cannot make a socket for a worker: {}", std::strerror(errno)));
  }
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) throw RunFailure(fmt::format("cannot start a worker: {}", std::strerror(errno)));
  if (pid == 0) become_worker(ends[1], parent);
  close(ends[1]);
  return workers_.emplace_back(pid, ends[0]);
}

void WorkerPool::become_worker(int socket, pid_t parent) const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  // A terminal sends these to every process, and the parent needs its workers to wind up.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  // Standard output is the parent's, for the result alone.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  if (host_) {
    fcntl(socket, F_SETFD, 0);
    host_->exec_worker(socket);
    _exit(1);
  }
  NativeFactory factory;
  serve_jobs(socket, factory, {});
  _exit(0);
}

void WorkerPool::finish_one() {
  std::vector<pollfd> sockets;
  for (const Worker& worker : workers_)
    sockets.push_back({worker.job ? worker.socket.descriptor() : -1, POLLIN, 0});
  constexpr int grace_ms = 500;
  const bool was_interrupted = interrupted();
  const int answers = poll(sockets.data(), sockets.size(), grace_ms);
  if (answers == 0 && was_interrupted) abandon_jobs();
  if (answers <= 0) return;
  const auto ready = std::ranges::find_if(sockets, [](const pollfd& socket) { return socket.revents != 0; });
  const auto worker = std::next(workers_.begin(), ready - sockets.begin());
  Job job = *std::exchange(worker->job, std::nullopt);
  const auto line = worker->socket.receive();
  if (!line) {
    const auto [cause, is_spin] = end_worker(worker->pid);
    workers_.erase(worker);
    // A worker that is killed from outside says nothing about its job. One that spins would only spin again.
    if (is_spin && job.on_spin) return job.on_spin(cause);
    if (job.retried || is_spin) return job.on_error(cause);
    std::cerr << fmt::format("sandglass: {}{}; another takes over\n", cause,
                             job.doing.empty() ? "" : " in " + job.doing);
    job.retried = true;
    return assign(std::move(job));
  }
  const Json reply = Json::parse(*line);
  replaces_answering_ = false;
  if (reply.contains("needs"))
    throw NeedsRealPackage(reply.at("error").get<std::string>(), reply.at("needs").get<std::string>());
  if (reply.contains("error")) {
    job.on_error(reply.at("error").get<std::string>());
  } else {
    job.on_value(reply.at("value"));
  }
  if (!replaces_answering_) return;
  kill(worker->pid, SIGKILL);
  end_worker(worker->pid);
  workers_.erase(worker);
}

void WorkerPool::drop_other_jobs() {
  workers_.remove_if([](const Worker& worker) {
    if (!worker.job) return false;
    kill(worker.pid, SIGKILL);
    end_worker(worker.pid);
    return true;
  });
}

void WorkerPool::abandon_jobs() {
  workers_.remove_if([](const Worker& worker) {
    if (!worker.job || !worker.job->on_interrupt) return false;
    kill(worker.pid, SIGKILL);
    end_worker(worker.pid);
    worker.job->on_interrupt();
    return true;
  });
}

size_t WorkerPool::busy() const {
  return static_cast<size_t>(
      std::ranges::count_if(workers_, [](const Worker& worker) { return worker.job.has_value(); }));
}

}  // namespace sandglass
