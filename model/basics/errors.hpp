#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace sandglass {

/// The user's input is wrong. The message names the file, the place and the cause. Exit 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A run could not go on: the provider crashed, spun or reached for something unmodelled. Exit 3.
struct RunFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Code ran on and on without waiting. A search can go on without that run.
struct Spin : RunFailure {
  using RunFailure::RunFailure;
};

/// A stand-in lacks something, and the real package is installed. The command starts again with that one.
struct NeedsRealPackage : std::runtime_error {
  NeedsRealPackage(const std::string& why, std::string its_name)
      : std::runtime_error(why), package(std::move(its_name)) {}

  std::string package;
};

/// A gateway could not start. After a fault that is no breakdown: its process exits, and is started again.
struct StartFailure : RunFailure {
  using RunFailure::RunFailure;
};

}  // namespace sandglass
