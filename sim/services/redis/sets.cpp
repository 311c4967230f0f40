#include <algorithm>
#include <array>

#include "model/basics/hash.hpp"
#include "model/basics/rng.hpp"
#include "sim/services/redis/commands.hpp"

// Redis promises no order for a set. Here it is that of the members' bytes.
namespace sandglass::redis {
namespace sets {
namespace {

using Set = Keyspace::Set;

RedisReply as_reply(const Set& members) {
  RedisReply reply = array_reply();
  std::ranges::transform(members, std::back_inserter(reply.items), bulk_reply);
  return reply;
}

template <bool Adds>
RedisReply change(Keyspace& keys, Words words) {
  return write_as<Set>(keys, words[1], [&](Set& set, bool& /*changed*/) {
    return integer_reply(std::ranges::count_if(words.subspan(2), [&](std::string_view member) {
      return Adds ? set.emplace(member).second : set.erase(std::string{member}) > 0;
    }));
  });
}

template <bool Many>
RedisReply has(Keyspace& keys, Words words) {
  return read_as<Set>(keys, words[1], [&](const Set& set) {
    RedisReply answers = array_reply();
    for (const std::string_view member : words.subspan(2))
      answers.items.push_back(integer_reply(set.contains(member) ? 1 : 0));
    return Many ? answers : answers.items.front();
  });
}

/// SPOP, and SRANDMEMBER.
template <bool Removes>
RedisReply take(Keyspace& keys, Words words) {
  if (words.size() > 3) return syntax_error();
  const auto count = words.size() == 3 ? parse_redis_integer(words[2]) : 1;
  if (Removes && (!count || *count < 0)) return error_reply("ERR value is out of range, must be positive");
  if (!count) return not_an_integer();
  if (*count < 0) not_modelled("command SRANDMEMBER with a negative count");
  return write_as<Set>(keys, words[1], [&](Set& set, bool& /*changed*/) {
    // Any member may come. The clock is all that differs from run to run here, so it decides.
    Rng rng{mix(static_cast<uint64_t>(keys.now().time_since_epoch().count()), set.size())};
    Set copy = Removes ? Set{} : set;
    Set& left = Removes ? set : copy;
    Set drawn;
    while (std::ssize(drawn) < *count && !left.empty())
      drawn.insert(left.extract(std::next(left.begin(), static_cast<ptrdiff_t>(rng.index(left.size())))));
    RedisReply taken = as_reply(drawn);
    if (words.size() == 3) return taken;
    return taken.items.empty() ? RedisReply{} : taken.items.front();
  });
}

RedisReply move(Keyspace& keys, Words words) {
  if (keys.find(words[1]) == nullptr) return integer_reply(0);
  if (RedisReply target = size_of<Set>(keys, words.subspan(1)); target.kind == RedisReply::Kind::Error)
    return target;
  const std::array source{words[0], words[1], words[3]};
  if (words[1] == words[2]) return has<false>(keys, source);
  RedisReply removed = change<false>(keys, source);
  if (removed.integer == 1) change<true>(keys, std::array{words[0], words[2], words[3]});
  return removed;
}

enum class Combination : uint8_t { Union, Intersection, Difference };

template <Combination How>
RedisReply combine(Keyspace& keys, Words words) {
  Set result;
  for (size_t index = 1; index < words.size(); ++index) {
    RedisReply error = read_as<Set>(keys, words[index], [&](const Set& set) {
      if (index == 1 || How == Combination::Union) {
        result.insert(set.begin(), set.end());
      } else {
        std::erase_if(result,
                      [&](auto& member) { return set.contains(member) == (How == Combination::Difference); });
      }
      return RedisReply{};
    });
    if (error.kind == RedisReply::Kind::Error) return error;
  }
  return as_reply(result);
}

RedisReply scan(Keyspace& keys, Words words) {
  return read_as<Set>(keys, words[1], [&](const Set& set) {
    std::vector<ScanItem> items;
    items.reserve(set.size());
    for (const std::string& member : set) items.emplace_back(member, std::nullopt);
    return scan_page(words.subspan(2), std::move(items), nullptr);
  });
}

constexpr auto table = std::to_array<Command>({
    {"sadd", -3, change<true>},
    {"srem", -3, change<false>},
    {"sismember", 3, has<false>},
    {"smismember", -3, has<true>},
    {"smembers", 2, combine<Combination::Union>},
    {"scard", 2, size_of<Set>},
    {"spop", -2, take<true>},
    {"srandmember", -2, take<false>},
    {"smove", 4, move},
    {"sunion", -2, combine<Combination::Union>},
    {"sinter", -2, combine<Combination::Intersection>},
    {"sdiff", -2, combine<Combination::Difference>},
    {"sscan", -3, scan},
});

}  // namespace
}  // namespace sets

std::span<const Command> set_commands() {
  return sets::table;
}

}  // namespace sandglass::redis
