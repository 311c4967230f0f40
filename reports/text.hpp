#pragma once

#include "reports/wording.hpp"

namespace sandglass {

/// For a terminal: timelines of the first `most_timelines` new findings, a table of all, and the verdict.
/// With SIZE_MAX, every finding has its timeline.
std::string format_text(const Result& result, size_t most_timelines);

/// One finding in at most 20 lines.
std::string format_timeline(const Finding& finding);
/// Its heading, its facts and the timeline of its first route.
std::string format_cause(const Cause& cause);

std::string format_key_steps(const Story& story);

/// Columns padded with spaces.
std::string format_table(const Table& table);

}  // namespace sandglass
