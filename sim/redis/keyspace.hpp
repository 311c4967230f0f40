#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/event.hpp"

namespace sandglass {

/// Redis's keys: strings with an expiry.
class Keyspace {
 public:
  struct Entry {
    std::string value;
    Time expires;
  };

  /// Told of each change of a key's value.
  using Listener = std::function<void(std::string_view key, std::string_view value, LeaseCause cause)>;

  static constexpr Time never = Time{} + forever;

  explicit Keyspace(Listener listener = {}) : listener_(std::move(listener)) {}

  /// Redis counts in whole milliseconds, and its clock stands still during a script.
  void set_clock(Time now) { now_ = std::chrono::floor<std::chrono::milliseconds>(now); }
  Time now() const { return now_; }

  Entry* find(std::string_view key);
  /// The key's value, or nothing, without removing it if it has expired.
  std::string_view peek(std::string_view key) const;
  void set(std::string_view key, std::string_view value, Time expires);
  bool erase(std::string_view key, LeaseCause cause);
  void clear(LeaseCause cause);
  /// In order, with the expired ones gone.
  std::vector<std::string> keys();

 private:
  using Entries = std::map<std::string, Entry, std::less<>>;

  void remove(Entries::iterator entry, LeaseCause cause);

  Listener listener_;
  Time now_{};
  Entries entries_;
};

}  // namespace sandglass
