#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/basics/hash.hpp"
#include "sim/services/redis/commands.hpp"

// The commands for keys of any type, and for the server.
namespace sandglass::redis {
namespace any_key {
namespace {

std::string type_of(const Keyspace::Entry* entry) {
  constexpr auto names = std::to_array<const char*>({"string", "hash", "list", "set", "zset"});
  return entry == nullptr ? "none" : names.at(entry->collection.index());
}

RedisReply erase(Keyspace& keys, Words words) {
  return integer_reply(std::ranges::count_if(words.subspan(1),
                                             [&](auto key) { return keys.erase(key, LeaseCause::Deleted); }));
}

RedisReply exists(Keyspace& keys, Words words) {
  return integer_reply(
      std::ranges::count_if(words.subspan(1), [&](auto key) { return keys.find(key) != nullptr; }));
}

template <class Unit, bool From1970>
RedisReply expire(Keyspace& keys, Words words) {
  const Words options = words.subspan(3);
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(options, [&](auto word) { return is_word(word, name); });
  };
  for (const std::string_view word : options) {
    if (!is_word(word, "nx") && !is_word(word, "xx") && !is_word(word, "gt") && !is_word(word, "lt"))
      return error_reply(fmt::format("ERR Unsupported option {}", word));
  }
  if (has("nx") && (has("xx") || has("gt") || has("lt")))
    return error_reply("ERR NX and XX, GT or LT options at the same time are not compatible");
  if (has("gt") && has("lt")) return error_reply("ERR GT and LT options at the same time are not compatible");
  const auto amount = parse_redis_integer(words[2]);
  if (!amount) return not_an_integer();
  const Time expires = expiry_at(keys, *amount, Unit{1}, From1970);
  Keyspace::Entry* entry = keys.find(words[1]);
  if (entry == nullptr || has(entry->expires == Keyspace::never ? "xx" : "nx")) return integer_reply(0);
  if ((has("gt") && expires <= entry->expires) || (has("lt") && expires >= entry->expires))
    return integer_reply(0);
  entry->expires = expires;
  keys.touch(words[1]);
  if (expires <= keys.now()) keys.erase(words[1], LeaseCause::Deleted);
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
  keys.touch(words[1]);
  return integer_reply(1);
}

template <bool OnlyNew>
RedisReply rename(Keyspace& keys, Words words) {
  const Keyspace::Entry* source = keys.find(words[1]);
  if (source == nullptr) return error_reply("ERR no such key");
  if (OnlyNew && keys.find(words[2]) != nullptr) return integer_reply(0);
  if (words[1] != words[2]) {
    Keyspace::Entry moved = *source;
    keys.erase(words[1], LeaseCause::Deleted);
    keys.put(words[2], std::move(moved));
  }
  return OnlyNew ? integer_reply(1) : ok_reply();
}

RedisReply matching(Keyspace& keys, Words words) {
  RedisReply found = array_reply();
  for (const std::string& key : keys.keys()) {
    if (matches_glob(words[1], key)) found.items.push_back(bulk_reply(key));
  }
  return found;
}

RedisReply scan(Keyspace& keys, Words words) {
  std::vector<ScanItem> items;
  for (std::string& key : keys.keys()) items.emplace_back(std::move(key), std::nullopt);
  return scan_page(words.subspan(1), std::move(items), &keys);
}

RedisReply flush(Keyspace& keys, Words words) {
  if (words.size() > 2 || (words.size() == 2 && !is_word(words[1], "sync") && !is_word(words[1], "async")))
    return syntax_error();
  keys.clear(LeaseCause::Deleted);
  return ok_reply();
}

RedisReply ping(Keyspace& /*keys*/, Words words) {
  if (words.size() > 2) return wrong_arity("ping");
  return words.size() == 2 ? bulk_reply(words[1]) : simple_reply("PONG");
}

RedisReply server_time(Keyspace& keys, Words /*words*/) {
  const Duration now = first_instant + keys.now().time_since_epoch();
  return array_reply({bulk_reply(std::to_string(now / 1s)), bulk_reply(std::to_string((now % 1s).count()))});
}

RedisReply publish(Keyspace& keys, Words words) {
  return integer_reply(keys.publish ? keys.publish(words[1], words[2]) : 0);
}

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr auto table = std::to_array<Command>({
    {"del", -2, erase},
    {"unlink", -2, erase},
    {"exists", -2, exists},
    {"expire", -3, expire<seconds, false>},
    {"pexpire", -3, expire<milliseconds, false>},
    {"expireat", -3, expire<seconds, true>},
    {"pexpireat", -3, expire<milliseconds, true>},
    {"ttl", 2, time_to_live<seconds>},
    {"pttl", 2, time_to_live<milliseconds>},
    {"persist", 2, persist},
    {"type", 2, [](Keyspace& keys, Words words) { return simple_reply(type_of(keys.find(words[1]))); }},
    {"rename", 3, rename<false>},
    {"renamenx", 3, rename<true>},
    {"keys", 2, matching},
    {"scan", -2, scan},
    {"dbsize", 1, [](Keyspace& keys, Words /*words*/) { return integer_reply(std::ssize(keys.keys())); }},
    {"flushall", -1, flush},
    {"flushdb", -1, flush},
    {"ping", -1, ping},
    {"echo", 2, [](Keyspace& /*keys*/, Words words) { return bulk_reply(words[1]); }},
    {"time", 1, server_time},
    {"publish", 3, publish},
});

}  // namespace
}  // namespace any_key

// As in Redis, a cursor is a place in the order of hashes, so an item that is there throughout is never
// missed, and the pattern is applied to a page after it has been cut. A collection is small, and comes in one
// page.
RedisReply scan_page(Words arguments, std::vector<ScanItem> items, Keyspace* types_from) {
  const auto cursor = parse_redis_integer(arguments[0]);
  if (!cursor) return error_reply("ERR invalid cursor");
  std::string_view pattern = "*";
  std::optional<std::string_view> type;
  int64_t count = 10;
  for (size_t index = 1; index < arguments.size(); index += 2) {
    if (index + 1 == arguments.size()) return syntax_error();
    const std::string_view value = arguments[index + 1];
    if (is_word(arguments[index], "match")) {
      pattern = value;
    } else if (is_word(arguments[index], "type") && types_from != nullptr) {
      type = value;
    } else if (is_word(arguments[index], "count")) {
      const auto given = parse_redis_integer(value);
      if (!given) return not_an_integer();
      count = *given;
      if (count < 1) return syntax_error();
    } else {
      return syntax_error();
    }
  }
  int64_t next = 0;
  if (types_from != nullptr) {
    const auto place = [](const ScanItem& item) {
      return static_cast<int64_t>(hash_text(item.first) >> 16U) + 1;
    };
    std::erase_if(items, [&](const ScanItem& item) { return place(item) < *cursor; });
    std::ranges::stable_sort(items, {}, place);
    if (std::ssize(items) > count) {
      next = place(items[static_cast<size_t>(count)]);
      items.resize(static_cast<size_t>(count));
    }
  }
  RedisReply page = array_reply();
  for (const auto& [name, value] : items) {
    if (!matches_glob(pattern, name) || (type && !is_word(*type, any_key::type_of(types_from->find(name)))))
      continue;
    page.items.push_back(bulk_reply(name));
    if (value) page.items.push_back(bulk_reply(*value));
  }
  return array_reply({bulk_reply(std::to_string(next)), std::move(page)});
}

std::span<const Command> key_commands() {
  return any_key::table;
}

}  // namespace sandglass::redis
