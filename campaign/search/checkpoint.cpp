#include "campaign/search/checkpoint.hpp"

#include <fmt/core.h>

#include "campaign/workers/jobs.hpp"
#include "campaign/workers/python_host.hpp"
#include "model/invariant.hpp"
#include "model/results/result.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/search/strategies/strategy.hpp"

namespace sandglass {

template <class Visit>
void fields(const Visit& visit, Checkpoint& checkpoint) {
  visit("shard", checkpoint.shard);
  visit("runs", checkpoint.runs);
  visit("code", checkpoint.code);
  visit("campaign", checkpoint.campaign);
  visit("survey", checkpoint.searched);
  visit.optional("files", checkpoint.files);
}

namespace {

/// What a damaged file could make an index or a divisor.
bool is_whole(const Checkpoint& checkpoint) {
  const Campaign& campaign = checkpoint.campaign;
  const auto has_examples = [](const auto& site) {
    return contains(names_of(invariants()), site.first.invariant) && !site.second.empty() &&
           std::ranges::all_of(site.second, [&](const auto& group) {
             return !group.second.examples.empty() || is_subsumed(site.second, group.first);
           });
  };
  return checkpoint.shard.number >= 1 && checkpoint.shard.number <= checkpoint.shard.of &&
         checkpoint.shard.of <= most_shards && campaign.kind == Campaign::Kind::Generated &&
         campaign.profile <= Profile::Hostile && campaign.gateways >= 0 &&
         campaign.gateways <= static_cast<int>(most_gateways) &&
         contains(names_of(strategies()), campaign.strategy) && checkpoint.searched.stats.runs >= 0 &&
         std::ranges::all_of(checkpoint.searched.violations, has_examples);
}

/// In a file, the campaign's scenario is the text of a scenario file.
Json stored(const Campaign& campaign) {
  Json json = encode(campaign);
  json["base"] = format_scenario(campaign.base);
  return json;
}

}  // namespace

std::string format_checkpoint(const Checkpoint& checkpoint) {
  Json json{{"format", file_format}, {"search_version", search_version}};
  json.update(encode(checkpoint));
  json["campaign"] = stored(checkpoint.campaign);
  json["survey"]["cpu_seconds"] = 0;
  json["survey"].erase("loaded");
  json["survey"].erase("paired");
  return dump(json);
}

Checkpoint parse_checkpoint(const std::string& text, const std::string& file) {
  const Node root = Node::parse_json(text, file);
  root.check_format("checkpoint");
  try {
    Json json = root.json();
    Json& base = json.at("campaign").at("base");
    base = encode(parse_scenario(base.get<std::string>(), file));
    auto checkpoint = decoded<Checkpoint>(json);
    checkpoint.is_outdated = json.value("search_version", 0) != search_version;
    if (is_whole(checkpoint)) return checkpoint;
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    root.fail(fmt::format("its record of the search is damaged: {}", cause.substr(cause.find("] ") + 2)));
  }
  root.fail("its record of the search is damaged");
}

void check_files_are_unchanged(const Checkpoint& checkpoint, const std::filesystem::path& checkout,
                               const std::string& stored_in) {
  for (const auto& [file, hash] : checkpoint.files) {
    std::error_code error;
    if (file.starts_with('/') && !std::filesystem::exists(file, error)) continue;
    if (!std::filesystem::is_regular_file(checkout / file, error) || hash_of_file(checkout / file) != hash)
      throw InputError(
          fmt::format("{}: its runs were of other code: {} has changed since; search anew", stored_in, file));
  }
}

std::string difference(const Checkpoint& one, const Checkpoint& other) {
  if (one.code != other.code) return "the provider's code";
  for (const auto& [file, hash] : one.files) {
    if (other.files.contains(file) && other.files.at(file) != hash) return "the code of " + file;
  }
  if (one.shard.of != other.shard.of) return "the number of shards";
  const auto as_asked_for = [&](Campaign campaign) {
    // An earlier release learned none.
    if (one.is_outdated) campaign.base.config = without_leak_settings(campaign.base.config);
    return stored(campaign);
  };
  const Json ours = as_asked_for(one.campaign);
  const Json theirs = as_asked_for(other.campaign);
  for (const auto& [key, value] : ours.items()) {
    if (value != theirs.at(key)) return key == "base" ? "the provider, backend, config or switches" : key;
  }
  return {};
}

}  // namespace sandglass
