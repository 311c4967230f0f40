#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/results/result.hpp"

namespace sandglass {

nlohmann::ordered_json result_to_json(const Result& result);

/// The text of `result.json`.
std::string format_json(const Result& result);

/// Throws InputError, naming `file`, for anything but a whole result.
Result result_from_json(const nlohmann::ordered_json& json, const std::string& file);

}  // namespace sandglass
