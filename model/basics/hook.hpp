#pragma once

#include <type_traits>
#include <utility>

namespace sandglass {

template <class Signature>
class Hook;

/// A function in a table row. It has no default, so a row that leaves it out does not compile.
template <class Result, class... Arguments>
class Hook<Result(Arguments...)> {
  using Pointer = Result (*)(Arguments...);

 public:
  template <class Function>
  requires std::is_convertible_v<Function, Pointer>
  constexpr Hook(Function function) : function_(function) {}  // NOLINT(google-explicit-constructor)

  Result operator()(Arguments... arguments) const { return function_(std::forward<Arguments>(arguments)...); }

 private:
  Pointer function_;
};

}  // namespace sandglass
