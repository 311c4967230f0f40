#pragma once

#include <optional>
#include <span>

#include "model/services.hpp"
#include "sim/services/redis/keyspace.hpp"

namespace sandglass {

using Words = std::span<const std::string_view>;

/// Runs one of Redis 7's commands on keys, with its replies and error texts. One that would block gives nil.
/// Throws RunFailure for a command or option that is not modelled.
RedisReply run_key_command(Keyspace& keys, Words words);
/// Whether `words` has a number of arguments that its command takes.
bool arity_fits(Words words);

/// For a blocking pop that has given nil: how long it waits. Nothing for any other command.
std::optional<Duration> blocking_time(Words words);

RedisReply integer_reply(int64_t value);
RedisReply bulk_reply(std::string_view text);
RedisReply simple_reply(std::string text);
RedisReply ok_reply();
RedisReply array_reply(std::vector<RedisReply> items = {});
RedisReply error_reply(std::string text);
RedisReply syntax_error();
RedisReply wrong_arity(std::string_view command);
RedisReply wrong_type();
RedisReply not_an_integer();

/// Redis's strict integers: no sign but a minus, no spaces, no leading zeros.
std::optional<int64_t> parse_redis_integer(std::string_view text);
std::optional<double> parse_redis_double(std::string_view text);
/// Whether the word is `lower` in any letter case.
bool is_word(std::string_view word, std::string_view lower);
bool matches_glob(std::string_view pattern, std::string_view text);

// What the files for each type are written with.
namespace redis {

struct Command {
  std::string_view name;
  int arity;  ///< words with the name; negative: at least that many
  RedisReply (*run)(Keyspace&, Words);
};

std::span<const Command> string_commands();
std::span<const Command> key_commands();
std::span<const Command> hash_commands();
std::span<const Command> list_commands();
std::span<const Command> set_commands();
std::span<const Command> sorted_set_commands();

[[noreturn]] void not_modelled(std::string_view what);
RedisReply invalid_expiry(std::string_view command);
/// `amount` units from now, or from 1970.
Time expiry_at(const Keyspace& keys, int64_t amount, Duration unit, bool from_1970);

/// A missing key reads as an empty collection.
template <class Collection, class Read>
RedisReply read_as(Keyspace& keys, std::string_view key, Read read) {
  static const Collection empty;
  const Keyspace::Entry* entry = keys.find(key);
  const Collection* found = entry == nullptr ? &empty : std::get_if<Collection>(&entry->collection);
  return found == nullptr ? wrong_type() : read(*found);
}

/// `write` takes the collection, and a flag to set if it changes that without changing its size.
template <class Collection, class Write>
RedisReply write_as(Keyspace& keys, std::string_view key, Write write) {
  Keyspace::Entry* entry = keys.find(key);
  Collection fresh;
  Collection* found = entry == nullptr ? &fresh : std::get_if<Collection>(&entry->collection);
  if (found == nullptr) return wrong_type();
  const size_t size = found->size();
  bool changed = false;
  RedisReply reply = write(*found, changed);
  if (changed || found->size() != size) keys.touch(key);
  if (found->empty()) {
    keys.erase(key, LeaseCause::Deleted);
  } else if (entry == nullptr) {
    keys.put(key, {{}, Keyspace::never, std::move(fresh)});
  }
  return reply;
}

template <class Collection>
RedisReply size_of(Keyspace& keys, Words words) {
  return read_as<Collection>(keys, words[1],
                             [](const Collection& all) { return integer_reply(std::ssize(all)); });
}

/// The positions `[first, second)` that an inclusive range with negative indexes stands for.
std::pair<int64_t, int64_t> clamp_range(int64_t start, int64_t stop, int64_t size);

/// One page of a `SCAN`. `arguments` begins with the cursor. Each item is a name, and what follows it in the
/// reply.
using ScanItem = std::pair<std::string, std::optional<std::string>>;
RedisReply scan_page(Words arguments, std::vector<ScanItem> items, Keyspace* types_from);

/// Tries `pop` on each key of a blocking pop, until one gives something.
RedisReply pop_first(Words keys, std::string_view timeout,
                     const std::function<RedisReply(std::string_view)>& pop);

}  // namespace redis
}  // namespace sandglass
