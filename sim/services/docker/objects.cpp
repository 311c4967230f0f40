#include "sim/services/docker/objects.hpp"

#include "model/basics/hash.hpp"

namespace sandglass {
namespace {

constexpr size_t object_id_length = 12;

}  // namespace

const DockerObjects::ByName& DockerObjects::all(Kind kind) {
  if (kind == Kind::Network && of(kind).empty()) {
    for (const char* built_in : {"bridge", "host", "none"}) insert(kind, built_in, {});
  }
  return of(kind);
}

const DockerObjects::ByName::value_type* DockerObjects::find(Kind kind, std::string_view target) {
  const ByName& objects = all(kind);
  auto found = objects.find(target);
  if (found == objects.end() && kind == Kind::Network) {
    found = std::ranges::find_if(objects, [&](const auto& each) { return each.second.id == target; });
  }
  return found == objects.end() ? nullptr : &*found;
}

bool DockerObjects::add(Kind kind, std::string_view name, std::string_view description) {
  if (all(kind).contains(name)) return false;
  const std::string& id = insert(kind, name, description).second.id;
  journal_.add(name_of(kind), kind == Kind::Image ? "pull" : "create", name, id);
  return true;
}

void DockerObjects::remove(Kind kind, const std::string& name) {
  const auto removed = of(kind).extract(name);
  journal_.add(name_of(kind), kind == Kind::Image ? "untag" : "destroy", removed.key(), removed.mapped().id);
  if (kind == Kind::Network) removed_networks_.insert({removed.key(), removed.mapped().id});
}

const DockerObjects::ByName::value_type* DockerObjects::network_to_join(std::string_view target) {
  const auto* found = find(Kind::Network, target);
  return found != nullptr || removed_networks_.contains(target) ? found : &insert(Kind::Network, target, {});
}

const DockerObjects::ByName::value_type& DockerObjects::insert(Kind kind, std::string_view name,
                                                               std::string_view description) {
  Object made{to_hex(mix(1, made_++)).substr(0, object_id_length), kernel_.now(), std::string{description}};
  return *of(kind).emplace(name, std::move(made)).first;
}

}  // namespace sandglass
