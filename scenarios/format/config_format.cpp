#include "scenarios/format/config_format.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/format/text_file.hpp"

namespace sandglass {
namespace {

using RuleType = SettingRule::Type;

bool sounds_secret(std::string_view key) {
  const std::string lower = to_lower(key);
  return std::ranges::any_of(Names{"key", "secret", "token", "pass", "auth", "credential", "pin"},
                             [&](auto word) { return lower.find(word) != std::string::npos; });
}

bool names_secret(std::string_view key) {
  const std::string lower = to_lower(key);
  return std::ranges::any_of(Names{"key", "secret", "token", "password", "passwd", "pass", "auth",
                                   "credentials", "credential", "authorization", "dsn", "pin"},
                             [&](auto word) { return lower.ends_with(word); });
}

/// Replaces what a secret's name leads to, and the user and password in a URL.
void screen(Json& value, bool is_secret) {
  if (value.is_structured()) {
    for (auto item = value.begin(); item != value.end(); ++item)
      screen(*item, is_secret || (value.is_object() && names_secret(item.key())));
  } else if (is_secret && (value.is_string() || value.is_number())) {
    value = value.is_string() ? Json(valid_api_key) : Json(0);
  } else if (value.is_string()) {
    auto& text = value.get_ref<std::string&>();
    const size_t start = text.find("://");
    const size_t end = text.rfind('@');
    if (start != std::string::npos && end != std::string::npos && start < end)
      text.erase(start + 3, end - start - 2);
  }
}

double number_within(const SettingRule& rule, const Node& value) {
  const double number = value.number();
  if (rule.type == RuleType::Integer && number != std::floor(number)) value.fail("expected a whole number");
  if (number < rule.low) value.fail(fmt::format("must be at least {}", rule.low));
  if (number > rule.high) value.fail(fmt::format("must be at most {}", rule.high));
  return number;
}

std::string one_of_the_choices(const SettingRule& rule, const Node& value) {
  std::string word = value.text();
  if (!contains(split_words(rule.choices), word)) value.fail(fmt::format("must be one of: {}", rule.choices));
  return word;
}

}  // namespace

void SectionReader::read_section(const Node& section, const std::string& prefix) {
  for (const auto& [name, value] : section.members()) {
    const std::string key = prefix + name;
    const auto rule = std::ranges::find(rules_, key, &SettingRule::name);
    if (rule == rules_.end()) {
      read_unknown(key, value);
    } else {
      read_value(*rule, key, value);
    }
  }
}

void SectionReader::read_value(const SettingRule& rule, const std::string& key, const Node& value) {
  const bool reads_variables = rule.type == RuleType::OptionalApiKey ||
                               rule.type == RuleType::RequiredApiKey ||
                               rule.type == RuleType::CustomEvenIfVariable;
  if (!reads_variables && value.is_text() && value.text().starts_with('$')) {
    if (rule.kept) reading.notes.push_back(value.place() + " is a $VAR, so it is left open");
    return;
  }
  ConfigValue checked;
  switch (rule.type) {
    case RuleType::Integer:
    case RuleType::Number: checked = number_within(rule, value); break;
    case RuleType::Flag: checked = value.boolean(); break;
    case RuleType::Text: checked = value.text(); break;
    case RuleType::Choice: checked = one_of_the_choices(rule, value); break;
    case RuleType::OptionalApiKey:
    case RuleType::RequiredApiKey: return read_api_key(rule, value);
    case RuleType::Custom:
    case RuleType::CustomEvenIfVariable: return rule.read(value, *this);
    case RuleType::Endpoint:
      if (contains(Names{wrong_endpoint, unreachable_endpoint}, value.text()))
        reading.config[key] = value.text();
      return;
  }
  const bool means_default =
      checked == ConfigValue{std::string{}} || (rule.zero_is_default && checked == ConfigValue{0.0});
  if (rule.kept && !means_default) reading.config[key] = std::move(checked);
}

// The key itself goes no further. Space around it is kept, since providers differ in stripping it.
void SectionReader::read_api_key(const SettingRule& rule, const Node& value) {
  std::string key = value.is_text() ? value.text() : "number";
  const std::string_view core = trim(key);
  if (core.empty()) {
    if (rule.type == RuleType::RequiredApiKey) value.fail("the API key is required");
    return;
  }
  if (core != "invalid")
    key.replace(static_cast<size_t>(core.data() - key.data()), core.size(), valid_api_key);
  reading.config[std::string{rule.name}] = std::move(key);
}

// Applications allow keys that they do not know, and a changed provider may read them.
void SectionReader::read_unknown(const std::string& key, const Node& value) {
  if (provider.application->config.passes_everything) {
    // What could be a secret goes with the nested values, which are screened before they are written.
    if (names_secret(key) || key.find('.') != std::string::npos) return;
    if (value.json().is_boolean()) reading.config[key] = value.boolean();
    if (value.json().is_number()) reading.config[key] = value.number();
    if (value.is_text() && value.text().find('@') == std::string::npos) reading.config[key] = value.text();
    return;
  }
  const Names known = names_of(rules_);
  if (const auto nearest = nearest_name(key, known); nearest && nearest->size() <= key.size() + 2) {
    if (source_ == ConfigSource::Scenario) value.fail(unknown_name("setting", key, known));
    // A counterexample that kept it could not be read back.
    reading.notes.push_back(fmt::format("{}: ignored the {} {} ignores it too", value.place(),
                                        unknown_name("setting", key, known), provider.application->title));
    return;
  }
  if (sounds_secret(key) || key.find('.') != std::string::npos) return;
  if (!value.json().is_boolean() && !value.json().is_number()) return;
  if (source_ == ConfigSource::Scenario) {
    reading.config[key] = value.json().is_boolean() ? ConfigValue{value.boolean()} : value.number();
    return;
  }
  // It could be a secret under any name, so only the code under test gets it.
  Json withheld = reading.own_settings.empty() ? Json::object() : Json::parse(reading.own_settings);
  withheld[key] = value.json();
  reading.own_settings = withheld.dump(-1, ' ', false, Json::error_handler_t::replace);
}

ConfigReading read_config(const Node& section, const ProviderInfo& provider, ConfigSource source) {
  SectionReader reader{provider, source};
  reader.read_section(section, "");
  if (provider.application->config.passes_everything) {
    Json rest = Json::object();
    for (const auto& [key, value] : section.json().items()) {
      if (reader.reading.config.contains(key)) continue;
      if (!value.is_object() || value.empty()) {
        rest[key] = value;
        continue;
      }
      for (const auto& [inner_key, inner] : value.items()) {
        if (!reader.reading.config.contains(fmt::format("{}.{}", key, inner_key)))
          rest[key][inner_key] = inner;
      }
    }
    if (!rest.empty())
      reader.reading.own_settings = rest.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  return std::move(reader.reading);
}

UserConfig read_config_file(const std::filesystem::path& path, const ProviderInfo* wanted) {
  const ProviderInfo& provider = wanted != nullptr ? *wanted : providers().front();
  return provider.application->config.read_file(read_text_file(path), path.string(), wanted);
}

std::string advice_on_other_applications(const Application& application) {
  std::map<std::string_view, Names> by_title;
  for (const Application* other : applications()) {
    if (other != &application && other != adapter_provider().application)
      std::ranges::copy(names_of(other->providers), back_inserter(by_title[other->title]));
  }
  std::string advice;
  for (const auto& [title, names] : by_title)
    advice += fmt::format("; for {} settings, add --provider {}", title, join(names, " or "));
  return advice;
}

bool withholds_settings(const Scenario& scenario) {
  return !scenario.own_settings.empty() && !scenario.provider->application->config.passes_everything;
}

Json config_to_json(const Scenario& scenario) {
  return config_to_json(scenario.config, withholds_settings(scenario) ? "" : scenario.own_settings);
}

Json config_to_json(const Config& config, const std::string& own_settings) {
  Json section = own_settings.empty() ? Json::object() : Json::parse(own_settings);
  screen(section, false);
  for (const auto& [key, value] : config) {
    const size_t dot = key.find('.');
    Json& slot = dot == std::string::npos ? section[key] : section[key.substr(0, dot)][key.substr(dot + 1)];
    std::visit([&](const auto& held) { slot = held; }, value);
    const auto* number = std::get_if<double>(&value);
    if (number != nullptr && *number == std::floor(*number) && std::abs(*number) <= SettingRule::highest) {
      slot = static_cast<int64_t>(*number);
    }
  }
  return section;
}

}  // namespace sandglass
