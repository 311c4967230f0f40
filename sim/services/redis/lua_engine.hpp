#pragma once

#include <exception>
#include <map>
#include <string>

#include "sim/services/redis/commands.hpp"

struct lua_State;

namespace sandglass {

/// Runs scripts in Lua 5.1, as Redis 7 does. Scripts cannot change its globals, so one engine, with
/// the scripts that it has compiled, serves many runs.
class LuaEngine {
 public:
  LuaEngine();
  LuaEngine(const LuaEngine&) = delete;
  LuaEngine& operator=(const LuaEngine&) = delete;
  ~LuaEngine();

  /// Returns the script's SHA-1 as a bulk reply, or the error from compiling it.
  RedisReply compile(std::string_view source);

  /// Runs a compiled script. Throws RunFailure if it spins or uses something unmodelled.
  RedisReply run(std::string_view sha, Keyspace& keyspace, Words keys, Words arguments);

 private:
  static LuaEngine& owner(lua_State* lua);
  static int call(lua_State* lua, bool raise_errors);
  static int refuse(lua_State* lua, const std::string& reason);
  void build_environment();
  RedisReply run_command_on_stack();

  lua_State* lua_;
  int environment_ = 0;
  int error_handler_ = 0;
  std::map<std::string, int, std::less<>> functions_;       ///< by SHA-1
  std::map<std::string, std::string, std::less<>> hashes_;  ///< by source
  Keyspace* keyspace_ = nullptr;
  std::string refusal_;
};

}  // namespace sandglass
