#pragma once

#include "campaign/gate/comparison.hpp"
#include "cli/options.hpp"

// From flags to a comparison. Each function throws InputError.
namespace sandglass {

/// The flags as they stand for each side: each has its own tree as `checkout`, and its own config and
/// adapter.
struct Sides {
  Options base;
  Options head;
};

Sides sides_of_trees(const Options& options, const std::string& base, const std::string& head);

/// Of the providers and backends that the flags leave open, it searches those that the change touches.
Comparison compare(const Sides& sides, Baseline& baseline, const ComparisonOptions& how);

ComparisonOptions comparison_options(const Options& options, Budget budget);

/// A tree out of git is only the head's folder. Throws if the runs loaded a changed file from outside that.
void check_nothing_ran_outside(const Comparison& comparison, const Sides& sides, const std::string& revision);

}  // namespace sandglass
