#pragma once

#include <span>

#include "model/basics/embedded.hpp"
#include "model/results/result.hpp"

namespace sandglass {

/// One page that needs no network.
std::string format_html(const Result& result);

/// The files of `html/`, by name without the extension.
std::span<const EmbeddedFile> html_files();

}  // namespace sandglass
