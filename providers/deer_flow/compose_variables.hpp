#pragma once

#include <map>
#include <string>

#include "scenarios/format/node.hpp"

// Environment variables, as Docker Compose reads and expands them.
namespace sandglass::deer_flow {

using Variables = std::map<std::string, std::string, std::less<>>;

/// With no file there are none.
Variables read_environment_file(const std::string& file);

/// Expands `$NAME`, and `${NAME}` with a default, an alternative or a demand. `place` is for errors.
std::string interpolated(std::string_view text, const Variables& variables, const Node& place);

/// A service that has an `env_file` is taken to name the one that was given.
Variables environment_of(const Node& service, const Variables& given);

std::string scalar_text(const Node& node);

}  // namespace sandglass::deer_flow
