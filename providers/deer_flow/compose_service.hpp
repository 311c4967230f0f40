#pragma once

#include <filesystem>

#include "providers/deer_flow/compose_variables.hpp"

namespace sandglass::deer_flow {

/// One service of Compose files, with all that it extends.
class ComposeService {
 public:
  /// A later file overrides an earlier one. `given` are Compose's own variables.
  ComposeService(const std::vector<std::filesystem::path>& files, const std::string& name, Variables given);

  bool exists() const { return !layers_.empty(); }
  std::string place() const { return layers_.front().node.place(); }
  std::optional<Node> find(std::string_view key) const;
  /// With its variables expanded. A list's items are joined by spaces.
  std::string text_of(const Node& node) const;
  bool mounts(std::string_view folder) const;

  /// An `env_file` that is not there is taken to hold the given variables.
  const Variables& environment() const { return environment_; }
  /// Whether that was so, with no variables given.
  bool lacks_environment_file() const { return lacks_environment_file_; }
  /// Nothing if it is not said.
  std::optional<Node> replicas() const;

 private:
  struct Layer {
    Node node;
    std::filesystem::path folder;
  };

  void add_layers(std::filesystem::path file, std::string name);
  void read_environment_files(const Layer& layer);
  void read_environment(const Node& listed);

  Variables given_;
  std::vector<Layer> layers_;  ///< the one that wins comes first
  Variables environment_;
  bool lacks_environment_file_ = false;
};

}  // namespace sandglass::deer_flow
