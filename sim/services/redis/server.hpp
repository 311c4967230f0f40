#pragma once

#include <set>

#include "sim/services/redis/commands.hpp"

namespace sandglass {

class LuaEngine;

/// One Redis server, with no network: keys and a script cache.
class RedisServer {
 public:
  RedisServer(LuaEngine& lua, Keyspace::Listener listener) : keys(std::move(listener)), lua_(lua) {}

  RedisReply execute(Words words);

  bool has_script(std::string_view name) const { return scripts_.find(name) != scripts_.end(); }
  void add_script(std::string_view name) { scripts_.emplace(name); }
  /// Returns whether there were any.
  bool forget_scripts();

  Keyspace keys;

 private:
  RedisReply load(std::string_view source);
  RedisReply evaluate(Words words, bool by_hash);
  RedisReply manage_scripts(Words words);

  LuaEngine& lua_;
  std::set<std::string, std::less<>> scripts_;
};

}  // namespace sandglass
