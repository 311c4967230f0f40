#include "scenarios/format/log_json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace sandglass {

std::vector<LogEntry> read_log(const Node& list, const Scenario& scenario) {
  if (list.json().size() > most_log_events)
    list.fail(fmt::format("there are over {} events", most_log_events));
  if (scenario.provider->logs == nullptr && scenario.messages.empty()) {
    list.fail(
        fmt::format("the {} provider's logs can be matched only with the 'messages' that `import` learns",
                    scenario.provider->name));
  }
  if (std::ranges::none_of(scenario.steps, is_work, &Step::action)) list.fail("no step could lead to it");
  std::vector<LogEntry> log;
  for (const Node& node : list.items()) {
    node.allow_only({"at", "says", "on", "thread", "port", "text"});
    LogEntry& entry =
        log.emplace_back(LogEntry{.event = node.at("says").named(log_events, "log event").event});
    if (const auto at = node.find("at")) entry.at = Time{at->duration(0s, longest_scenario)};
    if (const auto on = node.find("on")) entry.on = read_name(*on);
    if (const auto thread = node.find("thread")) entry.thread = read_name(*thread);
    if (const auto port = node.find("port")) entry.port = port->integer(0, UINT16_MAX);
    if (const auto text = node.find("text")) entry.text = text->text();
  }
  return log;
}

std::vector<LogMessage> read_messages(const Node& list) {
  if (list.json().size() > most_log_events)
    list.fail(fmt::format("there are over {} messages", most_log_events));
  std::vector<LogMessage> messages;
  for (const Node& node : list.items()) {
    node.allow_only({"pattern", "says"});
    LogMessage& message = messages.emplace_back(LogMessage{node.at("pattern").text()});
    const size_t last_open = message.pattern.rfind('{');
    if (last_open != std::string::npos && message.pattern.find('}', last_open) == std::string::npos)
      node.at("pattern").fail("a { is not closed");
    if (const auto says = node.find("says")) message.event = says->named(log_events, "log event").event;
  }
  return messages;
}

Json log_message_to_json(const LogMessage& message) {
  Json json{{"pattern", message.pattern}};
  if (message.event) json["says"] = name_of(*message.event);
  return json;
}

Json log_entry_to_json(const LogEntry& entry) {
  Json json = Json::object();
  if (entry.at) json["at"] = format_duration(entry.at->time_since_epoch());
  if (!entry.on.empty()) json["on"] = entry.on;
  json["says"] = name_of(entry.event);
  if (!entry.thread.empty()) json["thread"] = entry.thread;
  if (entry.port != 0) json["port"] = entry.port;
  if (!entry.text.empty()) json["text"] = entry.text;
  return json;
}

}  // namespace sandglass
