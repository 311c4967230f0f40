#include "campaign/search/progress_file.hpp"

#include <fmt/core.h>

#include "campaign/workers/python_host.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"

#include <iostream>

namespace sandglass {

constexpr double seconds_between_checkpoints = 5;

SearchResult ProgressFile::read() {
  Checkpoint saved = parse_checkpoint(read_text_file(file_), file_);
  // That search may have started again on a real package, with no flag of the user's.
  for (const std::string& package : saved.campaign.base.real) {
    if (!contains(checkpoint_.campaign.base.real, package))
      throw NeedsRealPackage(fmt::format("{} is of a search on the real {}", file_.string(), package),
                             package);
  }
  const std::string differs =
      saved.shard.number != checkpoint_.shard.number ? "the shard" : difference(saved, checkpoint_);
  if (!differs.empty()) {
    throw InputError(fmt::format(
        "{}: it is of another search, which differs in {}; give --resume the same flags as before",
        file_.string(), differs));
  }
  if (saved.is_outdated) {
    std::cerr << printable(fmt::format("sandglass: {}: another release made its {}, so they are made again",
                                       file_.string(), count_of(saved.searched.stats.runs, "run")))
              << '\n';
    return {};
  }
  check_files_are_unchanged(saved, checkout_, file_);
  checkpoint_.files = std::move(saved.files);
  saved.searched.breakdown.reset();
  return std::move(saved.searched);
}

void ProgressFile::follow(const SearchResult& total, const SearchResult& added) {
  for (const auto& [site, groups] : added.violations) {
    if (!written_.insert(site).second) continue;
    const auto shown =
        std::ranges::find_if(groups, [](const auto& group) { return !group.second.examples.empty(); });
    const ViolationGroup::Example& example = shown->second.examples.front();
    write_text_file(found_so_far(out_) / fmt::format("{}-run-{}.json", site.invariant, example.run),
                    format_scenario(scenario_of(checkpoint_.campaign, example.run, example.scenario)));
  }
  if (stopwatch_.seconds() >= seconds_between_checkpoints) write(total);
}

std::string ProgressFile::text_of(const SearchResult& total) {
  checkpoint_.searched = total;
  for (const auto& [file, facts] : total.loaded.files) {
    const std::string name = path_within(checkout_, file).value_or(file);
    if (!checkpoint_.files.contains(name)) checkpoint_.files[name] = hash_of_file(file);
  }
  return format_checkpoint(checkpoint_);
}

void ProgressFile::write(const SearchResult& total) {
  write_text_file(file_, text_of(total) + "\n");
  stopwatch_ = {};
}

}  // namespace sandglass
