#include "sim/services/redis/commands.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "model/basics/names.hpp"

namespace sandglass {
namespace redis {
namespace {

const Command& command_for(Words words) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Command*> all;
    for (const auto table : {string_commands(), key_commands(), hash_commands(), list_commands(),
                             set_commands(), sorted_set_commands()}) {
      for (const Command& command : table) all.emplace(command.name, &command);
    }
    return all;
  }();
  const auto found = by_name.find(to_lower(words[0]));
  if (found == by_name.end()) not_modelled(fmt::format("command {}", words[0]));
  return *found->second;
}

bool fits(const Command& command, Words words) {
  return command.arity < 0 ? std::ssize(words) >= -command.arity : std::ssize(words) == command.arity;
}

}  // namespace

void not_modelled(std::string_view what) {
  throw RunFailure(fmt::format("not modelled: the Redis {}", what));
}

RedisReply invalid_expiry(std::string_view command) {
  return error_reply(fmt::format("ERR invalid expire time in '{}' command", to_lower(command)));
}

Time expiry_at(const Keyspace& keys, int64_t amount, Duration unit, bool from_1970) {
  if (amount > forever / unit / 2) not_modelled("expiry of more than 500 years");
  return (from_1970 ? Time{-first_instant} : keys.now()) + std::max(amount, -(forever / unit / 2)) * unit;
}

std::pair<int64_t, int64_t> clamp_range(int64_t start, int64_t stop, int64_t size) {
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size);
  stop = std::min(stop < 0 ? stop + size : stop, size - 1);
  return {start, std::max(start, stop + 1)};
}

RedisReply pop_first(Words keys, std::string_view timeout,
                     const std::function<RedisReply(std::string_view)>& pop) {
  const auto seconds = parse_redis_double(timeout);
  if (!seconds) return error_reply("ERR timeout is not a float or out of range");
  if (*seconds < 0) return error_reply("ERR timeout is negative");
  for (const std::string_view key : keys) {
    if (RedisReply reply = pop(key); reply.kind != RedisReply::Kind::Nil) return reply;
  }
  return {};
}

}  // namespace redis

RedisReply run_key_command(Keyspace& keys, Words words) {
  const redis::Command& command = redis::command_for(words);
  return redis::fits(command, words) ? command.run(keys, words) : wrong_arity(command.name);
}

bool arity_fits(Words words) {
  return redis::fits(redis::command_for(words), words);
}

std::optional<Duration> blocking_time(Words words) {
  static const Names blocking{"blpop", "brpop", "blmove", "brpoplpush", "bzpopmin", "bzpopmax"};
  if (!is_word(words[0].substr(0, 1), "b") || !contains(blocking, to_lower(words[0]))) return std::nullopt;
  const double seconds = parse_redis_double(words.back()).value_or(0);
  return seconds == 0 ? forever : from_seconds(seconds);
}

RedisReply integer_reply(int64_t value) {
  return {.kind = RedisReply::Kind::Integer, .integer = value};
}

RedisReply bulk_reply(std::string_view text) {
  return {.kind = RedisReply::Kind::Bulk, .text = std::string{text}};
}

RedisReply simple_reply(std::string text) {
  return {.kind = RedisReply::Kind::Simple, .text = std::move(text)};
}

RedisReply ok_reply() {
  return simple_reply("OK");
}

RedisReply array_reply(std::vector<RedisReply> items) {
  return {.kind = RedisReply::Kind::Array, .items = std::move(items)};
}

RedisReply error_reply(std::string text) {
  return {.kind = RedisReply::Kind::Error, .text = std::move(text)};
}

RedisReply syntax_error() {
  return error_reply("ERR syntax error");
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

std::optional<double> parse_redis_double(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || std::isnan(value)) return std::nullopt;
  return value;
}

bool is_word(std::string_view word, std::string_view lower) {
  return std::ranges::equal(word, lower, [](char given, char wanted) { return (given | 0x20) == wanted; });
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  return fnmatch(std::string{pattern}.c_str(), std::string{text}.c_str(), 0) == 0;
}

}  // namespace sandglass
