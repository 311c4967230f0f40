#include "model/config.hpp"

#include <algorithm>

namespace sandglass {

double number_or(const Config& config, std::string_view key, double fallback) {
  const auto entry = config.find(key);
  const auto* number = entry == config.end() ? nullptr : std::get_if<double>(&entry->second);
  return number != nullptr ? *number : fallback;
}

std::string text_or(const Config& config, std::string_view key, std::string_view fallback) {
  const auto entry = config.find(key);
  const auto* text = entry == config.end() ? nullptr : std::get_if<std::string>(&entry->second);
  return text != nullptr ? *text : std::string{fallback};
}

namespace {

double usual_idle_timeout(const ProviderInfo& provider) {
  if (provider.traits.contains(Trait::OwnSettings)) return 0;
  return provider.lifetime_key == "idle_timeout" ? provider.default_lifetime : 600;
}

}  // namespace

Settings::Settings(const Config& config, const ProviderInfo& provider)
    : replicas(static_cast<int>(
          number_or(config, "replicas", provider.traits.contains(Trait::OwnSettings) ? 1e9 : 3))),
      idle_timeout(
          provider.application == Application::DeerFlow
              ? from_seconds(std::max(0.0, number_or(config, "idle_timeout", usual_idle_timeout(provider))))
              : 0s),
      redis(text_or(config, "ownership.type", "memory") == "redis"),
      renewal_interval(from_seconds(number_or(config, "ownership.renewal_interval_seconds", 30))),
      lease(from_seconds(to_seconds(renewal_interval) * number_or(config, "ownership.ttl_multiplier", 4))),
      lifetime(from_seconds(number_or(config, provider.lifetime_key, 0))) {
  if (lifetime <= 0s) lifetime = std::chrono::seconds{provider.default_lifetime};
}

}  // namespace sandglass
