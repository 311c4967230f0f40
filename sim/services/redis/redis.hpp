#pragma once

#include "sim/run/run_context.hpp"
#include "sim/services/redis/session.hpp"

namespace sandglass {

/// The Redis server as gateways reach it, over a network that can fail.
///
/// During an outage a call has no effect: it is refused at once, or hangs until its timeout.
class Redis final : public Fake, public RedisApi {
 public:
  Redis(RunContext& run, LuaEngine& lua);

  Answer<RedisReply> command(Words words, Duration timeout) override;
  Answer<int64_t> run_script(const NativeScript& script, std::string_view key, Duration timeout) override;
  Answer<bool> has_value(std::string_view key, Duration timeout) override;

  /// A connection with a state of its own, for the running task's gateway. `command` needs none.
  size_t connect();
  void disconnect(size_t connection);
  Answer<RedisReply> command_on(size_t connection, Words words, Duration timeout);
  /// Blocks until a message is published to the connection. Nil once it is closed.
  RedisReply next_message(size_t connection);

  void gateway_ended(GatewayId gateway) override;

  /// The server itself, at the present time, for faults and audits.
  RedisServer& server();

  bool holds_resources() override { return !server().keys.keys().empty(); }
  /// Listing the keys removes those that have expired.
  void before_audit() override { server().keys.keys(); }

 private:
  struct Connection {
    GatewayId gateway;
    RedisSession session{};
    bool open = true;
  };

  Answer<RedisReply> send(Connection* connection, Words words, Duration timeout);
  /// Returns false if the client's time runs out first.
  bool pop_when_ready(Connection* connection, Words words, Duration client_waits, RedisReply& reply);
  void wake_waiters();
  void record_change(std::string_view key, std::string_view value, LeaseCause cause);

  /// `effect` takes the server and the `ServiceCall`, and returns the number that stands for its reply in the
  /// record, or nothing if the client gave up.
  /// `keep` gives the same effect in a form that can outlive the call, or an empty one.
  template <class Effect, class Keep>
  Answer<int64_t> call(std::string_view operation, std::string_view key, Duration timeout, Effect effect,
                       Keep keep);
  /// A command that timed out may still be in the server's buffer.
  void maybe_land_late(std::string_view operation, std::string_view key, Duration after,
                       std::function<void()> effect);

  RunContext& run_;
  RedisServer server_;
  std::deque<Connection> connections_;
  std::vector<TaskId> waiters_;  ///< in blocking pops, or for messages
};

}  // namespace sandglass
