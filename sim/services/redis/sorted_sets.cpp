#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/basics/names.hpp"
#include "sim/services/redis/commands.hpp"

namespace sandglass::redis {
namespace sorted_sets {
namespace {

using Sorted = Keyspace::SortedSet;
using Scored = std::vector<Sorted::value_type>;

RedisReply score_reply(double score) {
  return bulk_reply(fmt::format("{:.17g}", score));
}

RedisReply as_reply(const Scored& members, bool with_scores) {
  RedisReply reply = array_reply();
  for (const auto& [score, member] : members) {
    reply.items.push_back(bulk_reply(member));
    if (with_scores) reply.items.push_back(score_reply(score));
  }
  return reply;
}

Sorted::const_iterator find(const Sorted& set, std::string_view member) {
  return std::ranges::find(set, member, &Sorted::value_type::second);
}

struct AddOptions {
  bool nx = false, xx = false, gt = false, lt = false, ch = false, incr = false;

  bool read(std::string_view word) {
    for (auto [name, flag] :
         {std::pair{"nx", &nx}, {"xx", &xx}, {"gt", &gt}, {"lt", &lt}, {"ch", &ch}, {"incr", &incr}}) {
      if (is_word(word, name)) return *flag = true;
    }
    return false;
  }
};

RedisReply add_pairs(Keyspace& keys, std::string_view key, Words pairs, const AddOptions& options) {
  for (size_t index = 0; index < pairs.size(); index += 2) {
    if (!parse_redis_double(pairs[index])) return error_reply("ERR value is not a valid float");
  }
  return write_as<Sorted>(keys, key, [&](Sorted& set, bool& changed) {
    int64_t count = 0;
    RedisReply last_score;
    for (size_t index = 0; index < pairs.size(); index += 2) {
      double score = parse_redis_double(pairs[index]).value_or(0);
      const auto old = find(set, pairs[index + 1]);
      const bool is_new = old == set.end();
      if (is_new ? options.xx : options.nx) continue;
      if (options.incr && !is_new) score += old->first;
      if (std::isnan(score)) return error_reply("ERR resulting score is not a number (NaN)");
      if (!is_new && ((options.gt && score <= old->first) || (options.lt && score >= old->first))) continue;
      last_score = score_reply(score);
      if (!is_new && score == old->first) continue;
      count += is_new || options.ch ? 1 : 0;
      changed = true;
      if (!is_new) set.erase(old);
      set.emplace(score, pairs[index + 1]);
    }
    return options.incr ? last_score : integer_reply(count);
  });
}

RedisReply add(Keyspace& keys, Words words) {
  AddOptions options;
  Words pairs = words.subspan(2);
  while (!pairs.empty() && options.read(pairs.front())) pairs = pairs.subspan(1);
  if (pairs.empty() || pairs.size() % 2 != 0) return syntax_error();
  if (options.nx && options.xx)
    return error_reply("ERR XX and NX options at the same time are not compatible");
  if ((options.nx && (options.gt || options.lt)) || (options.gt && options.lt))
    return error_reply("ERR GT, LT, and/or NX options at the same time are not compatible");
  if (options.incr && pairs.size() > 2)
    return error_reply("ERR INCR option supports a single increment-element pair");
  return add_pairs(keys, words[1], pairs, options);
}

RedisReply erase(Keyspace& keys, Words words) {
  return write_as<Sorted>(keys, words[1], [&](Sorted& set, bool& /*changed*/) {
    const auto named = [&](const auto& scored) { return contains(words.subspan(2), scored.second); };
    return integer_reply(static_cast<int64_t>(std::erase_if(set, named)));
  });
}

template <bool Many>
RedisReply score_of(Keyspace& keys, Words words) {
  return read_as<Sorted>(keys, words[1], [&](const Sorted& set) {
    RedisReply scores = array_reply();
    for (const std::string_view member : words.subspan(2)) {
      const auto found = find(set, member);
      scores.items.push_back(found == set.end() ? RedisReply{} : score_reply(found->first));
    }
    return Many ? scores : scores.items.front();
  });
}

template <bool Reversed>
RedisReply rank(Keyspace& keys, Words words) {
  return read_as<Sorted>(keys, words[1], [&](const Sorted& set) {
    const auto found = find(set, words[2]);
    if (found == set.end()) return RedisReply{};
    return integer_reply(Reversed ? std::distance(found, set.end()) - 1 : std::distance(set.begin(), found));
  });
}

/// The members between two ranks or two scores.
struct Range {
  bool by_score = false;
  bool reversed = false;

  /// Gives an error, or nil. With no set, it only checks the limits.
  RedisReply select(Words limits, const Sorted& set, Scored& members) const {
    members.assign(set.begin(), set.end());
    if (reversed) std::ranges::reverse(members);
    if (!by_score) {
      const auto start = parse_redis_integer(limits[0]);
      const auto stop = parse_redis_integer(limits[1]);
      if (!start || !stop) return not_an_integer();
      const auto [first, end] = clamp_range(*start, *stop, std::ssize(members));
      members = Scored{members.begin() + first, members.begin() + end};
      return {};
    }
    for (const bool is_low : {true, false}) {
      const std::string_view limit = limits[is_low == reversed ? 1 : 0];
      const bool open = limit.starts_with('(');
      const auto score = parse_redis_double(limit.substr(open ? 1 : 0));
      if (!score) return error_reply("ERR min or max is not a float");
      std::erase_if(members, [&](const auto& scored) {
        return scored.first == *score ? open : (scored.first < *score) == is_low;
      });
    }
    return {};
  }

  /// `use` gets the members in the range that `words` gives.
  template <class Use>
  RedisReply with_members(Keyspace& keys, Words words, Use use) const {
    Scored members;
    if (RedisReply error = select(words.subspan(2), {}, members); error.kind == RedisReply::Kind::Error)
      return error;
    return write_as<Sorted>(keys, words[1], [&](Sorted& set, bool& /*changed*/) {
      select(words.subspan(2), set, members);
      return use(set, members);
    });
  }
};

/// Only ZRANGE itself takes BYSCORE and REV.
template <bool ByScore, bool Reversed>
RedisReply range(Keyspace& keys, Words words) {
  Range wanted{ByScore, Reversed};
  bool with_scores = false;
  std::optional<int64_t> offset = 0;
  std::optional<int64_t> count = -1;
  for (size_t index = 4; index < words.size(); ++index) {
    const std::string_view word = words[index];
    if (is_word(word, "withscores")) {
      with_scores = true;
    } else if (is_word(word, "limit") && index + 2 < words.size()) {
      offset = parse_redis_integer(words[++index]);
      count = parse_redis_integer(words[++index]);
      if (!offset || !count) return not_an_integer();
    } else if (!ByScore && !Reversed && (is_word(word, "rev") || is_word(word, "byscore"))) {
      if (std::exchange(is_word(word, "rev") ? wanted.reversed : wanted.by_score, true))
        return syntax_error();
    } else if (is_word(word, "bylex")) {
      not_modelled("option BYLEX");
    } else {
      return syntax_error();
    }
  }
  if (*count != -1 && !wanted.by_score)
    return error_reply(
        "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
  return wanted.with_members(keys, words, [&](Sorted& /*set*/, Scored& members) {
    if (wanted.by_score) {
      members.erase(members.begin(),
                    *offset < 0 ? members.end() : members.begin() + std::min(*offset, std::ssize(members)));
      if (*count >= 0) members.resize(std::min(members.size(), static_cast<size_t>(*count)));
    }
    return as_reply(members, with_scores);
  });
}

/// ZCOUNT, and the commands that remove a range.
template <bool ByScore, bool Removes>
RedisReply count_range(Keyspace& keys, Words words) {
  return Range{ByScore}.with_members(keys, words, [](Sorted& set, const Scored& members) {
    for (size_t index = 0; Removes && index < members.size(); ++index) set.erase(members[index]);
    return integer_reply(std::ssize(members));
  });
}

RedisReply pop_some(Keyspace& keys, std::string_view key, bool highest, int64_t count) {
  return write_as<Sorted>(keys, key, [&](Sorted& set, bool& /*changed*/) {
    Scored popped;
    while (!set.empty() && std::ssize(popped) < count)
      popped.push_back(set.extract(highest ? std::prev(set.end()) : set.begin()).value());
    return as_reply(popped, true);
  });
}

template <bool Highest>
RedisReply pop(Keyspace& keys, Words words) {
  if (words.size() > 3) return syntax_error();
  const auto count = words.size() == 3 ? parse_redis_integer(words[2]) : 1;
  if (!count || *count < 0) return error_reply("ERR value is out of range, must be positive");
  return pop_some(keys, words[1], Highest, *count);
}

template <bool Highest>
RedisReply blocking_pop(Keyspace& keys, Words words) {
  return pop_first(words.subspan(1, words.size() - 2), words.back(), [&](std::string_view key) {
    RedisReply popped = pop_some(keys, key, Highest, 1);
    if (popped.kind == RedisReply::Kind::Error) return popped;
    return popped.items.empty() ? RedisReply{}
                                : array_reply({bulk_reply(key), popped.items[0], popped.items[1]});
  });
}

RedisReply scan(Keyspace& keys, Words words) {
  return read_as<Sorted>(keys, words[1], [&](const Sorted& set) {
    std::vector<ScanItem> items;
    items.reserve(set.size());
    for (const auto& [score, member] : set) items.emplace_back(member, score_reply(score).text);
    return scan_page(words.subspan(2), std::move(items), nullptr);
  });
}

constexpr auto table = std::to_array<Command>({
    {"zadd", -4, add},
    {"zincrby", 4,
     [](Keyspace& keys, Words words) { return add_pairs(keys, words[1], words.subspan(2), {.incr = true}); }},
    {"zrem", -3, erase},
    {"zscore", 3, score_of<false>},
    {"zmscore", -3, score_of<true>},
    {"zcard", 2, size_of<Sorted>},
    {"zrank", 3, rank<false>},
    {"zrevrank", 3, rank<true>},
    {"zrange", -4, range<false, false>},
    {"zrevrange", -4, range<false, true>},
    {"zrangebyscore", -4, range<true, false>},
    {"zrevrangebyscore", -4, range<true, true>},
    {"zcount", 4, count_range<true, false>},
    {"zremrangebyscore", 4, count_range<true, true>},
    {"zremrangebyrank", 4, count_range<false, true>},
    {"zpopmin", -2, pop<false>},
    {"zpopmax", -2, pop<true>},
    {"bzpopmin", -3, blocking_pop<false>},
    {"bzpopmax", -3, blocking_pop<true>},
    {"zscan", -3, scan},
});

}  // namespace
}  // namespace sorted_sets

std::span<const Command> sorted_set_commands() {
  return sorted_sets::table;
}

}  // namespace sandglass::redis
