#pragma once

#include <array>
#include <variant>

#include "model/scenario/scenario.hpp"

namespace sandglass {

/// One key of a step: its name in a file and its place in `Step`.
struct StepField {
  Field field;
  std::string_view name;
  std::variant<std::string Step::*, bool Step::*, std::optional<int64_t> Step::*,
               std::optional<Duration> Step::*>
      member;
  int64_t largest = 0;
  bool may_be_negative = false;
};

inline constexpr auto step_fields = std::to_array<StepField>({
    {Field::On, "on", &Step::on},
    {Field::Thread, "thread", &Step::thread},
    {Field::User, "user", &Step::user},
    {Field::For, "for", &Step::lasts},
    {Field::Takes, "takes", &Step::takes},
    {Field::By, "by", &Step::by, 0, true},
    {Field::Timeout, "timeout", &Step::timeout, 0, true},
    {Field::Queued, "queued", &Step::queued},
    {Field::Async, "async", &Step::async},
    {Field::CancelAfter, "cancel_after", &Step::cancel_after},
    {Field::Retry, "retry", &Step::retry},
    {Field::Subagents, "subagents", &Step::subagents, 16},
    {Field::Size, "size", &Step::size, int64_t{16} << 30},
    {Field::Path, "path", &Step::path},
    {Field::Service, "service", &Step::service},
    {Field::Fails, "fails", &Step::fails},
    {Field::NoTools, "no_tools", &Step::no_tools},
    {Field::Signal, "signal", &Step::signal},
    {Field::Tree, "tree", &Step::tree},
    {Field::Beside, "beside", &Step::beside},
    {Field::Files, "files", &Step::files},
    {Field::Name, "name", &Step::name},
    {Field::Seed, "seed", &Step::seed, INT32_MAX},
    {Field::Rollback, "rollback", &Step::rollback},
});

inline bool is_set(const Step& step, const StepField& field) {
  return std::visit([&](auto member) { return step.*member != std::decay_t<decltype(step.*member)>{}; },
                    field.member);
}

inline void unset(Step& step, const StepField& field) {
  std::visit([&](auto member) { step.*member = {}; }, field.member);
}

}  // namespace sandglass
