#pragma once

#include <span>

#include "model/basics/embedded.hpp"

namespace sandglass {

/// The files of `cli/templates`, from which `init` writes a project's.
std::span<const EmbeddedFile> template_files();

}  // namespace sandglass
