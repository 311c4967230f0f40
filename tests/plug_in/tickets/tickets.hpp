#pragma once

#include "sim/run/run_context.hpp"

namespace sandglass {

/// A toy service that hands out rising numbers.
class Tickets final : public Fake {
 public:
  explicit Tickets(RunContext& run) : run_(run) {}

  Answer<int32_t> take(Duration timeout);

 private:
  RunContext& run_;
  int32_t last_ = 0;
};

}  // namespace sandglass
