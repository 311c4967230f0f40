#pragma once

#include "sim/services/redis/commands.hpp"

// Redis's commands on hashes. Each is given as many words as its arity asks for.
namespace sandglass {

RedisReply hash_get(Keyspace& keys, Words words);
RedisReply hash_set(Keyspace& keys, Words words);
RedisReply hash_delete(Keyspace& keys, Words words);
RedisReply hash_exists(Keyspace& keys, Words words);
RedisReply hash_length(Keyspace& keys, Words words);
RedisReply hash_keys(Keyspace& keys, Words words);
RedisReply hash_get_all(Keyspace& keys, Words words);
RedisReply hash_increment(Keyspace& keys, Words words);

}  // namespace sandglass
