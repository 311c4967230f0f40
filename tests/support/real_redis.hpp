#pragma once

#include <sys/types.h>

#include <filesystem>

#include "model/services.hpp"

struct redisContext;

namespace sandglass::test {

/// A `redis-server` of the test's own, on a socket in a temporary directory and on no port.
class RealRedis {
 public:
  RealRedis();
  RealRedis(const RealRedis&) = delete;
  RealRedis& operator=(const RealRedis&) = delete;
  ~RealRedis();

  RedisReply execute(const std::vector<std::string>& words);

 private:
  void stop();

  std::filesystem::path directory_;
  pid_t server_;
  redisContext* connection_ = nullptr;
};

}  // namespace sandglass::test
