#include "sim/services/redis/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "model/basics/names.hpp"
#include "sim/services/redis/hashes.hpp"

namespace sandglass {
namespace {

using Kind = RedisReply::Kind;

bool is(std::string_view word, std::string_view lower) {
  return std::ranges::equal(word, lower, [](char given, char wanted) { return (given | 0x20) == wanted; });
}

[[noreturn]] void not_modelled(std::string_view what) {
  throw RunFailure(fmt::format("not modelled: the Redis {}", what));
}

RedisReply invalid_expiry(std::string_view command) {
  return error_reply(fmt::format("ERR invalid expire time in '{}' command", to_lower(command)));
}

Time expiry_after(const Keyspace& keys, int64_t amount, Duration unit) {
  if (amount > forever / unit / 2) not_modelled("expiry of more than 500 years");
  return keys.now() + std::max<int64_t>(amount, 0) * unit;
}

RedisReply get(Keyspace& keys, Words words) {
  const Keyspace::Entry* entry = keys.find(words[1]);
  if (entry == nullptr) return {};
  return entry->is_hash() ? wrong_type() : bulk_reply(entry->value);
}

struct SetOptions {
  bool only_new = false;
  bool only_existing = false;
  bool reply_old = false;
  bool keep_ttl = false;
  std::string_view amount;
  Duration unit{};
};

std::optional<SetOptions> parse_set_options(Words words) {
  SetOptions options;
  for (size_t index = 3; index < words.size(); ++index) {
    const std::string_view word = words[index];
    const Duration unit = is(word, "px") ? Duration{1ms} : Duration{1s};
    if (is(word, "nx") && !options.only_existing) {
      options.only_new = true;
    } else if (is(word, "xx") && !options.only_new) {
      options.only_existing = true;
    } else if (is(word, "get")) {
      options.reply_old = true;
    } else if (is(word, "keepttl") && options.unit == 0s) {
      options.keep_ttl = true;
    } else if ((is(word, "px") || is(word, "ex")) && index + 1 < words.size() && !options.keep_ttl &&
               (options.unit == 0s || options.unit == unit)) {
      options.unit = unit;
      options.amount = words[++index];
    } else if (is(word, "pxat") || is(word, "exat")) {
      not_modelled(fmt::format("option SET {}", word));
    } else {
      return std::nullopt;
    }
  }
  return options;
}

RedisReply set(Keyspace& keys, Words words) {
  const auto options = parse_set_options(words);
  if (!options) return error_reply("ERR syntax error");
  Time expires = Keyspace::never;
  if (options->unit > 0s) {
    const auto amount = parse_redis_integer(options->amount);
    if (!amount) return not_an_integer();
    if (*amount <= 0) return invalid_expiry("set");
    expires = expiry_after(keys, *amount, options->unit);
  }
  const Keyspace::Entry* old = keys.find(words[1]);
  RedisReply previous = options->reply_old ? get(keys, words) : RedisReply{};
  if (previous.kind == Kind::Error) return previous;
  if (old != nullptr ? options->only_new : options->only_existing) return previous;
  keys.set(words[1], words[2], options->keep_ttl && old != nullptr ? old->expires : expires);
  return options->reply_old ? previous : ok_reply();
}

RedisReply del(Keyspace& keys, Words words) {
  return integer_reply(std::ranges::count_if(words.subspan(1),
                                             [&](auto key) { return keys.erase(key, LeaseCause::Deleted); }));
}

RedisReply exists(Keyspace& keys, Words words) {
  return integer_reply(
      std::ranges::count_if(words.subspan(1), [&](auto key) { return keys.find(key) != nullptr; }));
}

template <class Unit>
RedisReply expire(Keyspace& keys, Words words) {
  if (words.size() > 3) not_modelled(fmt::format("option {} {}", words[0], words[3]));
  const auto amount = parse_redis_integer(words[2]);
  if (!amount) return not_an_integer();
  const Time expires = expiry_after(keys, *amount, Unit{1});
  Keyspace::Entry* entry = keys.find(words[1]);
  if (entry == nullptr) return integer_reply(0);
  entry->expires = expires;
  if (*amount <= 0) keys.erase(words[1], LeaseCause::Deleted);
  return integer_reply(1);
}

template <class Unit>
RedisReply time_to_live(Keyspace& keys, Words words) {
  const Keyspace::Entry* entry = keys.find(words[1]);
  if (entry == nullptr) return integer_reply(-2);
  if (entry->expires == Keyspace::never) return integer_reply(-1);
  return integer_reply((entry->expires - keys.now() + Duration{Unit{1}} / 2) / Unit{1});
}

RedisReply persist(Keyspace& keys, Words words) {
  Keyspace::Entry* entry = keys.find(words[1]);
  if (entry == nullptr || entry->expires == Keyspace::never) return integer_reply(0);
  entry->expires = Keyspace::never;
  return integer_reply(1);
}

template <int Sign>
RedisReply increment(Keyspace& keys, Words words) {
  const Keyspace::Entry* entry = keys.find(words[1]);
  const auto amount = words.size() > 2 ? parse_redis_integer(words[2]) : 1;
  const auto old = entry == nullptr ? 0 : parse_redis_integer(entry->value);
  if (amount && entry != nullptr && entry->is_hash()) return wrong_type();
  if (!amount || !old) return not_an_integer();
  int64_t sum = 0;
  if (__builtin_add_overflow(*old, Sign * *amount, &sum)) {
    return error_reply("ERR increment or decrement would overflow");
  }
  keys.set(words[1], std::to_string(sum), entry == nullptr ? Keyspace::never : entry->expires);
  return integer_reply(sum);
}

RedisReply flush(Keyspace& keys, Words words) {
  if (words.size() > 2 || (words.size() == 2 && !is(words[1], "sync") && !is(words[1], "async"))) {
    return error_reply("ERR syntax error");
  }
  keys.clear(LeaseCause::Deleted);
  return ok_reply();
}

RedisReply ping(Keyspace& /*keys*/, Words words) {
  if (words.size() > 2) return wrong_arity("ping");
  return words.size() == 2 ? bulk_reply(words[1]) : RedisReply{.kind = Kind::Simple, .text = "PONG"};
}

RedisReply server_time(Keyspace& keys, Words /*words*/) {
  const Duration now = first_instant + keys.now().time_since_epoch();
  return {.kind = Kind::Array,
          .items = {bulk_reply(std::to_string(now / 1s)), bulk_reply(std::to_string((now % 1s).count()))}};
}

struct Command {
  std::string_view name;
  int arity;  ///< words with the name; negative: at least that many
  RedisReply (*run)(Keyspace&, Words);
};

constexpr auto commands = std::to_array<Command>({
    {"get", 2, get},
    {"set", -3, set},
    {"pexpire", -3, expire<std::chrono::milliseconds>},
    {"del", -2, del},
    {"exists", -2, exists},
    {"expire", -3, expire<std::chrono::seconds>},
    {"pttl", 2, time_to_live<std::chrono::milliseconds>},
    {"ttl", 2, time_to_live<std::chrono::seconds>},
    {"persist", 2, persist},
    {"incr", 2, increment<1>},
    {"incrby", 3, increment<1>},
    {"decr", 2, increment<-1>},
    {"flushall", -1, flush},
    {"flushdb", -1, flush},
    {"ping", -1, ping},
    {"time", 1, server_time},
    {"hget", 3, hash_get},
    {"hset", -4, hash_set},
    {"hdel", -3, hash_delete},
    {"hexists", 3, hash_exists},
    {"hlen", 2, hash_length},
    {"hkeys", 2, hash_keys},
    {"hgetall", 2, hash_get_all},
    {"hincrby", 4, hash_increment},
});

const Command& command_for(Words words) {
  for (const Command& command : commands) {
    if (is(words[0], command.name)) return command;
  }
  not_modelled(fmt::format("command {}", words[0]));
}

bool fits(const Command& command, Words words) {
  return command.arity < 0 ? std::ssize(words) >= -command.arity : std::ssize(words) == command.arity;
}

}  // namespace

RedisReply run_key_command(Keyspace& keys, Words words) {
  const Command& command = command_for(words);
  return fits(command, words) ? command.run(keys, words) : wrong_arity(command.name);
}

bool arity_fits(Words words) {
  return fits(command_for(words), words);
}

RedisReply integer_reply(int64_t value) {
  return {.kind = Kind::Integer, .integer = value};
}

RedisReply bulk_reply(std::string_view text) {
  return {.kind = Kind::Bulk, .text = std::string{text}};
}

RedisReply ok_reply() {
  return {.kind = Kind::Simple, .text = "OK"};
}

RedisReply error_reply(std::string text) {
  return {.kind = Kind::Error, .text = std::move(text)};
}

RedisReply wrong_arity(std::string_view command) {
  return error_reply(fmt::format("ERR wrong number of arguments for '{}' command", command));
}

RedisReply wrong_type() {
  return error_reply("WRONGTYPE Operation against a key holding the wrong kind of value");
}

RedisReply not_an_integer() {
  return error_reply("ERR value is not an integer or out of range");
}

std::optional<int64_t> parse_redis_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool padded = text.starts_with("-0") || (text.starts_with('0') && text.size() > 1);
  if (error != std::errc{} || end != text.data() + text.size() || padded) return std::nullopt;
  return value;
}

}  // namespace sandglass
