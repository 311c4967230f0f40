#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "model/basics/time.hpp"

namespace sandglass {

struct ProviderInfo;

using ConfigValue = std::variant<bool, double, std::string>;

/// A provider's settings, flattened: "section.key".
/// It never holds a secret; those are dropped or replaced on input.
using Config = std::map<std::string, ConfigValue, std::less<>>;

/// The setting that names a class to run in place of the provider's own.
inline constexpr std::string_view class_key = "use";

/// Settings that only say what is a leak; see `Settings`.
inline constexpr std::string_view leak_after_key = "leaks.after";
inline constexpr std::string_view spares_key = "leaks.spares";
inline constexpr std::string_view forgets_key = "leaks.forgets";

/// For telling whether two searches were asked for alike: a check learns those settings from the code.
Config without_leak_settings(Config config);

/// What stands in a config for a key that the fake cloud accepts.
inline constexpr std::string_view valid_api_key = "valid";
/// Endpoints that belong to another account, and that do not answer.
inline constexpr std::string_view wrong_endpoint = "wrong";
inline constexpr std::string_view unreachable_endpoint = "unreachable";

double number_or(const Config& config, std::string_view key, double fallback);
bool flag_or(const Config& config, std::string_view key, bool fallback);
std::string text_or(const Config& config, std::string_view key, std::string_view fallback);

/// What a provider is allowed for a stop, and for readiness.
inline constexpr Duration longest_stop = 120s;
inline constexpr Duration longest_start = 60s;

/// What a provider promises under a config, and by when. By default it promises nothing.
struct Settings {
  Settings() = default;
  /// As the provider's application reads the config, with its defaults filled in.
  Settings(const Config& config, const ProviderInfo& provider);

  int replicas = 1'000'000'000;
  int burst = 0;            ///< how far a hard cap may be exceeded
  Duration idle_timeout{};  ///< zero: idle sandboxes are kept for good
  bool redis = false;       ///< whether gateways share their leases
  Duration renewal_interval = 30s;
  Duration lease = 120s;
  Duration lifetime{};    ///< zero: the platform sets no limit
  Duration keep_for{};    ///< a sandbox's least life after a use
  Duration leak_after{};  ///< unless zero, an idle sandbox ends within about so long, with no timeout set
  int spares = 0;         ///< the idle sandboxes that each gateway may keep for good
  bool forgets =
      false;  ///< it does not promise to reap what was running when a gateway ended or keys were lost

  /// A dead gateway's teardown mark must lapse; then one stop and one start may be needed.
  Duration time_to_recover() const { return lease + longest_stop + longest_start; }
  bool has_timeout() const { return idle_timeout > 0s || lifetime > 0s; }
  /// Whether a sandbox that goes on idling is a leak.
  bool promises_to_reap() const { return has_timeout() || leak_after > 0s; }
  /// For how long an idle sandbox lives, as far as that is known.
  Duration idle_life() const { return std::max(idle_timeout, leak_after); }

  bool operator==(const Settings&) const = default;
};

}  // namespace sandglass
