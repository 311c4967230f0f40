#pragma once

#include <memory>
#include <optional>
#include <span>

#include "model/provider.hpp"

// How an application uses its provider.
namespace sandglass {

class World;
struct GatewayLife;

struct Job {
  const Step& step;
  StepId id;  ///< none for a follow-up
  ThreadId thread;
};

/// The application in one life of one gateway. Each method runs on a task of that gateway, and may block.
class GatewayApp {
 public:
  virtual ~GatewayApp() = default;

  virtual void start(ProviderFactory& factory) = 0;
  /// Runs one caller. Returns why it failed, if it did.
  virtual std::optional<Failure> serve(const Job& job) = 0;
  virtual void shut_down() = 0;
};

struct Callers {
  /// Its kinds of work. The first is the plainest: follow-ups use it, and shrinking tries it for the others.
  /// A kind that does not take `queued` always waits for its conversation's earlier callers.
  std::span<const ActionInfo> steps;
  Hook<std::unique_ptr<GatewayApp>(World&, GatewayLife&)> make_app;
  /// Whether trying again is pointless until someone fixes the config.
  Hook<bool(const Failure&)> is_permanent;
};

}  // namespace sandglass
