#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/trace/event.hpp"

namespace sandglass {

/// Redis's keys: strings and hashes, with an expiry.
class Keyspace {
 public:
  struct Entry {
    std::string value;
    Time expires;
    /// Of a hash, which is never empty. Redis too keeps a small one in order of arrival.
    std::vector<std::pair<std::string, std::string>> fields{};

    bool is_hash() const { return !fields.empty(); }
  };

  /// Told of each change of a string.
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
  /// A new key, to which the caller must add a field.
  Entry& add_hash(std::string_view key) { return entries_[std::string{key}] = {{}, never}; }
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
