#include "sim/simulator.hpp"

#include "sim/run/aftermath.hpp"

namespace sandglass {

Simulator::Simulator(ProviderFactory& factory)
    : factory_(factory), kernel_(std::make_unique<Kernel>()), cache_(std::make_unique<FakeCache>()) {}

Simulator::~Simulator() = default;

const Trace& Simulator::run(const Scenario& scenario, const RunOptions& options) {
  trace_.clear();
  RunContext context{*kernel_, scenario, trace_, options};
  World world{context, *cache_};
  Gateways gateways{world, factory_};
  StepRunner steps{world, gateways};

  std::exception_ptr failure;
  try {
    kernel_->run([&] {
      steps.play();
      if (options.aftermath) run_aftermath(world, gateways, steps);
      gateways.record_dead_jobs();
      factory_.finish_run();
    });
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  factory_.end_run();
  if (failure) std::rethrow_exception(failure);

  trace_.steps = kernel_->steps();
  trace_.end = kernel_->now();
  return trace_;
}

}  // namespace sandglass
