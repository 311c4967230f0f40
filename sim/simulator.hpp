#pragma once

#include <memory>

#include "model/provider.hpp"
#include "model/trace/trace.hpp"
#include "sim/run_options.hpp"

namespace sandglass {

class Kernel;
class FakeCache;

/// Runs scenarios, one after another, against the providers of one factory.
class Simulator {
 public:
  explicit Simulator(ProviderFactory& factory);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  ~Simulator();

  /// The steps must be in order of time. The trace is valid until the next run. Throws RunFailure.
  const Trace& run(const Scenario& scenario, const RunOptions& options = {});

  bool may_vary() const { return factory_.may_vary(); }

 private:
  ProviderFactory& factory_;
  std::unique_ptr<Kernel> kernel_;
  std::unique_ptr<FakeCache> cache_;
  Trace trace_;
};

}  // namespace sandglass
