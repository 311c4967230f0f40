#pragma once

#include <set>
#include <string>

#include "logs/vocabulary.hpp"

// The words of a failure in a log.
namespace sandglass {

/// With `#` for ids, numbers, paths and addresses, and with no remark after it. Status codes stay.
std::string without_values(std::string_view failure);

/// The same, with `#` for `names` too, and `*` for every other word that is not known.
std::string shareable(std::string_view failure, const Vocabulary& known, const std::set<std::string>& names);

/// Whether it says that nothing answered. A proxy in between may word that in any of several ways.
bool is_unreachable(std::string_view failure);

/// Whether a message tells of a failure, whatever its level.
bool tells_of_failure(std::string_view message);
/// Whether it is the status line of a request that failed, and that may have been for a sandbox.
bool is_failed_request(std::string_view message);
/// Whether something could not be reached, and nothing says that it was another service.
bool may_be_of_a_sandboxs_server(std::string_view message);

bool says_it_is_gone(std::string_view failure);
bool says_the_name_is_taken(std::string_view failure);
bool says_it_timed_out(std::string_view failure);
bool is_of_a_renewal(std::string_view failure);
bool is_of_reconciliation(std::string_view failure);

/// Whether a run's failure is the one in the log, which may have more detail. The first release kept no
/// text, and knew only of calls that found nobody, or a closed client.
bool is_same_failure(std::string_view logged, std::string_view simulated);

}  // namespace sandglass
