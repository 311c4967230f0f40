#include "sim/services/redis/server.hpp"

#include <fmt/core.h>

#include "model/basics/names.hpp"
#include "sim/services/redis/lua_engine.hpp"

namespace sandglass {

RedisReply RedisServer::execute(Words words) {
  const std::string name = to_lower(words[0]);
  if (name == "evalsha" || name == "eval") {
    return words.size() < 3 ? wrong_arity(name) : evaluate(words, name == "evalsha");
  }
  if (name == "script") return words.size() < 2 ? wrong_arity(name) : manage_scripts(words);
  return run_key_command(keys, words);
}

bool RedisServer::forget_scripts() {
  const bool any = !scripts_.empty();
  scripts_.clear();
  return any;
}

RedisReply RedisServer::load(std::string_view source) {
  RedisReply reply = lua_.compile(source);
  if (reply.kind != RedisReply::Kind::Error) add_script(reply.text);
  return reply;
}

RedisReply RedisServer::evaluate(Words words, bool by_hash) {
  const auto no_script = [] { return error_reply("NOSCRIPT No matching script. Please use EVAL."); };
  constexpr size_t hash_length = 40;
  if (by_hash && words[1].size() != hash_length) return no_script();
  const auto key_count = parse_redis_integer(words[2]);
  const Words rest = words.subspan(3);
  if (!key_count) return not_an_integer();
  if (*key_count > std::ssize(rest))
    return error_reply("ERR Number of keys can't be greater than number of args");
  if (*key_count < 0) return error_reply("ERR Number of keys can't be negative");

  RedisReply hash = by_hash ? bulk_reply(words[1]) : load(words[1]);
  if (hash.kind == RedisReply::Kind::Error) return hash;
  if (!has_script(hash.text)) hash.text = to_lower(hash.text);
  if (!has_script(hash.text)) return no_script();
  const auto split = static_cast<size_t>(*key_count);
  return lua_.run(hash.text, keys, rest.first(split), rest.subspan(split));
}

RedisReply RedisServer::manage_scripts(Words words) {
  const std::string verb = to_lower(words[1]);
  if (verb == "load") return words.size() == 3 ? load(words[2]) : wrong_arity("script|load");
  if (verb == "flush") {
    forget_scripts();
    return ok_reply();
  }
  if (verb != "exists") throw RunFailure(fmt::format("not modelled: the Redis command SCRIPT {}", words[1]));
  if (words.size() < 3) return wrong_arity("script|exists");
  RedisReply reply{.kind = RedisReply::Kind::Array};
  for (const auto hash : words.subspan(2))
    reply.items.push_back(integer_reply(has_script(to_lower(hash)) ? 1 : 0));
  return reply;
}

}  // namespace sandglass
