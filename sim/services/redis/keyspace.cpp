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
  const bool changed = entry == nullptr || entry->is_hash() || entry->value != value;
  if (entry == nullptr) entry = &entries_[std::string{key}];
  entry->expires = expires;
  if (!changed) return;
  entry->value = value;
  entry->fields.clear();
  if (listener_) listener_(key, value, LeaseCause::Written);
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
  if (listener_ && !removed.mapped().is_hash()) listener_(removed.key(), {}, cause);
}

}  // namespace sandglass
