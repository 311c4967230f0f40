#include "providers/deer_flow/compose_service.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/format/text_file.hpp"

namespace sandglass::deer_flow {

ComposeService::ComposeService(const std::vector<std::filesystem::path>& files, const std::string& name,
                               Variables given)
    : given_(std::move(given)) {
  for (auto file = files.rbegin(); file != files.rend(); ++file) add_layers(*file, name);
  for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) read_environment_files(*layer);
  for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
    if (const auto listed = layer->node.find("environment")) read_environment(*listed);
  }
}

void ComposeService::add_layers(std::filesystem::path file, std::string name) {
  constexpr int most_extended = 20;
  for (int depth = 0;; ++depth) {
    const Node services = Node::parse_yaml(read_text_file(file), file, {"services"}).at("services");
    if (depth == 0 && !services.find(name)) return;
    layers_.push_back({services.at(name), file.parent_path()});
    const auto base = layers_.back().node.find("extends");
    if (!base) return;
    if (depth == most_extended) base->fail("it extends itself, or over 20 services in a row");
    name = text_of(base->is_text() ? *base : base->at("service"));
    if (const auto other = base->is_text() ? std::nullopt : base->find("file"))
      file = file.parent_path() / text_of(*other);
  }
}

void ComposeService::read_environment_files(const Layer& layer) {
  const auto listed = layer.node.find("env_file");
  if (!listed) return;
  for (const Node& item : listed->is_text() ? std::vector{*listed} : listed->items()) {
    const std::filesystem::path file = layer.folder / text_of(item.is_object() ? item.at("path") : item);
    const auto required = item.is_object() ? item.find("required") : std::nullopt;
    const bool is_there = std::filesystem::exists(file);
    if (!is_there && required && !required->boolean()) continue;
    lacks_environment_file_ |= !is_there && given_.empty();
    for (const auto& [name, value] : is_there ? read_environment_file(file, given_) : given_)
      environment_[name] = value;
  }
}

void ComposeService::read_environment(const Node& listed) {
  // A name with no value takes the one that Compose itself was given.
  const auto pass_on = [&](const std::string& name) {
    if (const auto found = given_.find(name); found != given_.end()) environment_[name] = found->second;
  };
  if (listed.is_object()) {
    for (const auto& [name, value] : listed.json().items()) {
      if (value.is_null()) pass_on(name);
    }
    for (const auto& [name, value] : listed.members()) environment_[name] = text_of(value);
    return;
  }
  for (const Node& item : listed.items()) {
    const std::string line = text_of(item);
    if (const size_t equals = line.find('='); equals != std::string::npos) {
      environment_[line.substr(0, equals)] = line.substr(equals + 1);
    } else {
      pass_on(line);
    }
  }
}

std::optional<Node> ComposeService::find(std::string_view key) const {
  for (const Layer& layer : layers_) {
    if (auto found = layer.node.find(key)) return found;
  }
  return std::nullopt;
}

std::string ComposeService::text_of(const Node& node) const {
  std::vector<std::string> parts;
  for (const Node& part : node.json().is_array() ? node.items() : std::vector{node})
    parts.push_back(interpolated(part.is_text() ? part.text() : part.json().dump(), given_, node.place()));
  return join(parts, " ");
}

bool ComposeService::mounts(std::string_view folder) const {
  return std::ranges::any_of(layers_, [&](const Layer& layer) {
    const auto volumes = layer.node.find("volumes");
    return volumes && volumes->json().dump().find(folder) != std::string::npos;
  });
}

std::optional<Node> ComposeService::replicas() const {
  for (const Layer& layer : layers_) {
    const auto deploy = layer.node.find("deploy");
    if (auto count = deploy ? deploy->find("replicas") : std::nullopt) return count;
    if (auto count = layer.node.find("scale")) return count;
  }
  return std::nullopt;
}

}  // namespace sandglass::deer_flow
