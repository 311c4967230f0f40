#pragma once

#include "sim/run/run_context.hpp"
#include "sim/services/redis/server.hpp"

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

  /// The server itself, at the present time, for faults and audits.
  RedisServer& server();

  bool holds_resources() override { return !server().keys.keys().empty(); }
  /// Listing the keys removes those that have expired.
  void before_audit() override { server().keys.keys(); }

 private:
  void record_change(std::string_view key, std::string_view value, LeaseCause cause);

  /// `effect` returns the number that stands for its reply in the record.
  template <class Effect>
  Answer<int64_t> call(std::string_view operation, std::string_view key, Duration timeout, Effect effect);

  RunContext& run_;
  RedisServer server_;
};

}  // namespace sandglass
