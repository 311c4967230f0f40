#include "model/scenario/config.hpp"
#include "model/catalog/application.hpp"

#include <algorithm>

namespace sandglass {

Config without_leak_settings(Config config) {
  for (const std::string_view key : {leak_after_key, spares_key, forgets_key}) config.erase(std::string{key});
  return config;
}

double number_or(const Config& config, std::string_view key, double fallback) {
  const auto entry = config.find(key);
  const auto* number = entry == config.end() ? nullptr : std::get_if<double>(&entry->second);
  return number != nullptr ? *number : fallback;
}

bool flag_or(const Config& config, std::string_view key, bool fallback) {
  const auto found = config.find(key);
  return found == config.end() ? fallback : found->second == ConfigValue{true};
}

std::string text_or(const Config& config, std::string_view key, std::string_view fallback) {
  const auto entry = config.find(key);
  const auto* text = entry == config.end() ? nullptr : std::get_if<std::string>(&entry->second);
  return text != nullptr ? *text : std::string{fallback};
}

Settings::Settings(const Config& config, const ProviderInfo& provider)
    : Settings(provider.application->promises(config, provider)) {
  lifetime = from_seconds(number_or(config, provider.lifetime_key, 0));
  if (lifetime <= 0s) lifetime = std::chrono::seconds{provider.default_lifetime};
}

}  // namespace sandglass
