#pragma once

#include <filesystem>
#include <optional>

#include "model/catalog/application.hpp"
#include "model/scenario/scenario.hpp"
#include "scenarios/format/node.hpp"

// Reads a provider's settings by its application's rules. It checks them as the application would, and keeps
// only what can change a run. Secrets and addresses are dropped or replaced, and a `$VAR` is left open.
namespace sandglass {

class SectionReader;
struct AdviceRules;  // scenarios/format/deployment.hpp

struct SettingRule {
  enum class Type : uint8_t {
    Integer,
    Number,
    Flag,
    Text,
    Choice,
    OptionalApiKey,
    RequiredApiKey,
    Endpoint,
    Custom,                ///< `read` reads it
    CustomEvenIfVariable,  ///< also when it is a `$VAR`
  };
  static constexpr double highest = 1e9;

  std::string_view name;  ///< "section.key" inside a section
  Type type;
  bool kept = false;  ///< whether it can change a run
  double low = 0;
  double high = highest;
  bool zero_is_default = false;
  std::string_view choices = {};  ///< with spaces between them
  void (*read)(const Node& value, SectionReader& reader) = nullptr;
};

struct ConfigReading {
  struct ChosenBackend {
    Backend backend;
    std::string_view by_key;
  };

  Config config;
  std::optional<ChosenBackend> backend;
  std::vector<std::string> notes;  ///< for the user; each begins with its place
  std::string own_settings;        ///< as in `Scenario`
};

struct UserConfig : ConfigReading {
  const ProviderInfo* provider = nullptr;
};

struct ConfigFormat {
  Hook<std::span<const SettingRule>(const ProviderInfo&)> rules;
  /// Reads a file in the application's own format. `wanted` is null only for the default application.
  Hook<UserConfig(const std::string& text, const std::string& file, const ProviderInfo* wanted)> read_file;
  /// The provider that the settings themselves choose, if any.
  Hook<const ProviderInfo*(const Node& section)> provider_named_in;
  /// A setting that shrinking keeps, since without it the deployment is another one altogether.
  std::string_view essential_key = {};
  /// Whether the code under test gets the whole config, including what no rule knows.
  bool passes_everything = false;
  const AdviceRules* advice = nullptr;
};

inline const ProviderInfo* names_no_provider(const Node& /*section*/) {
  return nullptr;
}

enum class ConfigSource : uint8_t { Scenario, UsersFile };

class SectionReader {
 public:
  SectionReader(const ProviderInfo& its_provider, ConfigSource source)
      : provider(its_provider), rules_(provider.application->config.rules(provider)), source_(source) {}

  void read_section(const Node& section, const std::string& prefix);

  const ProviderInfo& provider;
  ConfigReading reading;

 private:
  void read_value(const SettingRule& rule, const std::string& key, const Node& value);
  void read_api_key(const SettingRule& rule, const Node& value);
  void read_unknown(const std::string& key, const Node& value);

  std::span<const SettingRule> rules_;
  ConfigSource source_;
};

// These throw InputError.
ConfigReading read_config(const Node& section, const ProviderInfo& provider, ConfigSource source);
/// `wanted` is the provider that the user has named, if any.
UserConfig read_config_file(const std::filesystem::path& path, const ProviderInfo* wanted);

/// For a file that is not `application`'s: "; for X settings, add --provider x".
std::string advice_on_other_applications(const Application& application);

/// Whether it has settings from a user's file that we do not know, and that no output may show.
bool withholds_settings(const Scenario& scenario);
Json config_to_json(const Scenario& scenario);
/// What looks like a secret among `own_settings` is replaced.
Json config_to_json(const Config& config, const std::string& own_settings = {});

}  // namespace sandglass
