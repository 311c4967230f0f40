#include "providers/deer_flow/deployment.hpp"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "providers/deer_flow/application.hpp"
#include "providers/deer_flow/compose_service.hpp"
#include "providers/deer_flow/server_workers.hpp"
#include "scenarios/format/step_json.hpp"
#include "scenarios/format/text_file.hpp"

// What deer-flow's environment file, Compose file and Helm values say of a deployment.
namespace sandglass::deer_flow {
namespace {

/// What the files around the config say. Each part has its source in words.
struct Surroundings {
  std::pair<int, std::string> gateways{0, "no file says"};
  std::pair<bool, std::string> shares_home{true, "assumed: the gateways are on one host"};
  std::pair<std::string, std::string> service_type{"NodePort", "the provisioner's default"};
  std::pair<bool, std::string> own_network{false, "assumed: the gateways run on the host"};
  std::string names_redis{};  ///< empty if nothing does
};

int gateway_count(std::string_view text, const std::string& place) {
  int count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  if (count < 1 || std::cmp_greater(count, most_gateways))
    throw InputError(fmt::format("{}: expected a number of gateways from 1 to {}", place, most_gateways));
  return count;
}

void read_variables(Variables of_gateway, Variables of_provisioner, const std::string& file,
                    Surroundings& found) {
  for (const char* name : {"DEER_FLOW_STREAM_BRIDGE_REDIS_URL", "DEER_FLOW_SANDBOX_OWNERSHIP_REDIS_URL"}) {
    if (!of_gateway[name].empty()) found.names_redis = fmt::format("{} sets {}", file, name);
  }
  const std::string& type = of_provisioner["SANDBOX_SERVICE_TYPE"];
  if (!contains(Names{"", "NodePort", "ClusterIP"}, type))
    throw InputError(fmt::format("{}: SANDBOX_SERVICE_TYPE must be NodePort or ClusterIP", file));
  if (!type.empty()) found.service_type = {type, file + " sets SANDBOX_SERVICE_TYPE"};
}

[[noreturn]] void ask_for_gateways(std::string_view cause) {
  throw InputError(fmt::format("{}. Give --gateways N, the number of worker processes in all", cause));
}

int containers_of(const ComposeService& gateway) {
  const auto replicas = gateway.replicas();
  return replicas ? gateway_count(gateway.text_of(*replicas), replicas->place()) : 1;
}

int workers_of(const ComposeService& gateway) {
  std::string command;
  std::string place = gateway.place();
  for (const char* key : {"entrypoint", "command"}) {
    const auto part = gateway.find(key);
    if (!part) continue;
    place = part->place();
    // What Compose leaves of `$$NAME` is expanded by the container's shell.
    command += " " + interpolated(gateway.text_of(*part), gateway.environment(), place);
  }
  const auto workers = workers_started_by(command, gateway.environment(), !gateway.lacks_environment_file());
  if (!workers) ask_for_gateways(place + ": it does not tell how many workers start");
  return gateway_count(*workers, place);
}

/// Compose may or may not be run with the override file, and with the service's variables as its own.
void check_other_readings(const DeploymentFiles& files, const Variables& given,
                          const ComposeService& gateway) {
  const auto differs = [&](const ComposeService& other) {
    return workers_of(other) * containers_of(other) != workers_of(gateway) * containers_of(gateway);
  };
  const std::filesystem::path file = files.compose;
  for (const char* ending : {".override.yaml", ".override.yml"}) {
    const std::filesystem::path beside = std::filesystem::path{file}.replace_extension(ending);
    if (std::filesystem::exists(beside) && differs({{file, beside}, "gateway", given}))
      ask_for_gateways(beside.string() + ": it changes the number of workers, if it is used");
  }
  Variables wider = given;
  wider.insert(gateway.environment().begin(), gateway.environment().end());
  if (files.environment.empty() && differs({{file}, "gateway", wider}))
    ask_for_gateways(gateway.place() +
                     ": its variables change the number of workers, if Compose gets them as --env-file");
}

/// Another service that may run gateways too, such as one that extends this one.
std::optional<ComposeService> copy_of(const ComposeService& gateway, const std::string& file,
                                      const Variables& given) {
  const Node services = Node::parse_yaml(read_text_file(file), file, {"services"}).at("services");
  for (const auto& [name, node] : services.members()) {
    if (name == "gateway") continue;
    ComposeService other{{file}, name, given};
    const auto is_shared = [&](std::string_view key) {
      const auto ours = gateway.find(key);
      const auto theirs = other.find(key);
      return ours && theirs && gateway.text_of(*ours) == other.text_of(*theirs);
    };
    const auto command = other.find("command");
    if (std::ranges::any_of(Names{"image", "build", "command"}, is_shared) ||
        (command && other.text_of(*command).find("app.gateway.app") != std::string::npos))
      return other;
  }
  return std::nullopt;
}

void read_compose(const DeploymentFiles& files, const Variables& given, Surroundings& found) {
  const std::string& file = files.compose;
  const ComposeService gateway{{file}, "gateway", given};
  if (!gateway.exists()) throw InputError(file + ": services: 'gateway' is missing");
  Variables environment = gateway.environment();
  read_variables(environment, ComposeService{{file}, "provisioner", given}.environment(), file, found);

  const std::optional<ComposeService> copy = copy_of(gateway, file, given);
  const int containers =
      (gateway.replicas() || copy) && files.gateways > 0 ? files.gateways : containers_of(gateway);
  if (files.gateways == 0) {
    if (copy)
      ask_for_gateways(copy->place() + ": it is like the service `gateway`, and may run more of them");
    const int workers = workers_of(gateway);
    check_other_readings(files, given, gateway);
    found.gateways = {
        gateway_count(std::to_string(workers * containers), file),
        fmt::format("{} has {} of {}", file, count_of(containers, "container"), count_of(workers, "worker"))};
  }
  const bool is_mounted =
      gateway.mounts(environment["DEER_FLOW_HOME"].empty() ? "/.deer-flow" : environment["DEER_FLOW_HOME"]);
  found.shares_home = {is_mounted || containers == 1,
                       file + (is_mounted ? " mounts the home folder" : " does not mount the home folder")};
  const auto mode = gateway.find("network_mode");
  const bool is_on_host = mode && gateway.text_of(*mode) == "host";
  found.own_network = {!is_on_host,
                       file + (is_on_host ? " sets network_mode: host" : " puts them in a container")};
}

Variables given_variables(const DeploymentFiles& files) {
  if (!files.environment.empty()) return read_environment_file(files.environment);
  const std::filesystem::path beside = std::filesystem::path{files.compose}.parent_path() / ".env";
  return !files.compose.empty() && std::filesystem::is_regular_file(beside) ? read_environment_file(beside)
                                                                            : Variables{};
}

std::optional<Node> value_at(const Node& root, std::initializer_list<std::string_view> path) {
  std::optional<Node> node = root;
  for (const std::string_view key : path) node = node ? node->find(key) : std::nullopt;
  return node;
}

/// What the values leave out is as in the chart's own.
void read_helm_values(const Node& values, const DeploymentFiles& files, Surroundings& found) {
  const std::string& file = files.helm_values;
  const auto is_on = [&](std::initializer_list<std::string_view> path) {
    const auto flag = value_at(values, path);
    return !flag || flag->boolean();
  };
  const auto is_given = [&](std::initializer_list<std::string_view> path) {
    const auto text = value_at(values, path);
    return text && !text->text().empty();
  };
  const auto replicas = value_at(values, {"gateway", "replicas"});
  if (files.gateways == 0)
    found.gateways = {replicas ? static_cast<int>(replicas->integer(1, most_gateways)) : 1,
                      "gateway.replicas of " + file};
  found.shares_home = {is_on({"persistence", "home", "enabled"}), "persistence.home.enabled of " + file};
  found.service_type = {"ClusterIP", "provisioner.sandboxServiceType of " + file};
  if (const auto type = value_at(values, {"provisioner", "sandboxServiceType"});
      type && !type->text().empty()) {
    if (!contains(Names{"NodePort", "ClusterIP"}, type->text())) type->fail("must be NodePort or ClusterIP");
    found.service_type.first = type->text();
  }
  if (is_on({"redis", "enabled"}) || is_given({"redis", "external", "redisUrl"}) ||
      is_given({"redis", "external", "existingSecret"}))
    found.names_redis = file + " gives the gateways a Redis";
}

DescribedDeployment read_deployment_files(const DeploymentFiles& files, const ProviderInfo* wanted) {
  if (!files.helm_values.empty() && !(files.compose + files.environment).empty())
    throw InputError("--helm-values describes the whole deployment, so leave --compose and --env-file out");
  Surroundings found;
  if (files.gateways > 0) found.gateways = {files.gateways, "--gateways"};
  std::optional<UserConfig> user;
  const Variables given = given_variables(files);
  if (!files.compose.empty()) {
    read_compose(files, given, found);
  } else if (!files.helm_values.empty()) {
    const Node values = Node::parse_yaml(read_text_file(files.helm_values), files.helm_values,
                                         {"gateway", "persistence", "provisioner", "redis", "config"});
    read_helm_values(values, files, found);
    if (const auto text = values.find("config"); text && files.config.empty())
      user = config_format.read_file(text->text(), text->place(), wanted);
  } else {
    read_variables(given, given, files.environment, found);
    if (const auto workers = given.find("GATEWAY_WORKERS");
        files.gateways == 0 && workers != given.end() && !workers->second.empty())
      found.gateways = {gateway_count(workers->second, files.environment),
                        files.environment + " sets GATEWAY_WORKERS"};
  }
  if (!user && files.config.empty())
    throw InputError("advise needs --config, or Helm values that have a `config`");
  DescribedDeployment deployment{
      user ? *user : read_config_file(files.config, wanted), found.gateways.first, {}};
  if (deployment.gateways == 0) ask_for_gateways("no file tells how many gateways there are");

  Config& config = deployment.config.config;
  // The store is no longer left open.
  std::erase_if(deployment.config.notes, [](const std::string& note) {
    return note.find("names no lease store") != std::string::npos;
  });
  const auto settle = [&](std::string_view key, ConfigValue value, const std::string& source) {
    return config.emplace(key, std::move(value)).second ? source : "the config says so";
  };
  std::vector<std::string>& facts = deployment.facts;
  facts.push_back(fmt::format("{} ({})", count_of(found.gateways.first, "gateway"), found.gateways.second));
  if (deployment.config.provider->has(Trait::SharesLeases)) {
    const bool has_redis = !found.names_redis.empty();
    std::string source = settle(store_key, has_redis ? "redis" : "memory",
                                has_redis ? found.names_redis : "nothing names a Redis");
    facts.push_back(fmt::format("leases are in {} ({})",
                                text_or(config, store_key, "") == "redis" ? "Redis" : "memory", source));
    source = settle(shared_home_key, found.shares_home.first, found.shares_home.second);
    facts.push_back(fmt::format("the file lock is {}shared ({})",
                                flag_or(config, shared_home_key, true) ? "" : "not ", source));
  }
  if (deployment.config.provider->default_backend == Backend::Docker && !deployment.config.backend) {
    const std::string source = settle(own_network_key, found.own_network.first, found.own_network.second);
    facts.push_back(fmt::format("the gateways {} see the host's ports ({})",
                                flag_or(config, own_network_key, false) ? "cannot" : "can", source));
  }
  if (deployment.config.backend) {
    const std::string source = settle(service_type_key, found.service_type.first, found.service_type.second);
    facts.push_back(
        fmt::format("each sandbox has a {} Service ({})", text_or(config, service_type_key, ""), source));
  }
  return deployment;
}

std::vector<Remedy> settings_to_try(const Scenario& scenario) {
  const Settings now{scenario.config, *scenario.provider};
  const auto set = [](std::string_view key, ConfigValue value) {
    return Config{{std::string{key}, std::move(value)}};
  };
  // No run has more conversations than this.
  constexpr double room_for_all = 10;
  constexpr double long_lease = 8;
  std::vector<Remedy> remedies;
  if (now.replicas < room_for_all)
    remedies.push_back({"set replicas above the number of conversations that are live at once",
                        set("replicas", room_for_all)});
  if (now.idle_timeout > 0s && scenario.provider->lifetime_key != "idle_timeout")
    remedies.push_back(
        {"set idle_timeout: 0, and so keep idle sandboxes for good", set("idle_timeout", 0.0)});
  if (!scenario.provider->has(Trait::SharesLeases)) return remedies;
  remedies.push_back({now.redis ? "set ownership.type: memory" : "set ownership.type: redis",
                      set(store_key, now.redis ? "memory" : "redis")});
  if (now.redis && now.lease < long_lease * now.renewal_interval)
    remedies.push_back({"set ownership.ttl_multiplier: 8", set("ownership.ttl_multiplier", long_lease)});
  if (!flag_or(scenario.config, shared_home_key, true))
    remedies.push_back({"give the gateways one home folder", set(shared_home_key, true)});
  if (flag_or(scenario.config, own_network_key, false))
    remedies.push_back({"give the gateway network_mode: host", set(own_network_key, false)});
  if (text_or(scenario.config, service_type_key, "") == "NodePort")
    remedies.push_back(
        {"give the provisioner SANDBOX_SERVICE_TYPE=ClusterIP", set(service_type_key, "ClusterIP")});
  if (scenario.backend == Backend::Docker && !flag_or(scenario.config, "thread_data_mounts", true))
    remedies.push_back({"set thread_data_mounts: true", set("thread_data_mounts", true)});
  return remedies;
}

}  // namespace

constexpr AdviceRules advice_rules{read_deployment_files, settings_to_try};

}  // namespace sandglass::deer_flow
