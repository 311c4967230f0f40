#pragma once

#include <map>
#include <string>

#include "scenarios/format/node.hpp"

// Environment variables, as Docker Compose reads and expands them.
namespace sandglass::deer_flow {

using Variables = std::map<std::string, std::string, std::less<>>;

/// Its values may use the variables of earlier lines, and those that are `given`.
Variables read_environment_file(const std::string& file, const Variables& given = {});

/// Expands `$NAME`, and `${NAME}` with a default, an alternative or a demand. `place` is for errors.
std::string interpolated(std::string_view text, const Variables& variables, const std::string& place);

}  // namespace sandglass::deer_flow
