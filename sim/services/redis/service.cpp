#include "sim/services/service.hpp"

#include "model/ledger.hpp"
#include "sim/services/injection.hpp"
#include "sim/services/redis/lua_engine.hpp"
#include "sim/services/redis/redis.hpp"

namespace sandglass {
namespace redis_rows {
namespace {

using enum Field;
using enum Profile;
using Lane = FaultText::Lane;

RedisServer& server_of(const Injection& fault) {
  return fault.world.fakes.get<Redis>().server();
}

void flush(const Injection& fault) {
  Keyspace& keys = server_of(fault).keys;
  if (keys.keys().empty()) return;
  fault.struck();
  keys.clear(LeaseCause::Lost);
}

void evict_key(const Injection& fault) {
  RunContext& run = fault.world.run;
  Keyspace& keys = server_of(fault).keys;
  std::vector<std::string> candidates = keys.keys();
  if (!fault.step.thread.empty()) {
    const Incarnation* sandbox = fault.world.fleet.newest_of(fault.step.thread);
    std::erase_if(candidates, [&](const std::string& key) {
      const auto leased = run.leased_sandbox(key);
      return sandbox == nullptr || !leased || !names_sandbox(*leased, sandbox->name);
    });
  }
  if (candidates.empty()) return;
  fault.struck();
  const auto pick = static_cast<size_t>(candidates.size() == 1 ? 0 : run.draw(Choice::EvictedKey));
  keys.erase(candidates[pick % candidates.size()], LeaseCause::Lost);
}

/// Only `hostile` lets an outage outlast a lease, or cut off a single gateway.
void draw_outage(FaultDraw& draw) {
  const Scenario& scenario = draw.scenario;
  const Duration lease = std::min<Duration>(Settings{scenario.config, *scenario.provider}.lease, 10min);
  draw.step.lasts = draw.rng.spread(1s, draw.hostile ? 3 * lease : lease * 9 / 10);
  draw.on_one_gateway = draw.hostile && draw.rng.one_in(2);
}

constexpr Needs uses_redis{{BackendTrait::Remote}, {}, "redis"};

// clang-format off
constexpr auto faults = std::to_array<Fault>({
    {Effect::LeaseVanished,
     {Action::RedisFlush, "redis-flush", "Redis loses every key", Standard, uses_redis, {}, {}},
     flush, draw_nothing,
     [](const Step&, const BackendInfo&) { return FaultText{Lane::Store, "is flushed, and loses every lease"}; }},

    {Effect::LeaseVanished,
     {Action::RedisEvict, "redis-evict", "Redis evicts one key", Standard, uses_redis, {}, {Thread}},
     evict_key, draw_nothing,
     [](const Step&, const BackendInfo&) { return FaultText{Lane::Store, "evicts a key"}; }},

    {Effect::StoreFailed,
     {Action::RedisOutage, "redis-outage", "Redis is out of reach", Standard, uses_redis, {For}, {On}},
     arm_fault, draw_outage,
     [](const Step& step, const BackendInfo&) { return FaultText{Lane::Store, "is out of reach" + extent_of(step)}; }},

    {Effect::StoreFailed,
     {Action::ScriptFlush, "script-flush", "Redis loses its script cache", Hostile, uses_redis, {}, {}},
     [](const Injection& fault) { if (server_of(fault).forget_scripts()) fault.struck(); }, draw_nothing,
     [](const Step&, const BackendInfo&) { return FaultText{Lane::Store, "loses its script cache"}; }},
});
// clang-format on

void write_reply(bridge::Writer& out, const RedisReply& reply) {
  using Kind = RedisReply::Kind;
  if (reply.kind == Kind::Nil) {
    out.none();
  } else if (reply.kind == Kind::Bulk) {
    out.raw(reply.text);
  } else if (reply.kind == Kind::Integer && reply.integer == static_cast<int32_t>(reply.integer)) {
    out.integer(static_cast<int32_t>(reply.integer));
  } else if (reply.kind == Kind::Integer) {
    out.tuple(2).text(":").text(std::to_string(reply.integer));
  } else if (reply.kind == Kind::Array) {
    out.tuple(2).text("*").tuple(reply.items.size());
    for (const RedisReply& item : reply.items) write_reply(out, item);
  } else {
    out.tuple(2).text(reply.kind == Kind::Error ? "-" : "+").text(reply.text);
  }
}

void command(const BridgeCall& call) {
  const auto words = call.texts();
  if (words.empty()) throw RunFailure("the guest sent Redis an empty command");
  const auto reply = call.world.redis.command(words, call.in.duration());
  write_reply(call.reply_with(reply.status), reply.value);
}

void connect(const BridgeCall& call) {
  const size_t connection = call.world.get<Redis>().connect();
  call.answer().integer(static_cast<int32_t>(connection));
}

void disconnect(const BridgeCall& call) {
  call.world.get<Redis>().disconnect(static_cast<size_t>(call.in.integer()));
  call.answer().none();
}

void command_on(const BridgeCall& call) {
  const auto connection = static_cast<size_t>(call.in.integer());
  const auto words = call.texts();
  const auto reply = call.world.get<Redis>().command_on(connection, words, call.in.duration());
  write_reply(call.reply_with(reply.status), reply.value);
}

void next_message(const BridgeCall& call) {
  const RedisReply message = call.world.get<Redis>().next_message(static_cast<size_t>(call.in.integer()));
  write_reply(call.answer(), message);
}

constexpr auto operations = std::to_array<BridgeOperation>({
    {"redis", command},
    {"redis_connect", connect},
    {"redis_disconnect", disconnect},
    {"redis_on", command_on},
    {"redis_next_message", next_message},
});

}  // namespace
}  // namespace redis_rows

extern constexpr ServiceInfo redis_service{
    {}, redis_rows::faults, redis_rows::operations, [](World& world) -> std::unique_ptr<Fake> {
      return std::make_unique<Redis>(world.run, world.cache.get<LuaEngine>());
    }};

}  // namespace sandglass
