#pragma once

#include "campaign/gate/changes.hpp"
#include "campaign/search/check_session.hpp"

// From a paired search to findings that are new, fixed or unchanged.
namespace sandglass {

struct VerdictOptions {
  std::string base_name;  ///< for the evidence, such as "the base"
  std::string head_name;
  bool shrinks = true;
  bool tells_old = true;  ///< also what is unchanged or fixed
  bool shrinks_old = false;
  bool seeks_fixes = true;
  bool stops_when_sure = false;  ///< of a new cause
};

/// Leaves them in the session's result. `campaign` has the other side and the changed statements.
/// Returns the sites that the new findings account for.
std::set<Site> settle_changes(CheckSession& session, const Campaign& campaign, SearchResult searched,
                              const Changes& changes, const VerdictOptions& options);

/// Makes the new findings that are blamed on one function one cause, with an id that no other mistake has.
void name_new_causes(std::vector<Finding>& findings, std::set<std::string> taken = {});

}  // namespace sandglass
