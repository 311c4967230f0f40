#include "sim/services/redis/session.hpp"

#include <fmt/core.h>

#include "model/basics/names.hpp"

namespace sandglass {

RedisReply RedisSession::execute(RedisServer& server, Words words) {
  const std::string name = to_lower(words[0]);
  if (contains(Names{"subscribe", "unsubscribe", "psubscribe", "punsubscribe"}, name)) {
    if (transaction_) redis::not_modelled(fmt::format("command {} inside MULTI", words[0]));
    return subscribe(name, words.subspan(1));
  }
  if (!channels_.empty() || !patterns_.empty()) {
    if (name == "ping")
      return array_reply({bulk_reply("pong"), bulk_reply(words.size() > 1 ? words[1] : "")});
    return error_reply(
        fmt::format("ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET "
                    "are allowed in this context",
                    name));
  }
  if (name == "multi") {
    if (transaction_) return error_reply("ERR MULTI calls can not be nested");
    transaction_.emplace();
    transaction_spoiled_ = false;
    return ok_reply();
  }
  if (name == "exec" || name == "discard") {
    if (!transaction_)
      return error_reply(name == "exec" ? "ERR EXEC without MULTI" : "ERR DISCARD without MULTI");
    RedisReply reply = name == "exec" ? commit(server) : ok_reply();
    transaction_.reset();
    watched_.clear();
    return reply;
  }
  if (name == "watch" && words.size() > 1) {
    if (transaction_) return error_reply("ERR WATCH inside MULTI is not allowed");
    for (const std::string_view key : words.subspan(1)) watched_.emplace(key, server.keys.version(key));
    return ok_reply();
  }
  if (transaction_) return queue(words);
  if (name != "unwatch") return name == "watch" ? wrong_arity(name) : server.execute(words);
  watched_.clear();
  return ok_reply();
}

RedisReply RedisSession::queue(Words words) {
  const std::string name = to_lower(words[0]);
  const size_t fewest = name.starts_with("eval")              ? 3
                        : name == "script" || name == "watch" ? 2
                        : name == "unwatch"                   ? 1
                                                              : 0;
  if (fewest > 0 ? words.size() < fewest : !arity_fits(words)) {
    transaction_spoiled_ = true;
    return wrong_arity(name);
  }
  transaction_->emplace_back(words.begin(), words.end());
  return simple_reply("QUEUED");
}

RedisReply RedisSession::commit(RedisServer& server) {
  if (transaction_spoiled_) return error_reply("EXECABORT Transaction discarded because of previous errors.");
  for (const auto& [key, version] : watched_) {
    if (server.keys.version(key) != version) return {};
  }
  RedisReply replies = array_reply();
  for (const std::vector<std::string>& words : *transaction_)
    replies.items.push_back(is_word(words[0], "unwatch") ? ok_reply()
                                                         : server.execute(Names{words.begin(), words.end()}));
  return replies;
}

RedisReply RedisSession::subscribe(const std::string& command, Words names) {
  Subscriptions& own = command.starts_with('p') ? patterns_ : channels_;
  const bool adds = command.find("un") == std::string::npos;
  if (adds && names.empty()) return wrong_arity(command);
  RedisReply confirmations = array_reply();
  const auto confirm = [&](RedisReply name) {
    confirmations.items.push_back(
        array_reply({bulk_reply(command), std::move(name),
                     integer_reply(std::ssize(channels_) + std::ssize(patterns_))}));
  };
  using Texts = std::vector<std::string>;
  for (const std::string& name :
       names.empty() ? Texts{own.begin(), own.end()} : Texts{names.begin(), names.end()}) {
    if (adds) {
      own.insert(name);
    } else {
      own.erase(name);
    }
    confirm(bulk_reply(name));
  }
  if (confirmations.items.empty()) confirm({});
  return confirmations;
}

int64_t RedisSession::deliver(std::string_view channel, std::string_view message) {
  const auto before = std::ssize(messages);
  if (channels_.contains(channel))
    messages.push_back(array_reply({bulk_reply("message"), bulk_reply(channel), bulk_reply(message)}));
  for (const std::string& pattern : patterns_) {
    if (matches_glob(pattern, channel))
      messages.push_back(array_reply(
          {bulk_reply("pmessage"), bulk_reply(pattern), bulk_reply(channel), bulk_reply(message)}));
  }
  return std::ssize(messages) - before;
}

}  // namespace sandglass
