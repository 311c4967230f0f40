#include "sim/kernel/context.hpp"

#include <boost/context/protected_fixedsize_stack.hpp>

#ifdef SANDGLASS_SANITIZE
#include <sanitizer/common_interface_defs.h>
#endif

namespace sandglass {

void Context::start(size_t stack_size, std::function<Context&()> body) {
  boost::context::protected_fixedsize_stack allocator{stack_size};
  const boost::context::stack_context stack = allocator.allocate();
  stack_bottom_ = static_cast<char*>(stack.sp) - stack.size;
  stack_size_ = stack.size;
  fiber_ =
      boost::context::fiber{std::allocator_arg, boost::context::preallocated{stack.sp, stack.size, stack},
                            allocator, [this, run = std::move(body)](boost::context::fiber&& previous) {
                              arrive(std::move(previous), nullptr);
                              Context& next = run();
                              depart(next, nullptr);
                              return std::move(next.fiber_);
                            }};
}

// Debian builds Boost.Context without sanitizer support, so AddressSanitizer is told of each switch here.
void Context::depart(Context& next, [[maybe_unused]] void** fake_stack) {
  next.resumed_by_ = this;
#ifdef SANDGLASS_SANITIZE
  __sanitizer_start_switch_fiber(fake_stack, next.stack_bottom_, next.stack_size_);
#endif
}

void Context::arrive(boost::context::fiber&& previous, [[maybe_unused]] void* fake_stack) {
#ifdef SANDGLASS_SANITIZE
  __sanitizer_finish_switch_fiber(fake_stack, &resumed_by_->stack_bottom_, &resumed_by_->stack_size_);
#endif
  resumed_by_->fiber_ = std::move(previous);
}

}  // namespace sandglass
