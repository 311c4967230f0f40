#pragma once

#include <functional>

#include "logs/log_line.hpp"

// Logs as collectors export them: Docker, the journal, fluentd, ECS, Grafana and Loki.
namespace sandglass {

/// Nothing if the text is no JSON object with a message in it.
std::optional<Envelope> read_json_record(const std::string& text);

/// Whether a file that begins so is one JSON document, and not a record on each line.
bool begins_json_document(std::string_view start);

/// Gives each of the document's records as a line of JSON, oldest first. Throws InputError.
void read_json_document(std::string_view text, const std::string& file,
                        const std::function<void(std::string_view)>& on_line);

}  // namespace sandglass
