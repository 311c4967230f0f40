#include "sim/services/service.hpp"

#include "model/catalog/adapter_outline.hpp"
#include "sim/services/injection.hpp"

// SQLite in a file. The guest runs the real library, and here its statements become calls of the run.
namespace sandglass {
namespace database_rows {
namespace {

struct Database final : Fake {
  explicit Database(RunContext& context) : run(context) {}

  RunContext& run;
};

/// As for a backup or a migration. Python's own patience is 5 s.
void draw_lock(FaultDraw& draw) {
  if (draw.hostile) return draw_up_to_two_minutes(draw);
  draw.step.lasts = draw.rng.between(1s, 15s);
}

// clang-format off
constexpr auto faults = std::to_array<Fault>({
    {Effect::StoreFailed,
     {Action::DatabaseLocked, "database-locked", "another process holds the lock of each SQLite file",
      Profile::Standard, {{}, {}, "sqlite"}, {Field::For}, {}},
     arm_fault, draw_lock,
     [](const Step& step, const BackendInfo&) {
       return FaultText{FaultText::Lane::Backend, "sees another process lock the database" + extent_of(step)};
     }},
});
// clang-format on

RunContext& run_of(const BridgeCall& call) {
  return call.world.get<Database>().run;
}

void begin_statement(const BridgeCall& call) {
  RunContext& run = run_of(call);
  const std::string verb{call.in.text()};
  const std::string text{call.in.text()};
  if (run.scenario.provider->has(Trait::Adapter) && !adapter_outline().may_use_sqlite)
    run.note(
        "a search draws database-locked only if the adapter or its project names SQLite: import sqlite3");
  if (run.triggers.watches_points()) run.triggers.before_call(Service::Database, verb, text, {});
  call.answer().none();
}

void end_statement(const BridgeCall& call) {
  const std::string_view verb = call.in.text();
  const std::string_view text = call.in.text();
  run_of(call).recorder.call(Service::Database, verb, text,
                             call.in.boolean() ? Status::Ok : Status::CommandFailed);
  call.answer().none();
}

void is_locked(const BridgeCall& call) {
  call.answer().boolean(run_of(call).armed.is_armed(Action::DatabaseLocked));
}

/// The fault explains nothing until a statement has had to wait for it.
void met_lock(const BridgeCall& call) {
  run_of(call).armed.strike(Action::DatabaseLocked);
  call.answer().none();
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"begin_statement", begin_statement},
    {"end_statement", end_statement},
    {"database_is_locked", is_locked},
    {"database_met_lock", met_lock},
});

}  // namespace
}  // namespace database_rows

extern constexpr ServiceInfo database_service{
    {}, database_rows::faults, database_rows::operations, [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<database_rows::Database>(world.run);
    }};

}  // namespace sandglass
