#include "scenarios/format/config_file.hpp"

#include <fmt/core.h>

#include "scenarios/format/text_file.hpp"

namespace sandglass {
namespace {

// With no `ownership:` section, upstream follows the stream bridge, or else keeps leases in memory.
void infer_lease_store(const Node& root, const Node& sandbox, UserConfig& user) {
  if (!user.provider->traits.contains(Trait::SharesLeases) || sandbox.find("ownership")) return;
  const auto bridge = root.find("stream_bridge");
  const auto type = bridge ? bridge->find("type") : std::nullopt;
  const bool redis = type && type->text() == "redis";
  user.config["ownership.type"] = redis ? "redis" : "memory";
  if (redis) return;
  user.notes.emplace_back(
      "the config keeps leases in memory, which is safe only for one gateway; add --gateways 1 if that is "
      "what you run, or set sandbox.ownership.type to redis");
}

}  // namespace

UserConfig read_config_file(const std::filesystem::path& path, const ProviderInfo* wanted) {
  const std::string text = read_text_file(path);
  const Node root = Node::parse_yaml(text, path.string(), {"sandbox", "stream_bridge"});
  const auto sandbox = root.find("sandbox");
  if (wanted != nullptr && wanted->traits.contains(Trait::OwnSettings))
    return {read_config(sandbox ? *sandbox : Node::parse_yaml(text, path.string()), *wanted,
                        ConfigSource::UsersFile),
            wanted};
  if (wanted != nullptr && wanted->application == Application::RagFlow && !sandbox) {
    const Node settings = Node::parse_yaml(text, path.string());
    settings.at("api_key");
    return {read_config(settings, *wanted, ConfigSource::UsersFile), wanted};
  }
  if (!sandbox) {
    root.fail(
        "it has no 'sandbox:' section; for RAGFlow settings, add --provider ragflow-tenki or ragflow-ucloud");
  }
  const Node use = sandbox->at("use");
  const ProviderInfo& provider = provider_for_class(use);
  if (wanted != nullptr && wanted != &provider) {
    use.fail(fmt::format("this config is for the {0} provider, not {1}; use --provider {0} or leave it out",
                         provider.name, wanted->name));
  }
  UserConfig user{read_config(*sandbox, provider, ConfigSource::UsersFile), &provider};
  infer_lease_store(root, *sandbox, user);
  return user;
}

}  // namespace sandglass
