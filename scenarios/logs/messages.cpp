#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "model/names.hpp"
#include "scenarios/logs/log_line.hpp"

// The messages of deer-flow's AIO provider, in all its revisions, and what each tells.
namespace sandglass {
namespace {

using enum Said;

struct Message {
  std::string_view pattern;  ///< "{name}" takes a word, and "{}" skips ahead
  std::optional<Said> said = {};
};

// The first that fits counts.
constexpr auto messages = std::to_array<Message>({
    {"Using local container sandbox backend", Starts},
    {"Using remote sandbox backend", Starts},
    {"Sandbox ownership store: redis (ttl={ttl}s, renewal={renewal}s)"},
    {"Sandbox ownership store: {store}"},
    {"ownership renewal thread (interval: {renewal}s, ttl: {ttl}s)"},
    {"idle checker thread (timeout: {idle_timeout}s)"},
    {"Shutting down {} active + {} warm-pool sandbox", ShutsDown},
    {"Adding thread mounts for thread {thread}", Prepares},
    {"Starting container using {}--name {name}", Launched},
    {"Started container {name} (ID: {container})", Launched},
    {"Provisioner created sandbox {sandbox}", Launched},
    {"Created sandbox {sandbox}", Created},
    {"Reusing in-process sandbox {sandbox}", Reused},
    {"Reclaimed warm-pool sandbox {sandbox}", Reclaimed},
    {"Discovered existing sandbox {sandbox}", Discovered},
    {"Released sandbox {sandbox} to warm pool", Released},
    {"Adopted container {sandbox} into", Adopted},
    {"Destroying idle sandbox {sandbox}", Reaps},
    {"Destroyed idle warm-pool sandbox {sandbox}", Reaps},
    {"Stopped container {target}", Stopped},
    {"Provisioner destroyed sandbox {sandbox}", Stopped},
    {"Destroyed sandbox {sandbox}"},
    {"Destroyed warm-pool sandbox {sandbox}"},
    {"Evicted warm-pool sandbox {sandbox} to stay within replicas={replicas}", Evicted},
    {"All {replicas} replica slots are in active use"},
    {"Dropped unhealthy sandbox {sandbox}", Unhealthy},
    {"Sandbox {sandbox} failed to become ready", Unready},
    {"Not destroying unready sandbox {sandbox}", Unready},
    {"Could not register new sandbox {sandbox}", RolledBack},
    {"Could not publish ownership for new sandbox {sandbox}", RolledBack},
    {"Refusing to destroy {}sandbox {sandbox}{}owned by another", Refused},
    {"Re-established a lapsed ownership lease for {sandbox}", Reestablished},
    {"Lost sandbox ownership lease for {sandbox}", LostLease},
    {"Sandbox {sandbox} is owned by another instance", LostLease},
    {"Could not renew sandbox ownership for {sandbox}", StoreFailed},
    {"Could not re-establish lapsed lease for {sandbox}", StoreFailed},
    {"Sandbox ownership claim failed for {sandbox}", StoreFailed},
    {"Failed to release sandbox ownership for {sandbox}", StoreFailed},
    {"Failed to {} in sandbox: {}Connection re", CallFailed},
    {"Failed to {} in sandbox: {}disconnected", CallFailed},
    {"Failed to {} in sandbox: {}502", CallFailed},
    {"Failed to {} in sandbox: {}NoneType", CallFailed},
    {"Failed to {} in sandbox: {}closed", CallFailed},
});

using Captures = std::map<std::string_view, std::string_view>;

std::string_view take_word(std::string_view& text, char before_literal) {
  size_t size = std::min(text.find_first_of(" \t,;\"'`()"), text.size());
  size = std::min(size, text.substr(0, size).find(before_literal));
  std::string_view word = text.substr(0, size);
  while (word.ends_with(':') || word.ends_with('.')) word.remove_suffix(1);
  text.remove_prefix(word.size());
  return word;
}

std::optional<Captures> match(std::string_view pattern, std::string_view text) {
  Captures captures;
  for (bool skips = true; !pattern.empty();) {
    const std::string_view literal = pattern.substr(0, pattern.find('{'));
    const size_t found = skips ? text.find(literal) : text.starts_with(literal) ? 0 : std::string_view::npos;
    if (found == std::string_view::npos) return std::nullopt;
    text.remove_prefix(found + literal.size());
    pattern.remove_prefix(literal.size());
    if (pattern.empty()) break;
    const std::string_view name = pattern.substr(1, pattern.find('}') - 1);
    pattern.remove_prefix(name.size() + 2);
    skips = name.empty();
    if (!skips && (captures[name] = take_word(text, pattern.empty() ? ' ' : pattern[0])).empty())
      return std::nullopt;
  }
  return captures;
}

std::string_view capture(std::string_view pattern, std::string_view text) {
  const auto captures = match(pattern, text);
  return captures ? captures->begin()->second : std::string_view{};
}

/// Nothing for one that no config could hold.
std::optional<double> number_in(std::string_view word, double low, double high) {
  double value = 0;
  const bool read = std::from_chars(word.begin(), word.end(), value).ec == std::errc{};
  return read && value >= low && value <= high ? std::optional{value} : std::nullopt;
}

int64_t port_ending(std::string_view address) {
  return static_cast<int64_t>(number_in(address.substr(address.rfind(':') + 1), 1, UINT16_MAX).value_or(0));
}

void read_settings(Captures& words, std::string_view text, Config& settings) {
  if (text.find("ownership store: redis") != std::string_view::npos) settings["ownership.type"] = "redis";
  // The idle checker's line follows this one, unless there is no idle checker.
  if (text.find("renewal thread (") != std::string_view::npos) settings["idle_timeout"] = 0.0;
  if (words["store"] == "memory") settings["ownership.type"] = "memory";
  if (const auto count = number_in(words["replicas"], 1, 1e6)) settings["replicas"] = std::floor(*count);
  if (const auto idle = number_in(words["idle_timeout"], 0, 1e9))
    settings["idle_timeout"] = std::floor(*idle);
  const auto renewal = number_in(words["renewal"], 0.1, 3600);
  if (const auto ttl = renewal ? number_in(words["ttl"], 2 * *renewal, 1000 * *renewal) : std::nullopt) {
    settings["ownership.renewal_interval_seconds"] = *renewal;
    settings["ownership.ttl_multiplier"] = *ttl / *renewal;
  }
}

}  // namespace

std::optional<LogLine> parse_message(std::string_view text) {
  // Most lines of a gateway's log have none of these.
  constexpr auto clues =
      std::to_array<std::string_view>({"andbox", "container", "thread", "lease", "replica"});
  if (std::ranges::none_of(clues, [&](auto clue) { return text.find(clue) != std::string_view::npos; }))
    return {};
  for (const Message& message : messages) {
    auto words = match(message.pattern, text);
    if (!words) continue;
    constexpr size_t longest_word = 200;
    const auto kept = [](std::string_view word) { return std::string{word.substr(0, longest_word)}; };
    LogLine line{
        .said = message.said, .sandbox = kept((*words)["sandbox"]), .container = kept((*words)["container"])};
    // A container's name ends in its sandbox's id; its own id has no dash.
    const std::string_view target = (*words)["target"];
    const std::string_view name = target.find('-') != std::string_view::npos ? target : (*words)["name"];
    if (!name.empty()) line.sandbox = kept(name.substr(name.rfind('-') + 1));
    if (!target.empty() && name.empty()) line.container = kept(target);
    std::string_view thread = (*words)["thread"];
    if (line.said && is_handover(*line.said)) {
      thread = capture(" for {}thread {thread}", text);
      line.port = port_ending(capture(" at {url}", text));
    }
    if (message.pattern.starts_with("Starting")) {
      // "host:port:8080", or "port:8080".
      std::string_view mapping = capture(" -p {mapping}", text);
      mapping = mapping.substr(0, mapping.rfind(':'));
      line.port = port_ending(mapping);
    }
    line.thread = kept(thread.substr(thread.rfind('/') + 1));
    line.only_meant = message.pattern.starts_with("Starting");
    line.on_provisioner =
        message.pattern.starts_with("Provisioner") || message.pattern.starts_with("Using remote");
    read_settings(*words, text, line.settings);
    return line;
  }
  return std::nullopt;
}

void link_sandboxes(std::vector<LogLine>& lines) {
  std::map<std::string, std::string> of_container;
  std::map<std::string, std::string> of_thread;
  std::map<std::string, int64_t> asked_ports;
  for (LogLine& line : lines) {
    if (line.sandbox.empty()) continue;
    if (line.only_meant) asked_ports[line.sandbox] = line.port;
    if (line.said == Launched) line.port = asked_ports[line.sandbox];
    if (!line.container.empty()) of_container[line.container] = line.sandbox;
    if (!line.thread.empty()) of_thread[line.thread] = line.sandbox;
  }
  std::set<std::string> named;
  for (const auto& [thread, sandbox] : of_thread) named.insert(sandbox);
  constexpr size_t lines_near = 20;
  for (size_t index = 0; index < lines.size(); ++index) {
    LogLine& line = lines[index];
    const bool is_stop = line.said == Stopped;
    if (!line.sandbox.empty() || (!is_stop && line.said != Prepares)) continue;
    std::string& sandbox = is_stop ? of_container[line.container] : of_thread[line.thread];
    // Failing that, what the same gateway says next names it.
    for (size_t next = index + 1; sandbox.empty() && next < std::min(lines.size(), index + lines_near);
         ++next) {
      const LogLine& later = lines[next];
      const bool names_it =
          is_stop ? !later.said || later.said == Reaps || later.said == Evicted
                  : later.said == Launched && !later.sandbox.empty() && named.insert(later.sandbox).second;
      if (later.source == line.source && names_it) sandbox = later.sandbox;
    }
    line.sandbox = sandbox.empty() && !is_stop ? "of " + line.thread : sandbox;
  }
}

}  // namespace sandglass
