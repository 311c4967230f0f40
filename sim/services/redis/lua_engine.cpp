#include "sim/services/redis/lua_engine.hpp"

#include <fmt/core.h>

#include <lua.hpp>
#include <utility>

#include "model/basics/errors.hpp"
#include "model/basics/hash.hpp"

// From lua-cjson, the library that Redis has too.
extern "C" int luaopen_cjson(lua_State* lua);

namespace sandglass {
namespace {

using Kind = RedisReply::Kind;

constexpr int instruction_limit = 20'000'000;
constexpr int deepest_reply = 64;
constexpr const char* owner_key = "sandglass.engine";

// Returns the table behind the scripts' read-only globals, those globals, and the error handler.
constexpr std::string_view environment_source = R"lua(
local call, pcall_command, refuse, json, sha1hex = ...
local getinfo = debug.getinfo
local function read_only() error('Attempt to modify a readonly table', 2) end
local function seal(library)
  return setmetatable({}, {__index = library, __newindex = read_only, __metatable = false})
end
local function unmodelled(name)
  return setmetatable({}, {__index = function(_, key) refuse(name .. '.' .. tostring(key)) end})
end
local redis = setmetatable({
  call = call, pcall = pcall_command,
  error_reply = function(text)
    if not text:find(' ') then text = 'ERR ' .. text end
    return {err = (text:gsub('^%-', ''))}
  end,
  status_reply = function(text) return {ok = text} end,
  sha1hex = sha1hex, replicate_commands = function() return true end,
  log = function() end, LOG_DEBUG = 0, LOG_VERBOSE = 1, LOG_NOTICE = 2, LOG_WARNING = 3,
}, getmetatable(unmodelled('redis')))
math.random, math.randomseed = function() refuse('math.random') end, function() refuse('math.randomseed') end
local shared = {
  redis = seal(redis), string = seal(string), table = seal(table), math = seal(math),
  cjson = seal(setmetatable({encode = json.encode, decode = json.decode, null = json.null},
                            getmetatable(unmodelled('cjson')))),
  cmsgpack = unmodelled('cmsgpack'), struct = unmodelled('struct'),
  bit = unmodelled('bit'),
  pcall = function(...)
    local results = {pcall(...)}
    if not results[1] and type(results[2]) == 'table' and results[2].err then return false, results[2].err end
    return unpack(results)
  end,
}
for name in ([[assert error ipairs next pairs rawequal select tonumber tostring type unpack xpcall
               _VERSION]]):gmatch('%S+') do
  shared[name] = _G[name]
end
-- These would see through a seal, or reach what every script shares.
for name in ('getmetatable rawget rawset setmetatable'):gmatch('%S+') do
  shared[name] = function(subject, ...)
    if type(subject) == 'string' or getmetatable(subject) == false then refuse(name .. ' on a library') end
    return _G[name](subject, ...)
  end
end
for name in ('collectgarbage gcinfo getfenv load loadstring setfenv'):gmatch('%S+') do
  shared[name] = function() refuse(name) end
end
for name in ('coroutine os _G'):gmatch('%S+') do shared[name] = unmodelled(name) end
setmetatable(shared, {__index = function(_, name)
  error("Script attempted to access nonexistent global variable '" .. tostring(name) .. "'", 2)
end})
return shared, seal(shared), function(problem)
  local level, place = 2, getinfo(2, 'Sl')
  while place and place.source ~= '@user_script' do
    level = level + 1
    place = getinfo(level, 'Sl')
  end
  local text = type(problem) == 'table' and tostring(problem.err) or 'ERR ' .. tostring(problem)
  return {text, place and place.currentline or 0}
end
)lua";

std::string_view text_at(lua_State* lua, int index) {
  size_t size = 0;
  const char* text = lua_tolstring(lua, index, &size);
  return text == nullptr ? std::string_view{} : std::string_view{text, size};
}

void push_text(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
}

void push_reply(lua_State* lua, const RedisReply& reply) {
  switch (reply.kind) {
    case Kind::Nil: lua_pushboolean(lua, 0); break;
    case Kind::Integer: lua_pushnumber(lua, static_cast<lua_Number>(reply.integer)); break;
    case Kind::Bulk: push_text(lua, reply.text); break;
    case Kind::Simple:
    case Kind::Error:
      lua_createtable(lua, 0, 1);
      push_text(lua, reply.text);
      lua_setfield(lua, -2, reply.kind == Kind::Error ? "err" : "ok");
      break;
    case Kind::Array:
      lua_newtable(lua);
      for (size_t index = 0; index < reply.items.size(); ++index) {
        push_reply(lua, reply.items[index]);
        lua_rawseti(lua, -2, static_cast<int>(index) + 1);
      }
  }
}

std::optional<std::string> text_field(lua_State* lua, const char* name) {
  lua_pushstring(lua, name);
  lua_rawget(lua, -2);
  std::optional<std::string> text;
  if (lua_type(lua, -1) == LUA_TSTRING) text = text_at(lua, -1);
  lua_pop(lua, 1);
  return text;
}

RedisReply top_as_reply(lua_State* lua, int depth) {
  switch (lua_type(lua, -1)) {
    case LUA_TBOOLEAN: return lua_toboolean(lua, -1) != 0 ? integer_reply(1) : RedisReply{};
    case LUA_TNUMBER: {
      const lua_Number number = lua_tonumber(lua, -1);
      return integer_reply(number > -0x1p63 && number < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN);
    }
    case LUA_TSTRING: return bulk_reply(text_at(lua, -1));
    case LUA_TTABLE: break;
    default: return {};
  }
  if (depth > deepest_reply || lua_checkstack(lua, 4) == 0) return error_reply("ERR reached lua stack limit");
  if (auto error = text_field(lua, "err")) return error_reply(std::move(*error));
  if (auto status = text_field(lua, "ok")) return {.kind = Kind::Simple, .text = std::move(*status)};
  RedisReply array{.kind = Kind::Array};
  for (lua_rawgeti(lua, -1, 1); !lua_isnil(lua, -1);
       lua_rawgeti(lua, -1, static_cast<int>(array.items.size()) + 1)) {
    array.items.push_back(top_as_reply(lua, depth + 1));
    lua_pop(lua, 1);
  }
  lua_pop(lua, 1);
  return array;
}

void set_list(lua_State* lua, const char* name, Words words) {
  lua_pushstring(lua, name);
  lua_createtable(lua, static_cast<int>(words.size()), 0);
  for (size_t index = 0; index < words.size(); ++index) {
    push_text(lua, words[index]);
    lua_rawseti(lua, -2, static_cast<int>(index) + 1);
  }
  lua_rawset(lua, -3);
}

}  // namespace

LuaEngine::LuaEngine() : lua_(luaL_newstate()) {
  luaL_openlibs(lua_);
  lua_pushlightuserdata(lua_, this);
  lua_setfield(lua_, LUA_REGISTRYINDEX, owner_key);
  build_environment();
}

LuaEngine::~LuaEngine() {
  lua_close(lua_);
}

void LuaEngine::build_environment() {
  luaL_loadbuffer(lua_, environment_source.data(), environment_source.size(), "=environment");
  lua_pushcfunction(lua_, [](lua_State* lua) { return call(lua, true); });
  lua_pushcfunction(lua_, [](lua_State* lua) { return call(lua, false); });
  lua_pushcfunction(lua_, [](lua_State* lua) {
    return refuse(lua, fmt::format("not modelled: {} in a Redis script", text_at(lua, 1)));
  });
  lua_pushcfunction(lua_, luaopen_cjson);
  lua_call(lua_, 0, 1);
  lua_pushcfunction(lua_, [](lua_State* lua) {
    push_text(lua, sha1_hex(text_at(lua, 1)));
    return 1;
  });
  lua_call(lua_, 5, 3);
  error_handler_ = luaL_ref(lua_, LUA_REGISTRYINDEX);
  environment_ = luaL_ref(lua_, LUA_REGISTRYINDEX);
  // The table behind the globals stays at the bottom of the stack, to take KEYS and ARGV.
}

RedisReply LuaEngine::compile(std::string_view source) {
  if (const auto known = hashes_.find(source); known != hashes_.end()) return bulk_reply(known->second);
  if (source.starts_with("#!") || source.starts_with('\033')) {
    throw RunFailure("not modelled: a Redis script with flags, or in bytecode");
  }
  if (luaL_loadbuffer(lua_, source.data(), source.size(), "@user_script") != 0) {
    RedisReply error =
        error_reply(fmt::format("ERR Error compiling script (new function): {}", text_at(lua_, -1)));
    lua_pop(lua_, 1);
    return error;
  }
  lua_rawgeti(lua_, LUA_REGISTRYINDEX, environment_);
  lua_setfenv(lua_, -2);
  const std::string sha = sha1_hex(source);
  functions_[sha] = luaL_ref(lua_, LUA_REGISTRYINDEX);
  hashes_.emplace(source, sha);
  return bulk_reply(sha);
}

RedisReply LuaEngine::run(std::string_view sha, Keyspace& keyspace, Words keys, Words arguments) {
  keyspace_ = &keyspace;
  set_list(lua_, "KEYS", keys);
  set_list(lua_, "ARGV", arguments);
  const auto on_limit = [](lua_State* lua, lua_Debug* /*where*/) { refuse(lua, "a Redis script spins"); };
  lua_sethook(lua_, on_limit, LUA_MASKCOUNT, instruction_limit);
  lua_rawgeti(lua_, LUA_REGISTRYINDEX, error_handler_);
  lua_rawgeti(lua_, LUA_REGISTRYINDEX, functions_.find(sha)->second);
  const bool failed = lua_pcall(lua_, 0, 1, -2) != 0;
  RedisReply reply = top_as_reply(lua_, 0);
  lua_settop(lua_, 1);
  if (!refusal_.empty()) throw RunFailure(std::exchange(refusal_, {}));
  if (!failed) return reply;
  if (reply.items.size() != 2) throw RunFailure("a Redis script overflowed Lua's stack or memory");
  return error_reply(
      fmt::format("{} script: {}, on @user_script:{}.", reply.items[0].text, sha, reply.items[1].integer));
}

LuaEngine& LuaEngine::owner(lua_State* lua) {
  lua_getfield(lua, LUA_REGISTRYINDEX, owner_key);
  auto* engine = static_cast<LuaEngine*>(lua_touserdata(lua, -1));
  lua_pop(lua, 1);
  return *engine;
}

int LuaEngine::call(lua_State* lua, bool raise_errors) {
  RedisReply reply;
  std::string refusal;
  try {
    reply = owner(lua).run_command_on_stack();
  } catch (const RunFailure& failure) {
    refusal = failure.what();
  }
  if (!refusal.empty()) return refuse(lua, refusal);
  push_reply(lua, reply);
  return raise_errors && reply.kind == Kind::Error ? lua_error(lua) : 1;
}

// The reason is kept outside Lua, so that a script's own pcall cannot hide it.
int LuaEngine::refuse(lua_State* lua, const std::string& reason) {
  owner(lua).refusal_ = reason;
  return luaL_error(lua, "refused");
}

RedisReply LuaEngine::run_command_on_stack() {
  const int count = lua_gettop(lua_);
  if (count == 0) return error_reply("ERR Please specify at least one argument for this redis lib call");
  std::vector<std::string_view> words;
  words.reserve(static_cast<size_t>(count));
  for (int index = 1; index <= count; ++index) {
    if (lua_type(lua_, index) == LUA_TNUMBER) {
      push_text(lua_, fmt::format("{:.17g}", lua_tonumber(lua_, index)));
      lua_replace(lua_, index);
    } else if (lua_type(lua_, index) != LUA_TSTRING) {
      return error_reply("ERR Lua redis lib command arguments must be strings or integers");
    }
    words.push_back(text_at(lua_, index));
  }
  if (!arity_fits(words)) return error_reply("ERR Wrong number of args calling Redis command from script");
  return run_key_command(*keyspace_, words);
}

}  // namespace sandglass
