#include <fmt/core.h>

#include <array>
#include <cmath>

#include "sim/services/redis/commands.hpp"

namespace sandglass::redis {
namespace strings {
namespace {

RedisReply value_of(Keyspace& keys, std::string_view key) {
  const Keyspace::Entry* entry = keys.find(key);
  if (entry == nullptr) return {};
  return entry->is_string() ? bulk_reply(entry->value) : wrong_type();
}

bool failed(const RedisReply& reply) {
  return reply.kind == RedisReply::Kind::Error;
}

void set_keeping_expiry(Keyspace& keys, std::string_view key, std::string_view value) {
  const Keyspace::Entry* entry = keys.find(key);
  keys.set(key, value, entry == nullptr ? Keyspace::never : entry->expires);
}

struct ExpiryOption {
  std::string_view name;
  Duration unit;
  bool from_1970;
};
constexpr auto expiry_options = std::to_array<ExpiryOption>(
    {{"ex", 1s, false}, {"px", 1ms, false}, {"exat", 1s, true}, {"pxat", 1ms, true}});

/// Those of SET, or of GETEX.
struct Options {
  bool only_new = false;
  bool only_existing = false;
  bool reply_old = false;
  bool keep_ttl = false;
  bool persist = false;
  const ExpiryOption* expiry = nullptr;
  std::string_view amount;
};

std::optional<Options> parse_options(Words words, bool for_set) {
  Options options;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string_view word = words[index];
    const auto* expiry =
        std::ranges::find_if(expiry_options, [&](auto& each) { return is_word(word, each.name); });
    if (for_set && is_word(word, "nx") && !options.only_existing) {
      options.only_new = true;
    } else if (for_set && is_word(word, "xx") && !options.only_new) {
      options.only_existing = true;
    } else if (for_set && is_word(word, "get")) {
      options.reply_old = true;
    } else if (is_word(word, for_set ? "keepttl" : "persist") && options.expiry == nullptr) {
      (for_set ? options.keep_ttl : options.persist) = true;
    } else if (expiry != expiry_options.end() && index + 1 < words.size() && !options.keep_ttl &&
               !options.persist && (options.expiry == nullptr || options.expiry == expiry)) {
      options.expiry = expiry;
      options.amount = words[++index];
    } else {
      return std::nullopt;
    }
  }
  return options;
}

/// Gives an error, or nil.
RedisReply read_expiry(const Keyspace& keys, std::string_view command, const Options& options,
                       Time& expires) {
  if (options.expiry == nullptr) return {};
  const auto amount = parse_redis_integer(options.amount);
  if (!amount) return not_an_integer();
  if (*amount <= 0) return invalid_expiry(command);
  expires = expiry_at(keys, *amount, options.expiry->unit, options.expiry->from_1970);
  return {};
}

RedisReply set_with(Keyspace& keys, Words words, std::string_view value, const Options& options) {
  Time expires = Keyspace::never;
  if (RedisReply error = read_expiry(keys, words[0], options, expires); failed(error)) return error;
  const Keyspace::Entry* old = keys.find(words[1]);
  RedisReply previous = options.reply_old ? value_of(keys, words[1]) : RedisReply{};
  if (failed(previous) || (old != nullptr ? options.only_new : options.only_existing)) return previous;
  keys.set(words[1], value, options.keep_ttl && old != nullptr ? old->expires : expires);
  return options.reply_old ? previous : ok_reply();
}

RedisReply set(Keyspace& keys, Words words) {
  const auto options = parse_options(words.subspan(3), true);
  return options ? set_with(keys, words, words[2], *options) : syntax_error();
}

template <size_t Option>
RedisReply set_expiring(Keyspace& keys, Words words) {
  return set_with(keys, words, words[3], {.expiry = &expiry_options[Option], .amount = words[2]});
}

RedisReply set_if_new(Keyspace& keys, Words words) {
  return integer_reply(set_with(keys, words, words[2], {.only_new = true, .amount = {}}) == ok_reply() ? 1
                                                                                                       : 0);
}

RedisReply get_and_set(Keyspace& keys, Words words) {
  return set_with(keys, words, words[2], {.reply_old = true, .amount = {}});
}

RedisReply get_and_delete(Keyspace& keys, Words words) {
  RedisReply value = value_of(keys, words[1]);
  if (!failed(value)) keys.erase(words[1], LeaseCause::Deleted);
  return value;
}

RedisReply get_and_expire(Keyspace& keys, Words words) {
  const auto options = parse_options(words.subspan(2), false);
  if (!options) return syntax_error();
  RedisReply value = value_of(keys, words[1]);
  if (value.kind != RedisReply::Kind::Bulk) return value;
  Time expires = Keyspace::never;
  if (RedisReply error = read_expiry(keys, words[0], *options, expires); failed(error)) return error;
  const bool persists = options->persist && keys.find(words[1])->expires != Keyspace::never;
  if (options->expiry != nullptr || persists) keys.set(words[1], value.text, expires);
  return value;
}

RedisReply get_many(Keyspace& keys, Words words) {
  RedisReply values = array_reply();
  for (const std::string_view key : words.subspan(1)) {
    RedisReply value = value_of(keys, key);
    values.items.push_back(failed(value) ? RedisReply{} : std::move(value));
  }
  return values;
}

template <bool OnlyNew>
RedisReply set_many(Keyspace& keys, Words words) {
  if (words.size() % 2 == 0) return wrong_arity(OnlyNew ? "msetnx" : "mset");
  for (size_t index = 1; OnlyNew && index < words.size(); index += 2) {
    if (keys.find(words[index]) != nullptr) return integer_reply(0);
  }
  for (size_t index = 1; index < words.size(); index += 2)
    keys.set(words[index], words[index + 1], Keyspace::never);
  return OnlyNew ? integer_reply(1) : ok_reply();
}

RedisReply length(Keyspace& keys, Words words) {
  const RedisReply value = value_of(keys, words[1]);
  return failed(value) ? value : integer_reply(std::ssize(value.text));
}

RedisReply append(Keyspace& keys, Words words) {
  RedisReply value = value_of(keys, words[1]);
  if (failed(value)) return value;
  set_keeping_expiry(keys, words[1], value.text += words[2]);
  return integer_reply(std::ssize(value.text));
}

template <int Sign>
RedisReply increment(Keyspace& keys, Words words) {
  const auto amount = words.size() > 2 ? parse_redis_integer(words[2]) : 1;
  if (!amount) return not_an_integer();
  if (Sign < 0 && *amount == INT64_MIN) return error_reply("ERR decrement would overflow");
  RedisReply value = value_of(keys, words[1]);
  if (failed(value)) return value;
  const auto old = value.kind == RedisReply::Kind::Nil ? 0 : parse_redis_integer(value.text);
  if (!old) return not_an_integer();
  int64_t sum = 0;
  if (__builtin_add_overflow(*old, Sign * *amount, &sum))
    return error_reply("ERR increment or decrement would overflow");
  set_keeping_expiry(keys, words[1], std::to_string(sum));
  return integer_reply(sum);
}

constexpr auto table = std::to_array<Command>({
    {"get", 2, [](Keyspace& keys, Words words) { return value_of(keys, words[1]); }},
    {"set", -3, set},
    {"setex", 4, set_expiring<0>},
    {"psetex", 4, set_expiring<1>},
    {"setnx", 3, set_if_new},
    {"getset", 3, get_and_set},
    {"getdel", 2, get_and_delete},
    {"getex", -2, get_and_expire},
    {"mget", -2, get_many},
    {"mset", -3, set_many<false>},
    {"msetnx", -3, set_many<true>},
    {"strlen", 2, length},
    {"append", 3, append},
    {"incr", 2, increment<1>},
    {"incrby", 3, increment<1>},
    {"decr", 2, increment<-1>},
    {"decrby", 3, increment<-1>},
});

}  // namespace
}  // namespace strings

std::span<const Command> string_commands() {
  return strings::table;
}

}  // namespace sandglass::redis
