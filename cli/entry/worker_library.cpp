#include <cstring>
#include <memory>

#include "cli/workers/worker.hpp"
#include "model/errors.hpp"
#include "providers/bridge/guest_factory.hpp"
#include "sim/kernel/context.hpp"

// The C ABI that a Python worker loads with ctypes.
//
// Python calls in, and is never called. The whole worker runs on stacks of its own; whenever it needs
// the guest, it switches back to Python's stack, where the call returns with a message.
namespace {

using namespace sandglass;  // NOLINT(google-build-using-namespace)

constexpr size_t worker_stack_size = size_t{8} << 20;

class PythonChannel final : public bridge::Channel {
 public:
  PythonChannel(bridge::SharedState& state, char* buffer, size_t capacity)
      : state_(state), buffer_(buffer), capacity_(capacity) {}

  void start(int socket, const std::string& checkout) {
    worker_.start(worker_stack_size, [this, socket, checkout]() -> Context& {
      bridge::GuestFactory factory{*this};
      serve_jobs(socket, factory, checkout);
      bridge::Writer last;
      deliver(last.tuple(2).integer(-1).tuple(1).text("exit").bytes());
      return python_;
    });
    python_.switch_to(worker_);
  }

  std::string_view exchange(std::string_view message) override {
    deliver(message);
    engine_.switch_to(python_);
    return from_python_;
  }

  void resume(std::string_view message) {
    from_python_ = message;
    shared = state_;
    python_.switch_to(engine_);
  }

  int message_size() const { return static_cast<int>(message_size_); }

 private:
  void deliver(std::string_view message) {
    if (message.size() > capacity_) throw RunFailure("a reply is too large for the guest");
    std::memcpy(buffer_, message.data(), message.size());
    message_size_ = message.size();
    state_ = shared;
  }

  bridge::SharedState& state_;
  char* buffer_;
  size_t capacity_;
  size_t message_size_ = 0;
  std::string_view from_python_;
  Context python_;
  Context worker_;
  Context engine_;  ///< whichever of the worker's stacks last asked for the guest
};

// A process hosts one guest. It is never destroyed, since Python may exit while it is suspended.
PythonChannel* channel = nullptr;

}  // namespace

// Each returns the size of the message that it has put in the buffer.
extern "C" {

[[gnu::visibility("default")]] int sandglass_start(int socket, const char* checkout,
                                                   bridge::SharedState* state, char* buffer, int capacity) {
  channel = new PythonChannel{*state, buffer, static_cast<size_t>(capacity)};
  channel->start(socket, checkout);
  return channel->message_size();
}

[[gnu::visibility("default")]] int sandglass_exchange(const char* message, int size) {
  channel->resume({message, static_cast<size_t>(size)});
  return channel->message_size();
}
}
