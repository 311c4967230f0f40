#pragma once

#include <optional>
#include <span>

#include "model/services.hpp"
#include "sim/services/redis/keyspace.hpp"

namespace sandglass {

using Words = std::span<const std::string_view>;

/// Runs one of Redis 7's commands on keys, with its replies and error texts.
/// Throws RunFailure for a command or option that is not modelled.
RedisReply run_key_command(Keyspace& keys, Words words);

/// Whether `words` has a number of arguments that its command takes.
bool arity_fits(Words words);

RedisReply integer_reply(int64_t value);
RedisReply bulk_reply(std::string_view text);
RedisReply ok_reply();
RedisReply error_reply(std::string text);
RedisReply wrong_arity(std::string_view command);
RedisReply wrong_type();
RedisReply not_an_integer();

/// Redis's strict integers: no sign but a minus, no spaces, no leading zeros.
std::optional<int64_t> parse_redis_integer(std::string_view text);

}  // namespace sandglass
