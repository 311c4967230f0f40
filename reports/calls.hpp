#pragma once

#include "model/trace/trace.hpp"

namespace sandglass {

/// Every call of a detailed run on the world, and then each acquire's outcome, one to a line.
/// Two providers behave alike in a scenario exactly if these are equal.
std::string format_calls(const Trace& trace);

/// What the providers logged, as Docker Compose shows the logs of gateways.
std::string format_log(const Trace& trace);

}  // namespace sandglass
