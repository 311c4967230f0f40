#include <fmt/core.h>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "logs/dialect.hpp"
#include "logs/pattern.hpp"
#include "model/basics/names.hpp"
#include "providers/deer_flow/application.hpp"

// The messages of deer-flow's AIO provider, in all its revisions, and what each tells.
namespace sandglass::deer_flow {
namespace {

struct Message {
  std::string_view pattern;
  std::optional<LogEvent> event = {};
};

// The first that fits counts.
constexpr auto messages = std::to_array<Message>({
    {"Using local container sandbox backend", LogEvent::Starts},
    {"Using remote sandbox backend", LogEvent::Starts},
    {"Sandbox ownership store: redis (ttl={ttl}s, renewal={renewal}s)"},
    {"Sandbox ownership store: {store}"},
    {"ownership renewal thread (interval: {renewal}s, ttl: {ttl}s)"},
    {"idle checker thread (timeout: {idle_timeout}s)"},
    {"Shutting down {} active + {} warm-pool sandbox", LogEvent::ShutsDown},
    {"Adding thread mounts for thread {thread}", LogEvent::Prepares},
    {"Starting container using {}--name {name}", LogEvent::Launched},
    {"Started container {name} (ID: {container})", LogEvent::Launched},
    {"Provisioner created sandbox {sandbox}", LogEvent::Launched},
    {"Created sandbox {sandbox}", LogEvent::Created},
    {"Reusing in-process sandbox {sandbox}", LogEvent::Reused},
    {"Reclaimed warm-pool sandbox {sandbox}", LogEvent::Reclaimed},
    {"Discovered existing sandbox {sandbox}", LogEvent::Discovered},
    {"Released sandbox {sandbox} to warm pool", LogEvent::Released},
    {"Adopted container {sandbox} into", LogEvent::Adopted},
    {"Destroying idle sandbox {sandbox}", LogEvent::Reaps},
    {"Destroyed idle warm-pool sandbox {sandbox}", LogEvent::Reaps},
    {"Stopped container {target}", LogEvent::Stopped},
    {"Provisioner destroyed sandbox {sandbox}", LogEvent::Stopped},
    {"Destroyed sandbox {sandbox}"},
    {"Destroyed warm-pool sandbox {sandbox}"},
    {"Evicted warm-pool sandbox {sandbox} to stay within replicas={replicas}", LogEvent::Evicted},
    {"All {replicas} replica slots are in active use"},
    {"Dropped unhealthy sandbox {sandbox}", LogEvent::Unhealthy},
    {"Sandbox {sandbox} failed to become ready", LogEvent::Unready},
    {"Not destroying unready sandbox {sandbox}", LogEvent::Unready},
    {"Could not register new sandbox {sandbox}", LogEvent::RolledBack},
    {"Could not publish ownership for new sandbox {sandbox}", LogEvent::RolledBack},
    {"Refusing to destroy {}sandbox {sandbox}{}owned by another", LogEvent::Refused},
    {"Re-established a lapsed ownership lease for {sandbox}", LogEvent::Reestablished},
    {"Lost sandbox ownership lease for {sandbox}", LogEvent::LostLease},
    {"Sandbox {sandbox} is owned by another instance", LogEvent::LostLease},
    {"Could not renew sandbox ownership for {sandbox}", LogEvent::StoreFailed},
    {"Could not re-establish lapsed lease for {sandbox}", LogEvent::StoreFailed},
    {"Sandbox ownership claim failed for {sandbox}", LogEvent::StoreFailed},
    {"Failed to release sandbox ownership for {sandbox}", LogEvent::StoreFailed},
    {"Could not read sandbox ownership for {sandbox}", LogEvent::StoreFailed},
    {"Failed to stop container {target}", LogEvent::Complains},
    {"Container name {name} already in use", LogEvent::Complains},
    {"Failed to {} in sandbox: ", LogEvent::CallFailed},
    // This warning only repeats the config.
    {"Sandbox ownership store cannot coordinate"},
});

/// Those of its warnings and errors, beyond the words of logs/words/.
constexpr std::string_view failure_words =
    "acquire acquisition across acted active adding adopt adopted adopting adoption aiosandbox "
    "all-in-one-sandbox answer attempting auto-detected available bash batch-inspect become becomes being "
    "beyond broker cached candidate cd checked checker checking claim claimed clears cli clients closing "
    "collide collision commands config containers coordinate counts created creating critical deferred "
    "deferring deployment destroy destroyed destroying determine dev did discover discovered discovery do "
    "does down dropped dropping duplicate each ensure entry enumerate env env-bearing environment "
    "errorobservation even exceeds exclusion executing existing extra finished fix flight forgotten fresh "
    "gateways gets grace handed health-check heartbeat id idle-destroy idle_timeout ids if in-process "
    "initializing injected injection inspect install integration interval into issue keeps lapsed last "
    "leaking leases list_running live load-balanced local lock look looked losing make marker marks may "
    "mount mounts multi-worker never non-dict non-list nor oldest orphan orphans outside owned owner "
    "ownership ownershipbackenderror parse path payload peers per-command pin pool post processes "
    "projection provisioner ps publish publishing rather re-establish re-established reclaimed "
    "reconciliation recovery recreate refresh refusing register registered registration reinstalled "
    "rejected release released releasing renew renewal renewed replica_enforcement replicas reservation "
    "reserved reserves retry retrying reusing rollback room round runtime safe sandboxbeingdestroyederror "
    "sandboxcapacityexceedederror sandboxcommanderror sandboxfileerror sandboxfilenotfounderror "
    "sandboxidentitycollisionerror sandboxnotfounderror sandboxpermissionerror sandboxruntimeerror section "
    "seeing set setup share sharing shutting single-instance skill skills skipping slots slow so soft "
    "starter starting starts startup stay stays still stopped stopping store support switch tag take taken "
    "teardown then threads through torn tracked traversal treating trip ttl two under unhealthy unowned "
    "unready until untracked update update_file upgraded user using uv vanished warm warm-pool which whose "
    "will wiped within yaml ";

/// Nothing for one that no config could hold.
std::optional<double> number_in(std::string_view word, double low, double high) {
  double value = 0;
  const bool read = std::from_chars(word.begin(), word.end(), value).ec == std::errc{};
  return read && value >= low && value <= high ? std::optional{value} : std::nullopt;
}

int64_t port_ending(std::string_view address) {
  return static_cast<int64_t>(number_in(address.substr(address.rfind(':') + 1), 1, UINT16_MAX).value_or(0));
}

void read_logged_settings(Captures& words, std::string_view text, Config& settings) {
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

std::optional<LogLine> parse_message(std::string_view text) {
  for (const Message& message : messages) {
    auto words = match_pattern(message.pattern, text);
    if (!words) continue;
    constexpr size_t longest_word = 200;
    const auto kept = [](std::string_view word) { return std::string{word.substr(0, longest_word)}; };
    LogLine line{.event = message.event,
                 .sandbox = kept((*words)["sandbox"]),
                 .container = kept((*words)["container"])};
    // A container's name ends in its sandbox's id; its own id has no dash.
    const std::string_view target = (*words)["target"];
    const std::string_view name = target.find('-') != std::string_view::npos ? target : (*words)["name"];
    if (!name.empty()) line.sandbox = kept(name.substr(name.rfind('-') + 1));
    if (!target.empty() && name.empty()) line.container = kept(target);
    std::string_view thread = (*words)["thread"];
    if (line.event && is_handover(*line.event)) {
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
    if (thread.find('/') != std::string_view::npos) line.user = kept(thread.substr(0, thread.rfind('/')));
    line.only_meant = message.pattern.starts_with("Starting");
    line.on_provisioner =
        message.pattern.starts_with("Provisioner") || message.pattern.starts_with("Using remote");
    read_logged_settings(*words, text, line.settings);
    return line;
  }
  return std::nullopt;
}

void assume_settings(Scenario& scenario, std::vector<std::string>& notes) {
  Config& config = scenario.config;
  if (number_or(config, "idle_timeout", 1) == 0)
    notes.emplace_back("inferred idle_timeout 0: a gateway starts with no idle checker");
  if (config.emplace(store_key, "redis").second)
    notes.emplace_back(
        "assumed leases in Redis: no line says where they are. Change ownership.type if they are not");
  for (const char* key : {"replicas", "idle_timeout"}) {
    if (!config.contains(key)) notes.push_back(fmt::format("left open: {}", key));
  }
  const auto lowest = std::ranges::min(scenario.log, {}, [](const LogEntry& entry) {
                        return entry.port > 0 ? entry.port : INT64_MAX;
                      }).port;
  constexpr int64_t default_port = 8080;
  if (scenario.backend == Backend::Docker && lowest > 0 && lowest < 65000 && lowest != default_port)
    config["port"] = static_cast<double>(lowest);
}

}  // namespace

constexpr LogDialect aio_logs{
    "Import needs INFO lines of deer-flow's AIO provider, such as:\n"
    "  2026-07-15 09:30:02 - deerflow.community.aio_sandbox.aio_sandbox_provider - INFO - "
    "Created sandbox 3f2a9c41 for thread 7d1e at http://localhost:8080",
    parse_message, assume_settings, [](Config& config) { config.emplace("thread_data_mounts", false); },
    failure_words};

}  // namespace sandglass::deer_flow
