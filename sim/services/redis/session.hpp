#pragma once

#include "sim/services/redis/server.hpp"

namespace sandglass {

/// What the server remembers of one connection: its transaction, watches and subscriptions.
class RedisSession {
 public:
  /// The reply to a command that changes subscriptions is an array of its confirmations.
  RedisReply execute(RedisServer& server, Words words);

  /// Queues a published message for each subscription that it matches, and returns how many do.
  int64_t deliver(std::string_view channel, std::string_view message);

  std::deque<RedisReply> messages;

 private:
  using Subscriptions = std::set<std::string, std::less<>>;

  RedisReply queue(Words words);
  RedisReply commit(RedisServer& server);
  RedisReply subscribe(const std::string& command, Words names);

  std::optional<std::vector<std::vector<std::string>>> transaction_;
  bool transaction_spoiled_ = false;
  std::map<std::string, uint64_t> watched_;
  Subscriptions channels_;
  Subscriptions patterns_;
};

}  // namespace sandglass
