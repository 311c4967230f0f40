#include <fmt/core.h>

#include <thread>

#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"
#include "sim/services/redis/lua_engine.hpp"
#include "sim/services/redis/session.hpp"
#include "support/properties.hpp"
#include "support/real_redis.hpp"

// Must follow rapidcheck.h.
#include <rapidcheck/state.h>

// The fake is the model, and a real redis-server is the system that it must match.
namespace sandglass::test {
namespace {

using Line = std::vector<std::string>;

const Line& scripts() {
  static const Line sources{
      "return redis.call('GET', KEYS[1])",
      "return redis.call('SET', KEYS[1], ARGV[1], 'PX', 500000)",
      "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0",
      "return redis.call('SET', KEYS[1], 'own:' .. ARGV[1], 'NX')",
      "return redis.call('GET', KEYS[1]) == false",
      "return {type(redis.call('EXISTS', KEYS[1])), redis.call('PING').ok, #KEYS, #ARGV}",
      "return {1, 2.9, -2.9, 'x', true, false, {3, {}}, nil, 4}",
      "return tonumber(ARGV[1])",
      "return nil",
      "redis.call('SET', KEYS[1], 0.1) return redis.call('GET', KEYS[1])",
      "return redis.call('INCRBY', KEYS[1], 7)",
      "return redis.pcall('INCR', KEYS[1])",
      "return type(redis.pcall('INCR', KEYS[1]))",
      "return {pcall(redis.call, 'INCR', KEYS[1])}",
      "redis.call('SET', KEYS[1], 'half')\nreturn redis.call('INCR', KEYS[1])",
      "return redis.call('GET')",
      "return redis.call()",
      "return redis.call('GET', {})",
      "return redis.error_reply('MINE ' .. ARGV[1])",
      "return redis.error_reply('oops')",
      "return redis.status_reply('FINE')",
      "return {err = 'BAD thing'}",
      "error('thrown')",
      "return missing",
      "leaked = 1",
      "return ARGV[9] .. 'x'",
      "return string.sub(ARGV[1], 1, 2) .. string.format('%d', math.floor(2.5))",
      "this is not Lua",
      ("local t = setmetatable({}, {__index = function() return 7 end}) rawset(t, 'a', 1) "
       "return {t.a, t.b, rawget(t, 'b') == nil, getmetatable(t) ~= nil, rawequal(t, t), _VERSION}"),
      "return {xpcall(function() error('inner', 0) end, function(text) return text .. '!' end)}",
      "return cjson.encode({1, 2.5, ARGV[1], {key = false}, {}})",
      "return cjson.decode('{\"a\": [1, null, \"x\"]}').a[3] .. tostring(cjson.decode('null') == cjson.null)",
      "return cjson.decode(ARGV[1])",
      "return redis.sha1hex(ARGV[1])",
  };
  return sources;
}

std::string one_of(const Line& words) {
  return words[any_between<size_t>(0, words.size() - 1)];
}

// A key either outlives the test or expires in a `Doze`, so the real clock's exact pace does not matter.
Line any_command() {
  const std::string key = one_of({"a", "b", "c"});
  const std::string value = one_of({"1", "-5", "x", "", "007", "9223372036854775807", "own:x"});
  const std::string amount = one_of({"500000", "900000", "0", "-1", "1.5", "x"});
  const std::string script = one_of(scripts());
  const std::string option = one_of({"NX", "xx", "GET", "KEEPTTL", "nonsense"});
  const std::vector<Line> lines{
      {"GET", key},
      {"get", key, key},
      {"SET", key, value},
      {"SET", key, value, option},
      {"SET", key, value, option, one_of({"PX", "ex"}), amount},
      {"SET", key, value, option, one_of({"NX", "XX", "PX"})},
      {"DEL", key, "a"},
      {"EXISTS", key, "a"},
      {one_of({"PEXPIRE", "EXPIRE"}), key, amount},
      {one_of({"PTTL", "TTL", "PERSIST", "INCR", "DECR", "PING"}), key},
      {"INCRBY", key, value},
      {"HSET", key, one_of({"f", "g"}), value},
      {"HSET", key, "f", value, "g"},
      {one_of({"HGET", "HDEL", "HEXISTS"}), key, one_of({"f", "g"})},
      {one_of({"HGETALL", "HLEN", "HKEYS"}), key},
      {"HINCRBY", key, "f", value},
      {one_of({"FLUSHALL", "PING", "SET", "EVAL"})},
      {"EVAL", script, "1", key, value},
      {"EVAL", script, "1", key, value},
      {"EVAL", script, one_of({"-1", "3", "x"}), key, value},
      {"SCRIPT", "LOAD", script},
      {"SCRIPT", "EXISTS", sha1_hex(script), "0"},
      {"SCRIPT", "FLUSH"},
      {"EVALSHA", sha1_hex(script), "1", key, value},
  };
  return lines[any_between<size_t>(0, lines.size() - 1)];
}

Line any_collection_command() {
  const std::string key = one_of({"a", "l", "l", "s", "s", "z", "z"});
  const std::string list = one_of({"l", "l", "l", "b"});
  const std::string set = one_of({"s", "s", "s", "c"});
  const std::string item = one_of({"x", "y", "z", "1"});
  const std::string from = one_of({"0", "1", "-2", "9", "x"});
  const std::string to = one_of({"0", "2", "-1"});
  const std::string score = one_of({"1", "2.5", "-3", "inf", "x"});
  const std::string low = one_of({"-inf", "1", "(1", "x"});
  const std::string high = one_of({"+inf", "2.5", "(2.5"});
  const std::string side = one_of({"LEFT", "right"});
  const std::vector<Line> lines{
      {one_of({"LPUSH", "RPUSH", "LPUSHX", "RPUSHX"}), list, item, "y"},
      {one_of({"LPOP", "RPOP", "LLEN", "SCARD", "ZCARD", "TYPE", "STRLEN", "GETDEL", "UNLINK"}), key},
      {one_of({"LPOP", "RPOP", "LINDEX"}), list, from},
      {one_of({"LRANGE", "LTRIM"}), list, from, to},
      {one_of({"LSET", "LREM"}), list, from, item},
      {"LMOVE", list, key, side, "RIGHT"},
      {one_of({"RPOPLPUSH", "RENAME", "RENAMENX"}), list, key},
      {one_of({"BLPOP", "BRPOP", "BZPOPMIN"}), key, list, one_of({"0.001", "-1", "x"})},
      {one_of({"SADD", "SADD", "SREM", "SMISMEMBER"}), set, item, "y"},
      {"SISMEMBER", set, item},
      {"SMEMBERS", key},
      {one_of({"SUNION", "SINTER", "SDIFF"}), set, key},
      {"SMOVE", set, key, item},
      {"ZADD", "z", score, item},
      {"ZADD", "z", one_of({"NX", "XX", "GT", "LT"}), one_of({"CH", "INCR", "NX"}), score, item},
      {"ZINCRBY", "z", score, item},
      {one_of({"ZREM", "ZSCORE", "ZMSCORE", "ZRANK", "ZREVRANK"}), key, item},
      {one_of({"ZRANGE", "ZREVRANGE"}), "z", from, to, "WITHSCORES"},
      {"ZRANGE", "z", low, high, "BYSCORE", "LIMIT", "1", to},
      {one_of({"ZRANGEBYSCORE", "ZCOUNT", "ZREMRANGEBYSCORE"}), "z", low, high},
      {"ZREVRANGEBYSCORE", "z", high, low, "WITHSCORES"},
      {"ZREMRANGEBYRANK", "z", from, to},
      {one_of({"ZPOPMIN", "ZPOPMAX"}), "z", to},
      {"KEYS", one_of({"*", "[a-l]", "?x", "[^a]"})},
      {"SCAN", "0", "MATCH", one_of({"*", "[ls]"}), "COUNT", "1000"},
      {"SET", key, item, one_of({"EXAT", "PXAT"}), one_of({"1", "0"}), one_of({"GET", "NX"})},
      {one_of({"SETNX", "GETSET", "APPEND", "MSET", "MSETNX", "MGET"}), key, item},
      {"EXPIRE", key, "500000", one_of({"NX", "XX"})},
      {one_of({"HSETNX", "HMSET", "HMGET"}), key, "f", item},
  };
  return lines[any_between<size_t>(0, lines.size() - 1)];
}

std::string shown(const RedisReply& reply) {
  std::vector<std::string> items;
  items.reserve(reply.items.size());
  for (const RedisReply& item : reply.items) items.push_back(shown(item));
  return fmt::format("<{} {} '{}' [{}]>", static_cast<int>(reply.kind), reply.integer, reply.text,
                     join(items, " "));
}

/// Sorts what a server may give in any order.
RedisReply in_order(const Line& words, RedisReply reply) {
  if (contains(Names{"SMEMBERS", "SUNION", "SINTER", "SDIFF", "KEYS"}, words[0]))
    std::ranges::sort(reply.items, {}, &RedisReply::text);
  if (words[0] == "SCAN") std::ranges::sort(reply.items.at(1).items, {}, &RedisReply::text);
  return reply;
}

RedisReply on_fake(RedisServer& fake, const Line& words) {
  return fake.execute(std::vector<std::string_view>{words.begin(), words.end()});
}

using Command = rc::state::Command<RedisServer, RealRedis>;

class Send final : public Command {
 public:
  explicit Send(Line words = any_between(0, 1) == 0 ? any_command() : any_collection_command())
      : words_(std::move(words)) {}

  void apply(RedisServer& fake) const override { on_fake(fake, words_); }

  void run(const RedisServer& before, RealRedis& real) const override {
    RedisServer fake = before;
    RedisReply expected = on_fake(fake, words_);
    RedisReply actual = real.execute(words_);
    if (words_[0].ends_with("TTL") && expected.integer > 0) {
      // The real clock has moved on a little, and the fake's has not.
      RC_ASSERT(actual.integer <= expected.integer);
      RC_ASSERT(actual.integer > expected.integer * 2 / 3);
      return;
    }
    RC_ASSERT(shown(in_order(words_, actual)) == shown(in_order(words_, expected)));
  }

  void show(std::ostream& out) const override { out << join(words_, " | "); }

 private:
  Line words_;
};

/// Gives a key a millisecond to live, and lets it pass.
class Doze final : public Command {
 public:
  void apply(RedisServer& fake) const override {
    on_fake(fake, expire_);
    fake.keys.set_clock(fake.keys.now() + 2ms);
  }

  void run(const RedisServer& before, RealRedis& real) const override {
    Send{expire_}.run(before, real);
    std::this_thread::sleep_for(3ms);
  }

  void show(std::ostream& out) const override { out << "let " << expire_[1] << " expire"; }

 private:
  Line expire_{"PEXPIRE", one_of({"a", "b", "c"}), "1"};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(fake_redis)

BOOST_AUTO_TEST_CASE(it_answers_any_series_of_commands_as_a_real_server_does) {
  RealRedis real;
  LuaEngine lua;
  BOOST_TEST(rc::check([&] {
    real.execute({"FLUSHALL"});
    real.execute({"SCRIPT", "FLUSH"});
    rc::state::check(RedisServer{lua, {}}, real, [](const RedisServer& /*state*/) {
      return rc::gen::exec([]() -> std::shared_ptr<const Command> {
        if (any_between(0, 29) == 0) return std::make_shared<Doze>();
        return std::make_shared<Send>();
      });
    });
  }));
}

BOOST_AUTO_TEST_CASE(any_member_of_a_set_may_be_popped) {
  LuaEngine lua;
  std::set<std::string> popped;
  for (int millisecond = 0; millisecond < 40; ++millisecond) {
    RedisServer fake{lua, {}};
    fake.keys.set_clock(Time{millisecond * 1ms});
    on_fake(fake, {"SADD", "s", "a", "b", "c"});
    popped.insert(on_fake(fake, {"SPOP", "s"}).text);
    BOOST_TEST(on_fake(fake, {"SCARD", "s"}).integer == 2);
  }
  BOOST_TEST(popped.size() == 3U);
}

BOOST_AUTO_TEST_CASE(it_runs_every_script_as_a_real_server_does) {
  RealRedis real;
  LuaEngine lua;
  RedisServer fake{lua, {}};
  for (const std::string& script : scripts()) {
    for (const Line& words : {Line{"SET", "a", "text"}, {"EVAL", script, "1", "a", "12.5"}, {"GET", "a"}}) {
      BOOST_TEST(shown(on_fake(fake, words)) == shown(real.execute(words)));
    }
  }
}

BOOST_AUTO_TEST_CASE(it_runs_transactions_as_a_real_server_does) {
  RealRedis real;
  LuaEngine lua;
  const std::vector<Line> lines{{"MULTI"},
                                {"MULTI"},
                                {"EXEC"},
                                {"EXEC"},
                                {"DISCARD"},
                                {"UNWATCH"},
                                {"WATCH", "a"},
                                {"SET", "a", "x"},
                                {"INCR", "a"},
                                {"DEL", "a"},
                                {"GET"},
                                {"RPUSH", "a", "1"},
                                {"BLPOP", "b", "0.001"}};
  BOOST_TEST(rc::check([&] {
    for (const char* command : {"DISCARD", "UNWATCH", "FLUSHALL"}) real.execute({command});
    RedisServer fake{lua, {}};
    RedisSession session;
    for (int left = 12; left > 0; --left) {
      const Line& words = lines[any_between<size_t>(0, lines.size() - 1)];
      RC_LOG() << join(words, " ") << '\n';
      RC_ASSERT(shown(session.execute(fake, Names{words.begin(), words.end()})) ==
                shown(real.execute(words)));
    }
  }));
}

BOOST_AUTO_TEST_CASE(a_subscriber_is_answered_as_by_a_real_server) {
  RealRedis real;
  LuaEngine lua;
  RedisServer fake{lua, {}};
  RedisSession session;
  for (const Line& words : {Line{"SUBSCRIBE", "news"},
                            {"PSUBSCRIBE", "n*"},
                            {"PING"},
                            {"GET", "a"},
                            {"UNSUBSCRIBE"},
                            {"UNSUBSCRIBE"},
                            {"PUNSUBSCRIBE", "n*"},
                            {"GET", "a"}}) {
    const RedisReply reply = session.execute(fake, Names{words.begin(), words.end()});
    BOOST_TEST(shown(words[0].ends_with("SUBSCRIBE") ? reply.items.at(0) : reply) ==
               shown(real.execute(words)));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
