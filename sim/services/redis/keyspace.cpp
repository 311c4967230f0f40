#include "sim/services/redis/keyspace.hpp"

namespace sandglass {

Keyspace::Entry* Keyspace::find(std::string_view key) {
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return nullptr;
  if (now_ <= entry->second.expires) return &entry->second;
  remove(entry, LeaseCause::Expired);
  return nullptr;
}

std::string_view Keyspace::peek(std::string_view key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() || entry->second.expires < now_ ? std::string_view{} : entry->second.value;
}

void Keyspace::set(std::string_view key, std::string_view value, Time expires) {
  Entry* entry = find(key);
  const bool changed = entry == nullptr || !entry->is_string() || entry->value != value;
  if (entry == nullptr) entry = &entries_[std::string{key}];
  entry->expires = expires;
  touch(key);
  if (!changed) return;
  entry->value = value;
  entry->collection = {};
  if (listener_) listener_(key, value, LeaseCause::Written);
}

void Keyspace::put(std::string_view key, Entry entry) {
  if (entry.is_string()) return set(key, entry.value, entry.expires);
  erase(key, LeaseCause::Deleted);
  entries_.emplace(key, std::move(entry));
  touch(key);
}

uint64_t Keyspace::version(std::string_view key) {
  find(key);  // An expiry is a write too.
  return versions_.emplace(key, 0).first->second;
}

void Keyspace::touch(std::string_view key) {
  if (const auto watched = versions_.find(key); watched != versions_.end()) ++watched->second;
}

bool Keyspace::erase(std::string_view key, LeaseCause cause) {
  if (find(key) == nullptr) return false;
  remove(entries_.find(key), cause);
  return true;
}

void Keyspace::clear(LeaseCause cause) {
  for (const std::string& key : keys()) erase(key, cause);
}

std::vector<std::string> Keyspace::keys() {
  std::vector<std::string> found;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (now_ <= entry->second.expires) {
      found.push_back(entry->first);
    } else {
      remove(entry, LeaseCause::Expired);
    }
  }
  return found;
}

void Keyspace::remove(Entries::iterator entry, LeaseCause cause) {
  const auto removed = entries_.extract(entry);
  touch(removed.key());
  if (listener_ && removed.mapped().is_string()) listener_(removed.key(), {}, cause);
}

}  // namespace sandglass
