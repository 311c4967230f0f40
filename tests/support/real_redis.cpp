#include "support/real_redis.hpp"

#include <hiredis/hiredis.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

namespace sandglass::test {
namespace {

RedisReply converted(const redisReply& reply) {
  using Kind = RedisReply::Kind;
  switch (reply.type) {
    case REDIS_REPLY_INTEGER: return {.kind = Kind::Integer, .integer = reply.integer};
    case REDIS_REPLY_STRING: return {.kind = Kind::Bulk, .text = {reply.str, reply.len}};
    case REDIS_REPLY_STATUS: return {.kind = Kind::Simple, .text = {reply.str, reply.len}};
    case REDIS_REPLY_ERROR: return {.kind = Kind::Error, .text = {reply.str, reply.len}};
    case REDIS_REPLY_ARRAY: break;
    default: return {};
  }
  RedisReply array{.kind = Kind::Array};
  for (const redisReply* item : std::span{reply.element, reply.elements})
    array.items.push_back(converted(*item));
  return array;
}

std::filesystem::path make_directory() {
  std::string pattern = std::filesystem::temp_directory_path() / "sandglass-redis-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw std::runtime_error("cannot make a directory for redis-server");
  return pattern;
}

}  // namespace

RealRedis::RealRedis() : directory_(make_directory()), server_(fork()) {
  const std::string socket = directory_ / "socket";
  if (server_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execlp("redis-server", "redis-server", "--port", "0", "--unixsocket", socket.c_str(), "--save", "",
           "--dir", directory_.c_str(), "--logfile", "log", nullptr);
    _exit(1);
  }
  for (int attempt = 0; attempt < 1000; ++attempt) {
    connection_ = redisConnectUnix(socket.c_str());
    if (connection_->err == 0) return;
    redisFree(connection_);
    std::this_thread::sleep_for(10ms);
  }
  stop();
  throw std::runtime_error("redis-server did not start; scripts/test installs it");
}

RealRedis::~RealRedis() {
  redisFree(connection_);
  stop();
}

void RealRedis::stop() {
  if (server_ > 0) {
    kill(server_, SIGKILL);
    waitpid(server_, nullptr, 0);
  }
  std::error_code error;
  std::filesystem::remove_all(directory_, error);
}

RedisReply RealRedis::execute(const std::vector<std::string>& words) {
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  void* reply = redisCommandArgv(connection_, static_cast<int>(words.size()), starts.data(), sizes.data());
  if (reply == nullptr) throw std::runtime_error("redis-server has gone");
  RedisReply result = converted(*static_cast<redisReply*>(reply));
  freeReplyObject(reply);
  return result;
}

}  // namespace sandglass::test
