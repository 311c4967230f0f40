#include "sim/simulator.hpp"

#include "sim/aftermath.hpp"
#include "sim/redis/lua_engine.hpp"

namespace sandglass {

Simulator::Simulator(ProviderFactory& factory)
    : factory_(factory), kernel_(std::make_unique<Kernel>()), lua_(std::make_unique<LuaEngine>()) {}

Simulator::~Simulator() = default;

const Trace& Simulator::run(const Scenario& scenario, const RunOptions& options) {
  trace_.clear();
  Stage stage{*kernel_, scenario, trace_, options};
  World world{stage, *lua_};
  Gateways gateways{world, factory_};
  Director director{world, gateways};

  std::exception_ptr failure;
  try {
    kernel_->run([&] {
      director.play();
      if (options.aftermath) run_aftermath(world, gateways, director);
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
