#pragma once

// Ctrl-C and SIGTERM. The first asks the search to wind up; a second ends the process at once.
namespace sandglass {

void catch_interruptions();
bool interrupted();
/// Whether the search has had its time to wind up.
bool must_end_now();
/// Dies of the signal that was caught, so that a calling shell stops too.
void end_if_interrupted();

}  // namespace sandglass
