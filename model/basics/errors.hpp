#pragma once

#include <stdexcept>

namespace sandglass {

/// The user's input is wrong. The message names the file, the place and the cause. Exit 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A run could not go on: the provider crashed, spun or reached for something unmodelled. Exit 3.
struct RunFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A gateway could not start. After a fault that is no breakdown: its process exits, and is started again.
struct StartFailure : RunFailure {
  using RunFailure::RunFailure;
};

}  // namespace sandglass
