#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "model/trace/event.hpp"

namespace sandglass {

/// Redis's keys, each with a type and an expiry.
class Keyspace {
 public:
  /// Redis too keeps a small hash in order of arrival.
  using Hash = std::vector<std::pair<std::string, std::string>>;
  using List = std::deque<std::string>;
  using Set = std::set<std::string, std::less<>>;
  /// By score, and then by member.
  using SortedSet = std::set<std::pair<double, std::string>>;

  struct Entry {
    std::string value;
    Time expires;
    /// A collection is never empty.
    std::variant<std::monostate, Hash, List, Set, SortedSet> collection{};

    bool is_string() const { return collection.index() == 0; }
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
  /// Replaces the key, whatever its type.
  void put(std::string_view key, Entry entry);
  bool erase(std::string_view key, LeaseCause cause);
  void clear(LeaseCause cause);
  /// In order, with the expired ones gone.
  std::vector<std::string> keys();

  /// A number that differs from the last one given for the key if the key has been written to since.
  uint64_t version(std::string_view key);
  /// For a write through `find`.
  void touch(std::string_view key);

  /// Delivers a message, and returns to how many subscriptions.
  std::function<int64_t(std::string_view channel, std::string_view message)> publish;

 private:
  using Entries = std::map<std::string, Entry, std::less<>>;

  void remove(Entries::iterator entry, LeaseCause cause);

  Listener listener_;
  Time now_{};
  Entries entries_;
  std::map<std::string, uint64_t, std::less<>> versions_;  ///< only of keys that have been watched
};

}  // namespace sandglass
