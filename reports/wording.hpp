#pragma once

#include "reports/cause_wording.hpp"

// Sentences that read the same in every report format.
namespace sandglass {

/// Whether no acquire succeeded, unless that is the violation which the scenarios expect.
bool exercised_nothing(const Result& result);
/// Why the run that was judged cannot be taken for what some log tells of; or empty.
std::string log_doubt_in(const Result& result);
/// Whether the command exits with anything but 0.
bool fails_gate(const Result& result);

/// Expectations, baseline entries that were not seen, and steps that were skipped.
std::vector<std::string> notes_on(const Result& result);

/// The share of failed callers, and what was not searched.
std::vector<std::string> scope_of(const Result& result);

/// Such as "Violated: 2 new causes, 1 known (5 findings)".
/// Such as "pool.py:12,14, in Pool.sweep".
std::string lines_not_run(const ChangedFunction& changed);

std::string headline(const Result& result);
/// Such as "2000 runs, 2310 simulated hours, seed 1".
std::string effort(const Result& result);

std::string what_went_wrong(const Finding& finding);
std::string what_it_needs(const Finding& finding);
/// The fault names, or "none".
std::string fault_list(const Finding& finding);
/// The provider's functions on the offending stack, joined by " > ".
std::string path_of(const Finding& finding);
/// The innermost frame of that stack, if it has a file.
const Story::SourceLine* offending_line(const Finding& finding);

/// Text with its control characters and invalid UTF-8 made visible, on one line.
std::string printable(std::string_view text);
/// The same, but lines stay lines.
std::string printable_lines(std::string_view text);
/// For HTML and XML, in an element or an attribute.
std::string escape_markup(std::string_view text);

}  // namespace sandglass
