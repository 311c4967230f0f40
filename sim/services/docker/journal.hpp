#pragma once

#include <algorithm>

#include "sim/services/docker/container.hpp"

namespace sandglass {

/// The daemon's events. Whoever waits for something to change waits here.
class Journal {
 public:
  struct Entry {
    Time at;
    std::string kind;  ///< "container", "network", "volume" or "image"
    std::string action;
    std::string name;
    std::string detail;          ///< words, which depend on the action
    const Container* container;  ///< that it is about, or that uses the network or volume
  };

  explicit Journal(Kernel& kernel) : kernel_(kernel) {}

  void add(const Container& container, std::string_view action, std::string detail = {}) {
    add("container", action, container.facts().name, std::move(detail), &container);
  }

  void add(std::string_view kind, std::string_view action, std::string_view name, std::string detail,
           const Container* container = nullptr) {
    entries_.push_back({kernel_.now(), std::string{kind}, std::string{action}, std::string{name},
                        std::move(detail), container});
    wake();
  }

  /// For a change that is no event.
  void wake() {
    for (const TaskId task : waiting_) kernel_.unpark(task);
    waiting_.clear();
  }

  /// Returns whether it has come to be so in time.
  template <class Condition>
  bool wait_until(Condition is_so, Duration timeout) {
    const Time deadline = kernel_.now() + timeout;
    while (!is_so()) {
      const TaskId task = kernel_.current_task();
      waiting_.push_back(task);
      if (kernel_.park({.timeout = std::max(deadline - kernel_.now(), Duration{0})})) continue;
      std::erase(waiting_, task);
      return is_so();
    }
    return true;
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  Kernel& kernel_;
  std::vector<Entry> entries_;
  std::vector<TaskId> waiting_;
};

}  // namespace sandglass
