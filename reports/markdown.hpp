#pragma once

#include "model/results/result.hpp"

namespace sandglass {

/// For a pull request or a job summary. It fits GitHub's 65,536 characters, and says what it left out.
std::string format_markdown(const Result& result);

}  // namespace sandglass
