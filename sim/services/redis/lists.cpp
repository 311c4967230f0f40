#include <algorithm>
#include <array>

#include "model/basics/names.hpp"
#include "sim/services/redis/commands.hpp"

namespace sandglass::redis {
namespace lists {
namespace {

using List = Keyspace::List;
enum class End : bool { Left, Right };

void push_at(End end, List& list, std::string_view value) {
  list.insert(end == End::Left ? list.begin() : list.end(), std::string{value});
}

RedisReply pop_at(End end, List& list) {
  if (list.empty()) return {};
  const auto last = end == End::Left ? list.begin() : list.end() - 1;
  RedisReply value = bulk_reply(*last);
  list.erase(last);
  return value;
}

RedisReply pop_one(Keyspace& keys, std::string_view key, End end) {
  return write_as<List>(keys, key, [&](List& list, bool& /*changed*/) { return pop_at(end, list); });
}

template <End At, bool OnlyExisting>
RedisReply push(Keyspace& keys, Words words) {
  return write_as<List>(keys, words[1], [&](List& list, bool& /*changed*/) {
    if (OnlyExisting && list.empty()) return integer_reply(0);
    for (const std::string_view value : words.subspan(2)) push_at(At, list, value);
    return integer_reply(std::ssize(list));
  });
}

template <End At>
RedisReply pop(Keyspace& keys, Words words) {
  if (words.size() > 3) return wrong_arity(to_lower(words[0]));
  if (words.size() == 2) return pop_one(keys, words[1], At);
  const auto count = parse_redis_integer(words[2]);
  if (!count || *count < 0) return error_reply("ERR value is out of range, must be positive");
  return write_as<List>(keys, words[1], [&](List& list, bool& /*changed*/) {
    RedisReply values = list.empty() ? RedisReply{} : array_reply();
    while (!list.empty() && std::ssize(values.items) < *count) values.items.push_back(pop_at(At, list));
    return values;
  });
}

template <End At>
RedisReply blocking_pop(Keyspace& keys, Words words) {
  return pop_first(words.subspan(1, words.size() - 2), words.back(), [&](std::string_view key) {
    RedisReply value = pop_one(keys, key, At);
    return value.kind == RedisReply::Kind::Bulk ? array_reply({bulk_reply(key), value}) : value;
  });
}

RedisReply move_between(Keyspace& keys, Words words, End from, End to) {
  RedisReply source = size_of<List>(keys, words);
  if (source.kind == RedisReply::Kind::Error) return source;
  if (source.integer == 0) return {};
  if (RedisReply target = size_of<List>(keys, words.subspan(1)); target.kind == RedisReply::Kind::Error)
    return target;
  // Pushed first, so that a list that is moved onto itself keeps its expiry.
  const List& list = std::get<List>(keys.find(words[1])->collection);
  const std::string value = from == End::Left ? list.front() : list.back();
  write_as<List>(keys, words[2], [&](List& target, bool& /*changed*/) {
    push_at(to, target, value);
    return RedisReply{};
  });
  return pop_one(keys, words[1], from);
}

/// LMOVE and RPOPLPUSH, and their blocking forms.
template <bool NamesEnds, bool Blocks>
RedisReply move(Keyspace& keys, Words words) {
  std::array ends{End::Right, End::Left};
  for (size_t index = 0; NamesEnds && index < ends.size(); ++index) {
    if (!is_word(words[3 + index], "left") && !is_word(words[3 + index], "right")) return syntax_error();
    ends.at(index) = is_word(words[3 + index], "left") ? End::Left : End::Right;
  }
  const auto move_now = [&](std::string_view /*key*/) { return move_between(keys, words, ends[0], ends[1]); };
  return Blocks ? pop_first(words.subspan(1, 1), words.back(), move_now) : move_now({});
}

RedisReply range(Keyspace& keys, Words words) {
  const auto start = parse_redis_integer(words[2]);
  const auto stop = parse_redis_integer(words[3]);
  if (!start || !stop) return not_an_integer();
  return read_as<List>(keys, words[1], [&](const List& list) {
    const auto [first, end] = clamp_range(*start, *stop, std::ssize(list));
    RedisReply values = array_reply();
    std::transform(list.begin() + first, list.begin() + end, std::back_inserter(values.items), bulk_reply);
    return values;
  });
}

RedisReply trim_to(Keyspace& keys, Words words) {
  const auto start = parse_redis_integer(words[2]);
  const auto stop = parse_redis_integer(words[3]);
  if (!start || !stop) return not_an_integer();
  return write_as<List>(keys, words[1], [&](List& list, bool& changed) {
    const auto [first, end] = clamp_range(*start, *stop, std::ssize(list));
    changed = !list.empty();
    list = List{list.begin() + first, list.begin() + end};
    return ok_reply();
  });
}

/// LINDEX, and LSET.
template <bool Sets>
RedisReply at_index(Keyspace& keys, Words words) {
  return write_as<List>(keys, words[1], [&](List& list, bool& changed) {
    if (list.empty()) return Sets ? error_reply("ERR no such key") : RedisReply{};
    const auto given = parse_redis_integer(words[2]);
    if (!given) return not_an_integer();
    const int64_t index = *given < 0 ? *given + std::ssize(list) : *given;
    if (index < 0 || index >= std::ssize(list))
      return Sets ? error_reply("ERR index out of range") : RedisReply{};
    if (!Sets) return bulk_reply(list[static_cast<size_t>(index)]);
    list[static_cast<size_t>(index)] = words.back();
    changed = true;
    return ok_reply();
  });
}

RedisReply erase(Keyspace& keys, Words words) {
  const auto count = parse_redis_integer(words[2]);
  if (!count) return not_an_integer();
  return write_as<List>(keys, words[1], [&](List& list, bool& /*changed*/) {
    if (*count < 0) std::ranges::reverse(list);
    List kept;
    int64_t removed = 0;
    for (std::string& value : list) {
      if (value == words[3] && (*count == 0 || (removed != *count && -removed != *count))) {
        ++removed;
      } else {
        push_at(*count < 0 ? End::Left : End::Right, kept, value);
      }
    }
    list = std::move(kept);
    return integer_reply(removed);
  });
}

constexpr auto table = std::to_array<Command>({
    {"lpush", -3, push<End::Left, false>},
    {"rpush", -3, push<End::Right, false>},
    {"lpushx", -3, push<End::Left, true>},
    {"rpushx", -3, push<End::Right, true>},
    {"lpop", -2, pop<End::Left>},
    {"rpop", -2, pop<End::Right>},
    {"blpop", -3, blocking_pop<End::Left>},
    {"brpop", -3, blocking_pop<End::Right>},
    {"lmove", 5, move<true, false>},
    {"blmove", 6, move<true, true>},
    {"rpoplpush", 3, move<false, false>},
    {"brpoplpush", 4, move<false, true>},
    {"llen", 2, size_of<List>},
    {"lrange", 4, range},
    {"ltrim", 4, trim_to},
    {"lindex", 3, at_index<false>},
    {"lset", 4, at_index<true>},
    {"lrem", 4, erase},
});

}  // namespace
}  // namespace lists

std::span<const Command> list_commands() {
  return lists::table;
}

}  // namespace sandglass::redis
