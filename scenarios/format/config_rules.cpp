#include "scenarios/format/config_rules.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace sandglass {
namespace {

enum class Type : uint8_t {
  Integer,
  Number,
  Flag,
  Name,
  Text,
  Choice,
  Key,
  Endpoint,
  Mounts,
  Environment,
  Section
};

struct Rule {
  std::string_view name;
  Type type;
  double low = 0;
  bool kept = false;
  std::string_view choices = {};
};

constexpr double highest = 1e9;

// clang-format off
constexpr auto deer_flow_rules = std::to_array<Rule>({
    {"use", Type::Text}, {"image", Type::Text}, {"home_dir", Type::Text},
    {"project_id", Type::Text}, {"workspace_id", Type::Text},
    {"provisioner_url", Type::Text}, {"provisioner_api_key", Type::Text},
    {"allow_host_bash", Type::Flag}, {"sticky", Type::Flag},
    {"mounts", Type::Mounts}, {"environment", Type::Environment},
    {"overflow_policy", Type::Choice, 0, true, "wait reject burst"},
    {"acquire_timeout", Type::Integer, 1, true}, {"burst_limit", Type::Integer, 0, true},
    {"template", Type::Text}, {"domain", Type::Text},
    {"bash_output_max_chars", Type::Integer}, {"read_file_output_max_chars", Type::Integer},
    {"ls_output_max_chars", Type::Integer}, {"bash_command_timeout", Type::Integer, 1},
    {"port", Type::Integer, 0, true},
    {"replicas", Type::Integer, 1, true},
    {"idle_timeout", Type::Integer, -highest, true},
    {"container_prefix", Type::Name, 0, true},
    {"thread_data_mounts", Type::Flag, 0, true},
    {"health_check_skip_seconds", Type::Number, 0, true},
    {"max_duration", Type::Number, -highest, true},
    {"api_key", Type::Key}, {"base_url", Type::Endpoint},
    {"ownership", Type::Section},
    {"ownership.type", Type::Choice, 0, true, "memory redis"},
    {"ownership.redis_url", Type::Text},
    {"ownership.key_prefix", Type::Name, 0, true},
    // Upstream takes any positive interval, but a shorter one cannot be told from a spin.
    {"ownership.renewal_interval_seconds", Type::Number, 0.1, true},
    {"ownership.ttl_multiplier", Type::Number, 2, true},
});

// RAGFlow's Tenki provider reads a zero as "use the default"; its UCloud provider refuses one.
constexpr auto tenki_rules = std::to_array<Rule>({
    {"api_key", Type::Key}, {"base_url", Type::Endpoint}, {"image", Type::Text},
    {"timeout", Type::Integer, 0, true}, {"max_lifetime", Type::Integer, 0, true},
    {"max_output_bytes", Type::Integer}, {"max_artifacts", Type::Integer}, {"max_artifact_bytes", Type::Integer},
});

constexpr auto ucloud_rules = std::to_array<Rule>({
    {"api_key", Type::Key}, {"api_url", Type::Endpoint},
    {"region", Type::Text}, {"domain", Type::Text}, {"template", Type::Text},
    {"timeout", Type::Integer, 1, true}, {"sandbox_timeout", Type::Integer, 1, true},
    {"max_output_bytes", Type::Integer, 1}, {"max_artifacts", Type::Integer},
    {"max_artifact_bytes", Type::Integer, 1},
});
// clang-format on

std::span<const Rule> rules_for(const ProviderInfo& provider) {
  if (provider.application == Application::DeerFlow) return deer_flow_rules;
  return provider.name == "ragflow-tenki" ? std::span<const Rule>{tenki_rules} : ucloud_rules;
}

bool sounds_secret(std::string_view key) {
  const std::string lower = to_lower(key);
  return std::ranges::any_of(Names{"key", "secret", "token", "pass", "auth", "credential", "pin"},
                             [&](auto word) { return lower.find(word) != std::string::npos; });
}

class SectionReader {
 public:
  SectionReader(const ProviderInfo& provider, ConfigSource source)
      : provider_(provider), source_(source), rules_(rules_for(provider)) {}

  void read_section(const Node& section, const std::string& prefix) {
    for (const auto& [name, value] : section.members()) {
      const std::string key = prefix + name;
      const auto rule = std::ranges::find(rules_, key, &Rule::name);
      if (rule == rules_.end()) {
        read_extra(key, value);
      } else if (rule->type == Type::Key) {
        read_api_key(value);
      } else if (key == "provisioner_url") {
        reading.wants_provisioner = !value.text().empty();
      } else if (value.is_text() && value.text().starts_with('$')) {
        if (rule->kept) reading.notes.push_back(fmt::format("{} is a $VAR, so it is left open", key));
      } else {
        read_value(*rule, key, value);
      }
    }
  }

  ConfigReading reading;

 private:
  void read_value(const Rule& rule, const std::string& key, const Node& value) {
    ConfigValue checked;
    switch (rule.type) {
      case Type::Integer:
      case Type::Number: checked = bounded(rule, value); break;
      case Type::Flag: checked = value.boolean(); break;
      case Type::Name:
      case Type::Text: checked = value.text(); break;
      case Type::Choice: checked = chosen(rule, value); break;
      case Type::Endpoint: return read_endpoint(key, value);
      case Type::Mounts: return check_mounts(value);
      case Type::Environment: return check_environment(value);
      default: return read_ownership(value);
    }
    // Upstream reads an empty name and port 0 as "use the default".
    const bool unset =
        checked == ConfigValue{std::string{}} || (key == "port" && checked == ConfigValue{0.0});
    if (rule.kept && !unset) reading.config[key] = std::move(checked);
  }

  static double bounded(const Rule& rule, const Node& value) {
    const double number = value.number();
    if (rule.type == Type::Integer && number != std::floor(number)) value.fail("expected a whole number");
    if (number < rule.low) value.fail(fmt::format("must be at least {}", rule.low));
    const double high = rule.name == "port" ? 65435 : rule.name.starts_with("ownership") ? 86400 : highest;
    if (number > high) value.fail(fmt::format("must be at most {}", high));
    return number;
  }

  static std::string chosen(const Rule& rule, const Node& value) {
    std::string word = value.text();
    const bool listed =
        fmt::format(" {} ", rule.choices).find(fmt::format(" {} ", word)) != std::string::npos;
    if (!listed || word.find(' ') != std::string::npos)
      value.fail(fmt::format("must be one of: {}", rule.choices));
    return word;
  }

  void read_ownership(const Node& section) {
    if (!section.is_object()) section.fail("expected a section, such as {type: redis}");
    if (!section.find("type")) reading.config["ownership.type"] = "memory";
    read_section(section, "ownership.");
  }

  // The key itself goes no further. Space around it is kept, since providers differ in stripping it.
  void read_api_key(const Node& value) {
    std::string key = value.is_text() ? value.text() : "number";
    const std::string_view core = trim(key);
    if (core.empty()) {
      if (provider_.application == Application::RagFlow) value.fail("the API key is required");
      return;
    }
    if (core != "invalid")
      key.replace(static_cast<size_t>(core.data() - key.data()), core.size(), valid_api_key);
    reading.config["api_key"] = std::move(key);
  }

  void read_endpoint(const std::string& key, const Node& value) {
    const std::string endpoint = value.text();
    if (endpoint == wrong_endpoint || endpoint == unreachable_endpoint) reading.config[key] = endpoint;
  }

  static void check_mounts(const Node& mounts) {
    for (const Node& mount : mounts.items()) {
      mount.at("host_path").text();
      mount.at("container_path").text();
      if (const auto read_only = mount.find("read_only")) read_only->boolean();
    }
  }

  static void check_environment(const Node& environment) {
    for (const auto& [name, value] : environment.members()) {
      if (!value.is_text()) value.fail("expected a string; put the value in quotes");
    }
  }

  // Upstream allows keys that it does not know, and a changed provider may read them.
  void read_extra(const std::string& key, const Node& value) {
    if (source_ == ConfigSource::Scenario) {
      const Names known = names_of(rules_);
      const auto nearest = nearest_name(key, known);
      if (nearest && nearest->size() <= key.size() + 2) value.fail(unknown_name("setting", key, known));
    }
    if (sounds_secret(key) || key.find('.') != std::string::npos) return;
    if (value.json().is_boolean()) reading.config[key] = value.boolean();
    if (value.json().is_number()) reading.config[key] = value.number();
  }

  const ProviderInfo& provider_;
  ConfigSource source_;
  std::span<const Rule> rules_;
};

}  // namespace

ConfigReading read_config(const Node& section, const ProviderInfo& provider, ConfigSource source) {
  SectionReader reader{provider, source};
  reader.read_section(section, "");
  return std::move(reader.reading);
}

const ProviderInfo& provider_for_class(const Node& use) {
  const auto class_name = [](std::string_view path) { return path.substr(path.rfind(':') + 1); };
  const std::string path = use.text();
  Names known;
  for (const ProviderInfo& provider : providers()) {
    if (provider.application != Application::DeerFlow || provider.name == "custom") continue;
    if (class_name(provider.class_path) == class_name(path)) return provider;
    known.push_back(provider.class_path);
  }
  use.fail(fmt::format("sandglass cannot run this provider; it runs {}", join(known, ", ")));
}

Json config_to_json(const Config& config) {
  Json section = Json::object();
  for (const auto& [key, value] : config) {
    const size_t dot = key.find('.');
    Json& slot = dot == std::string::npos ? section[key] : section[key.substr(0, dot)][key.substr(dot + 1)];
    std::visit([&](const auto& held) { slot = held; }, value);
    const auto* number = std::get_if<double>(&value);
    if (number != nullptr && *number == std::floor(*number) && std::abs(*number) <= highest) {
      slot = static_cast<int64_t>(*number);
    }
  }
  return section;
}

}  // namespace sandglass
