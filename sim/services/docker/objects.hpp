#pragma once

#include <map>
#include <set>

#include "sim/services/docker/journal.hpp"

namespace sandglass {

/// The daemon's networks, volumes and images.
class DockerObjects {
 public:
  enum class Kind : uint8_t { Network, Volume, Image };

  struct Object {
    std::string id;
    Time created;
    std::string description;  ///< only its clients read it
  };
  using ByName = std::map<std::string, Object, std::less<>>;

  DockerObjects(Kernel& kernel, Journal& journal) : kernel_(kernel), journal_(journal) {}

  const ByName& all(Kind kind);
  /// By its name; or a network by its id.
  const ByName::value_type* find(Kind kind, std::string_view target);
  /// Returns false if the name is taken.
  bool add(Kind kind, std::string_view name, std::string_view description);
  void remove(Kind kind, const std::string& name);
  /// As `find`. But a network that this run has never heard of is taken to be the deployment's own.
  const ByName::value_type* network_to_join(std::string_view target);

 private:
  ByName& of(Kind kind) { return objects_.at(static_cast<size_t>(kind)); }
  const ByName::value_type& insert(Kind kind, std::string_view name, std::string_view description);

  Kernel& kernel_;
  Journal& journal_;
  std::array<ByName, 3> objects_;
  std::set<std::string, std::less<>> removed_networks_;
  uint64_t made_ = 0;
};

constexpr std::string_view name_of(DockerObjects::Kind kind) {
  return std::to_array<std::string_view>({"network", "volume", "image"}).at(static_cast<size_t>(kind));
}

}  // namespace sandglass
