#include "scenarios/format/log_json.hpp"
#include "scenarios/logs/dialect.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace sandglass {

std::vector<LogEntry> read_log(const Node& list, const Scenario& scenario) {
  if (list.json().size() > most_log_events)
    list.fail(fmt::format("there are over {} events", most_log_events));
  if (scenario.provider->logs == nullptr)
    list.fail(fmt::format("only the {} provider's logs can be matched", provider_of_logs().name));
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
