#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "sim/run/callers.hpp"
#include "sim/services/service.hpp"

// Joins what the services and the applications declare into the tables that model/ looks things up in.
namespace sandglass {
namespace {

constexpr auto own_steps = std::to_array<ActionInfo>({
    {Action::Start,
     "start",
     "a gateway starts",
     Profile::Steady,
     {},
     {Field::On},
     {Field::OwnConfig, Field::Tree}},
    {Action::Resume, "resume", "suspended tasks go on", Profile::Steady, {}, {}, {Field::On}},
});

/// Rows that two applications share are listed once.
template <class Number, class Row>
void add_numbered(std::map<Number, Row>& rows, Number number, const Row& row) {
  const std::string_view taken_by = rows.emplace(number, row).first->second.name;
  if (taken_by != row.name)
    throw std::logic_error(fmt::format("{} has the number of {}", row.name, taken_by));
}

struct Catalog {
  Catalog() {
    std::map<Backend, BackendInfo> numbered_backends;
    std::map<Action, ActionInfo> numbered_actions;
    for (const ActionInfo& step : own_steps) add_numbered(numbered_actions, step.action, step);
    for (const Application* application : applications()) {
      for (const ActionInfo& step : application->callers.steps) {
        add_numbered(numbered_actions, step.action, step);
        work.insert(step.action);
      }
    }
    for (const ServiceInfo* service : services()) {
      for (const BackendInfo& backend : service->backends)
        add_numbered(numbered_backends, backend.backend, backend);
      for (const Fault& fault : service->faults) {
        add_numbered(numbered_actions, fault.step.action, fault.step);
        fault_by_number.at(static_cast<size_t>(fault.step.action)) = &fault;
      }
    }
    for (const auto& [number, backend] : numbered_backends) {
      if (static_cast<size_t>(number) != backends.size())
        throw std::logic_error(fmt::format("{} skips a backend's number", backend.name));
      backends.push_back(backend);
    }
    for (const auto& [number, action] : numbered_actions) {
      position_by_number.at(static_cast<size_t>(number)) = actions.size();
      actions.push_back(action);
      if (fault_by_number.at(static_cast<size_t>(number)) != nullptr) faults.push_back(action);
    }
  }

  std::vector<BackendInfo> backends;
  std::vector<ActionInfo> actions;
  std::vector<ActionInfo> faults;
  EnumSet<Action> work;
  std::array<size_t, most_actions> position_by_number{};
  std::array<const Fault*, most_actions> fault_by_number{};
};

const Catalog& catalog() {
  static const Catalog joined;
  return joined;
}

}  // namespace

std::span<const BackendInfo> backends() {
  return catalog().backends;
}

const BackendInfo& info(Backend backend) {
  return catalog().backends.at(static_cast<size_t>(backend));
}

std::span<const ActionInfo> actions() {
  return catalog().actions;
}

std::span<const ActionInfo> faults() {
  return catalog().faults;
}

const ActionInfo& info(Action action) {
  return catalog().actions[catalog().position_by_number.at(static_cast<size_t>(action))];
}

const Fault& fault_of(Action action) {
  return *catalog().fault_by_number.at(static_cast<size_t>(action));
}

bool is_fault(Action action) {
  return catalog().fault_by_number.at(static_cast<size_t>(action)) != nullptr;
}

bool is_work(Action action) {
  return catalog().work.contains(action);
}

bool applies(const ActionInfo& action, const ProviderInfo& provider, Backend backend) {
  const auto& own_work = provider.application->callers.steps;
  if (is_work(action.action) && std::ranges::count(own_work, action.action, &ActionInfo::action) == 0)
    return false;
  return action.needs.met_by(provider, backend);
}

}  // namespace sandglass
