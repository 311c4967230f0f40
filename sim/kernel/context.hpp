#pragma once

#include <boost/context/fiber.hpp>
#include <functional>

namespace sandglass {

/// A place where execution is suspended: a fiber, or whatever stack last switched away from it.
class Context {
 public:
  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  /// Gives this context a stack. `body` runs at the first switch, and returns where to go when it ends.
  void start(size_t stack_size, std::function<Context&()> body);

  /// Suspends the running code into this context and resumes `next`.
  void switch_to(Context& next) {
    void* fake_stack = nullptr;
    depart(next, &fake_stack);
    arrive(std::move(next.fiber_).resume(), fake_stack);
  }

 private:
  void depart(Context& next, void** fake_stack);
  void arrive(boost::context::fiber&& previous, void* fake_stack);

  boost::context::fiber fiber_;
  Context* resumed_by_ = nullptr;
  const void* stack_bottom_ = nullptr;
  size_t stack_size_ = 0;
};

}  // namespace sandglass
