#include <algorithm>
#include <array>

#include "model/basics/names.hpp"
#include "sim/services/redis/commands.hpp"

namespace sandglass::redis {
namespace hashes {
namespace {

using Hash = Keyspace::Hash;

RedisReply value_of(const Hash& hash, std::string_view name) {
  const auto field = std::ranges::find(hash, name, &Hash::value_type::first);
  return field == hash.end() ? RedisReply{} : bulk_reply(field->second);
}

bool has(const Hash& hash, std::string_view name) {
  return std::ranges::count(hash, name, &Hash::value_type::first) > 0;
}

/// Returns whether the field is new.
bool put(Hash& hash, std::string_view name, std::string_view value) {
  const auto field = std::ranges::find(hash, name, &Hash::value_type::first);
  const bool is_new = field == hash.end();
  (is_new ? hash.emplace_back(name, "") : *field).second = value;
  return is_new;
}

RedisReply get(Keyspace& keys, Words words) {
  return read_as<Hash>(keys, words[1], [&](const Hash& hash) { return value_of(hash, words[2]); });
}

RedisReply get_many(Keyspace& keys, Words words) {
  return read_as<Hash>(keys, words[1], [&](const Hash& hash) {
    RedisReply values = array_reply();
    for (const std::string_view name : words.subspan(2)) values.items.push_back(value_of(hash, name));
    return values;
  });
}

template <bool Counts>
RedisReply set(Keyspace& keys, Words words) {
  if (words.size() % 2 != 0) return wrong_arity(to_lower(words[0]));
  return write_as<Hash>(keys, words[1], [&](Hash& hash, bool& changed) {
    changed = true;
    int64_t added = 0;
    for (size_t index = 2; index < words.size(); index += 2)
      added += put(hash, words[index], words[index + 1]) ? 1 : 0;
    return Counts ? integer_reply(added) : ok_reply();
  });
}

RedisReply set_if_new(Keyspace& keys, Words words) {
  return write_as<Hash>(keys, words[1], [&](Hash& hash, bool& /*changed*/) {
    return integer_reply(!has(hash, words[2]) && put(hash, words[2], words[3]) ? 1 : 0);
  });
}

RedisReply erase(Keyspace& keys, Words words) {
  return write_as<Hash>(keys, words[1], [&](Hash& hash, bool& /*changed*/) {
    const auto named = [&](const auto& field) { return contains(words.subspan(2), field.first); };
    return integer_reply(static_cast<int64_t>(std::erase_if(hash, named)));
  });
}

RedisReply exists(Keyspace& keys, Words words) {
  return read_as<Hash>(keys, words[1],
                       [&](const Hash& hash) { return integer_reply(has(hash, words[2]) ? 1 : 0); });
}

template <bool WithNames, bool WithValues>
RedisReply list(Keyspace& keys, Words words) {
  return read_as<Hash>(keys, words[1], [](const Hash& hash) {
    RedisReply reply = array_reply();
    for (const auto& [name, value] : hash) {
      if (WithNames) reply.items.push_back(bulk_reply(name));
      if (WithValues) reply.items.push_back(bulk_reply(value));
    }
    return reply;
  });
}

RedisReply increment(Keyspace& keys, Words words) {
  const auto amount = parse_redis_integer(words[3]);
  if (!amount) return not_an_integer();
  return write_as<Hash>(keys, words[1], [&](Hash& hash, bool& changed) {
    const auto old = has(hash, words[2]) ? parse_redis_integer(value_of(hash, words[2]).text) : 0;
    if (!old) return error_reply("ERR hash value is not an integer");
    int64_t sum = 0;
    if (__builtin_add_overflow(*old, *amount, &sum))
      return error_reply("ERR increment or decrement would overflow");
    changed = true;
    put(hash, words[2], std::to_string(sum));
    return integer_reply(sum);
  });
}

RedisReply scan(Keyspace& keys, Words words) {
  return read_as<Hash>(keys, words[1], [&](const Hash& hash) {
    return scan_page(words.subspan(2), {hash.begin(), hash.end()}, nullptr);
  });
}

constexpr auto table = std::to_array<Command>({
    {"hget", 3, get},
    {"hmget", -3, get_many},
    {"hset", -4, set<true>},
    {"hmset", -4, set<false>},
    {"hsetnx", 4, set_if_new},
    {"hdel", -3, erase},
    {"hexists", 3, exists},
    {"hlen", 2, size_of<Hash>},
    {"hkeys", 2, list<true, false>},
    {"hvals", 2, list<false, true>},
    {"hgetall", 2, list<true, true>},
    {"hincrby", 4, increment},
    {"hscan", -3, scan},
});

}  // namespace
}  // namespace hashes

std::span<const Command> hash_commands() {
  return hashes::table;
}

}  // namespace sandglass::redis
