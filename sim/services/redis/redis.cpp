#include "sim/services/redis/redis.hpp"

#include "model/basics/names.hpp"
#include "sim/services/service_call.hpp"

namespace sandglass {
namespace {

constexpr int64_t error_code = event::Call::error_reply;

int64_t code_of(const RedisReply& reply) {
  switch (reply.kind) {
    case RedisReply::Kind::Nil: return 0;
    case RedisReply::Kind::Integer: return reply.integer;
    case RedisReply::Kind::Error: return error_code;
    default: return 1;
  }
}

std::function<void()> never_late() {
  return {};
}

class NativeKey final : public ScriptKey {
 public:
  NativeKey(Keyspace& keys, std::string_view key) : keys_(keys), key_(key), entry_(keys.find(key)) {}

  const std::string* get() override { return entry_ == nullptr ? nullptr : &entry_->value; }

  void set(std::string_view value, Duration ttl) override {
    keys_.set(key_, value, keys_.now() + ttl);
    if (entry_ == nullptr) entry_ = keys_.find(key_);
  }

  void expire(Duration ttl) override {
    if (entry_ != nullptr) entry_->expires = keys_.now() + ttl;
  }

  void erase() override {
    keys_.erase(key_, LeaseCause::Deleted);
    entry_ = nullptr;
  }

 private:
  Keyspace& keys_;
  std::string_view key_;
  Keyspace::Entry* entry_;
};

}  // namespace

Redis::Redis(RunContext& run, LuaEngine& lua)
    : run_(run),
      server_(lua, [this](auto key, auto value, LeaseCause cause) { record_change(key, value, cause); }) {
  server_.keys.publish = [this](std::string_view channel, std::string_view message) {
    int64_t receivers = 0;
    for (Connection& connection : connections_)
      receivers += connection.open ? connection.session.deliver(channel, message) : 0;
    return receivers;
  };
}

void Redis::record_change(std::string_view key, std::string_view value, LeaseCause cause) {
  const auto sandbox = run_.leased_sandbox(key);
  if (!sandbox) return;
  LeaseState state = LeaseState::Vacant;
  if (cause == LeaseCause::Written)
    state = run_.marks_teardown(value) ? LeaseState::Marked : LeaseState::Held;
  Recorder& recorder = run_.recorder;
  recorder.record(
      event::LeaseChanged{recorder.text(key), recorder.text(value), cause, state, recorder.text(*sandbox)});
}

void Redis::maybe_land_late(std::string_view operation, std::string_view key, Duration after,
                            std::function<void()> effect) {
  if (!effect || run_.draw(Choice::LandsLate) == 0) return;
  const auto land = [this, late = std::move(effect), name = "late " + std::string{operation},
                     subject = std::string{key}] {
    run_.recorder.beat({.kind = Beat::Kind::LandsLate, .subject = run_.recorder.text(subject)});
    late();
    wake_waiters();
    run_.recorder.call(Service::Redis, name, subject, Status::Ok, 0,
                       run_.lease_codec().comparable(server_.keys.peek(subject)),
                       run_.leased_sandbox(subject).value_or(""));
  };
  const GatewayId sender = run_.kernel.context().gateway;
  const TaskId task = run_.kernel.spawn(Kernel::world, land, after + Duration{run_.draw(Choice::LateBy)});
  run_.kernel.context_of(task).gateway = sender;
}

template <class Effect, class Keep>
Answer<int64_t> Redis::call(std::string_view operation, std::string_view key, Duration timeout, Effect effect,
                            Keep keep) {
  const bool observed = run_.recorder.detailed() || run_.triggers.watches_points();
  const std::string_view sandbox = observed ? run_.leased_sandbox(key).value_or("") : "";
  ServiceCall service_call{run_, Service::Redis, operation, key, timeout, sandbox};
  Answer<int64_t> answer;
  std::string_view lease;
  if (run_.armed.strike(Action::RedisOutage) != nullptr) {
    const bool hangs = run_.draw(Choice::OutageHangs) != 0 && timeout < forever;
    answer.status = hangs ? Status::TimedOut : Status::Refused;
    if (hangs) maybe_land_late(operation, key, service_call.time_left(), keep());
  } else {
    const std::optional<int64_t> code = effect(server(), service_call);
    answer = {code ? Status::Ok : Status::TimedOut, code.value_or(0)};
    wake_waiters();
    if (run_.recorder.detailed()) lease = run_.lease_codec().comparable(server_.keys.peek(key));
  }
  answer.status = service_call.as_seen(answer.status);
  run_.recorder.call(Service::Redis, operation, key, answer.status, answer.value, lease, sandbox);
  service_call.finish(answer.status);
  return answer;
}

Answer<RedisReply> Redis::command(Words words, Duration timeout) {
  return send(nullptr, words, timeout);
}

Answer<RedisReply> Redis::command_on(size_t connection, Words words, Duration timeout) {
  return send(&connections_.at(connection), words, timeout);
}

size_t Redis::connect() {
  connections_.push_back({run_.kernel.context().gateway});
  return connections_.size() - 1;
}

void Redis::disconnect(size_t connection) {
  connections_.at(connection).open = false;
  wake_waiters();
}

void Redis::gateway_ended(GatewayId gateway) {
  for (Connection& connection : connections_)
    connection.open = connection.open && connection.gateway != gateway;
}

RedisReply Redis::next_message(size_t connection) {
  Connection& subscriber = connections_.at(connection);
  while (subscriber.open && subscriber.session.messages.empty()) {
    waiters_.push_back(run_.kernel.current_task());
    run_.kernel.park({});
  }
  if (!subscriber.open) return {};
  RedisReply message = std::move(subscriber.session.messages.front());
  subscriber.session.messages.pop_front();
  run_.kernel.sleep(Duration{run_.draw(Choice::RedisLatency)} / 2);
  return message;
}

// Waiters are woken in the order in which they came, so the one that has waited longest is served first.
void Redis::wake_waiters() {
  for (const TaskId task : waiters_) run_.kernel.unpark(task);
  waiters_.clear();
}

bool Redis::pop_when_ready(Connection* connection, Words words, Duration client_waits, RedisReply& reply) {
  const Duration server_waits = blocking_time(words).value_or(0s);
  const Duration wait = std::min(server_waits, client_waits);
  const Time deadline = run_.kernel.now() + wait;
  while (reply.kind == RedisReply::Kind::Nil && run_.kernel.now() < deadline) {
    waiters_.push_back(run_.kernel.current_task());
    if (!run_.kernel.park({.timeout = wait < forever / 2 ? deadline - run_.kernel.now() : forever}))
      std::erase(waiters_, run_.kernel.current_task());
    if (connection != nullptr && !connection->open) break;
    reply = server().execute(words);
  }
  return reply.kind != RedisReply::Kind::Nil || server_waits <= client_waits || run_.kernel.now() < deadline;
}

Answer<RedisReply> Redis::send(Connection* connection, Words words, Duration timeout) {
  const std::string operation = to_lower(words[0]);
  const size_t key_position = operation.starts_with("eval") ? 3 : 1;
  const bool has_key = operation != "script" && key_position < words.size();
  RedisReply reply;
  const auto answer = call(
      operation, has_key ? words[key_position] : "", timeout,
      [&](RedisServer& server, const ServiceCall& sent) -> std::optional<int64_t> {
        reply = connection != nullptr ? connection->session.execute(server, words) : server.execute(words);
        if (reply.kind == RedisReply::Kind::Nil &&
            !pop_when_ready(connection, words, sent.time_left(), reply))
          return std::nullopt;
        return code_of(reply);
      },
      [&]() -> std::function<void()> {
        // What belongs to a connection goes with it, and a read leaves no trace.
        if (contains(Names{"multi", "exec", "discard", "watch", "unwatch", "get", "script"}, operation) ||
            operation.ends_with("subscribe"))
          return {};
        return [this, kept = std::vector<std::string>{words.begin(), words.end()}] {
          server().execute(Names{kept.begin(), kept.end()});
        };
      });
  return {answer.status, std::move(reply)};
}

Answer<int64_t> Redis::run_script(const NativeScript& script, std::string_view key, Duration timeout) {
  const auto evaluate = [&](RedisServer& server, const ServiceCall& /*sent*/) {
    if (!server.has_script(script.name())) return error_code;
    NativeKey native_key{server.keys, key};
    return script.run(native_key);
  };
  const auto keep = [&]() -> std::function<void()> {
    if (!script.kept()) return {};
    return [this, kept = script.kept(), name = script.name(), subject = std::string{key}] {
      NativeKey native_key{server().keys, subject};
      if (server_.has_script(name)) kept(native_key);
    };
  };
  Answer<int64_t> answer = call("evalsha", key, timeout, evaluate, keep);
  if (!answer.ok() || answer.value != error_code) return answer;
  answer = call(
      "script", {}, timeout,
      [&](RedisServer& server, const ServiceCall& /*sent*/) {
        server.add_script(script.name());
        return int64_t{1};
      },
      never_late);
  if (answer.ok()) answer = call("evalsha", key, timeout, evaluate, keep);
  if (answer.ok() && answer.value == error_code) answer.status = Status::ServerError;
  return answer;
}

Answer<bool> Redis::has_value(std::string_view key, Duration timeout) {
  const auto answer = call(
      "get", key, timeout,
      [&](RedisServer& server, const ServiceCall& /*sent*/) {
        return int64_t{server.keys.find(key) != nullptr ? 1 : 0};
      },
      never_late);
  return {answer.status, answer.value != 0};
}

RedisServer& Redis::server() {
  server_.keys.set_clock(run_.kernel.now());
  return server_;
}

}  // namespace sandglass
