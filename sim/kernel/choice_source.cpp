#include "sim/kernel/choice_source.hpp"

namespace sandglass {

size_t ChoiceSource::add_owner(const std::string& name) {
  // A gateway and a thread of the same name share their counters, so that a key stays unique.
  for (size_t number = 0; number < owners_.size(); ++number) {
    if (owners_[number].name == name) return number;
  }
  owners_.push_back({name, mix(choices_.seed.value_or(0), hash_text(name))});
  for (const auto& pin : choices_.pins) {
    if (pin.first.owner == name) owners_.back().pinned.insert(pin.first.choice);
  }
  return owners_.size() - 1;
}

int64_t ChoiceSource::pinned_or(const ChoiceKey& key, int64_t drawn) {
  const auto pin = choices_.pins.find(key);
  const int64_t value = pin != choices_.pins.end() ? pin->second
                        : prompt_                  ? prompt_(key).value_or(drawn)
                                                   : drawn;
  if (made_ != nullptr && value != info(key.choice).usual) made_->emplace(key, value);
  return value;
}

}  // namespace sandglass
