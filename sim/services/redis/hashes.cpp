#include "sim/services/redis/hashes.hpp"

#include <algorithm>

namespace sandglass {
namespace {

using Fields = decltype(Keyspace::Entry::fields);

const std::string* value_of(const Fields& fields, std::string_view name) {
  const auto field = std::ranges::find(fields, name, &Fields::value_type::first);
  return field == fields.end() ? nullptr : &field->second;
}

/// Returns whether the field is new.
bool put(Fields& fields, std::string_view name, std::string_view value) {
  const auto field = std::ranges::find(fields, name, &Fields::value_type::first);
  const bool is_new = field == fields.end();
  (is_new ? fields.emplace_back(name, "") : *field).second = value;
  return is_new;
}

/// A missing key reads as an empty hash, and an empty hash is no key.
template <class Command>
RedisReply on_hash(Keyspace& keys, std::string_view key, Command command) {
  Keyspace::Entry* entry = keys.find(key);
  if (entry != nullptr && !entry->is_hash()) return wrong_type();
  Fields fields = entry == nullptr ? Fields{} : entry->fields;
  RedisReply reply = command(fields);
  if (fields.empty()) {
    keys.erase(key, LeaseCause::Deleted);
  } else {
    (entry == nullptr ? keys.add_hash(key) : *entry).fields = std::move(fields);
  }
  return reply;
}

RedisReply list(Keyspace& keys, std::string_view key, bool with_values) {
  return on_hash(keys, key, [&](const Fields& fields) {
    RedisReply reply{.kind = RedisReply::Kind::Array};
    for (const auto& [name, value] : fields) {
      reply.items.push_back(bulk_reply(name));
      if (with_values) reply.items.push_back(bulk_reply(value));
    }
    return reply;
  });
}

}  // namespace

RedisReply hash_get(Keyspace& keys, Words words) {
  return on_hash(keys, words[1], [&](const Fields& fields) {
    const std::string* value = value_of(fields, words[2]);
    return value == nullptr ? RedisReply{} : bulk_reply(*value);
  });
}

RedisReply hash_set(Keyspace& keys, Words words) {
  if (words.size() % 2 != 0) return wrong_arity("hset");
  return on_hash(keys, words[1], [&](Fields& fields) {
    int64_t added = 0;
    for (size_t index = 2; index < words.size(); index += 2)
      added += put(fields, words[index], words[index + 1]) ? 1 : 0;
    return integer_reply(added);
  });
}

RedisReply hash_delete(Keyspace& keys, Words words) {
  const Words names = words.subspan(2);
  return on_hash(keys, words[1], [&](Fields& fields) {
    const auto named = [&](const auto& field) { return std::ranges::count(names, field.first) > 0; };
    return integer_reply(static_cast<int64_t>(std::erase_if(fields, named)));
  });
}

RedisReply hash_exists(Keyspace& keys, Words words) {
  return on_hash(keys, words[1], [&](const Fields& fields) {
    return integer_reply(value_of(fields, words[2]) != nullptr ? 1 : 0);
  });
}

RedisReply hash_length(Keyspace& keys, Words words) {
  return on_hash(keys, words[1], [](const Fields& fields) { return integer_reply(std::ssize(fields)); });
}

RedisReply hash_keys(Keyspace& keys, Words words) {
  return list(keys, words[1], false);
}

RedisReply hash_get_all(Keyspace& keys, Words words) {
  return list(keys, words[1], true);
}

RedisReply hash_increment(Keyspace& keys, Words words) {
  const auto amount = parse_redis_integer(words[3]);
  if (!amount) return not_an_integer();
  return on_hash(keys, words[1], [&](Fields& fields) {
    const std::string* value = value_of(fields, words[2]);
    const auto old = value == nullptr ? 0 : parse_redis_integer(*value);
    if (!old) return error_reply("ERR hash value is not an integer");
    int64_t sum = 0;
    if (__builtin_add_overflow(*old, *amount, &sum))
      return error_reply("ERR increment or decrement would overflow");
    put(fields, words[2], std::to_string(sum));
    return integer_reply(sum);
  });
}

}  // namespace sandglass
