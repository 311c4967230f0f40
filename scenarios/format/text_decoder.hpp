#pragma once

#include <memory>
#include <string>
#include <string_view>

struct UConverter;

namespace sandglass {

/// Turns a file in any Unicode encoding into UTF-8 without a byte-order mark, a block at a time.
class TextDecoder {
 public:
  /// The view is valid until the next call, and while `bytes` is.
  std::string_view decode(std::string_view bytes);

  /// Whether UTF-16 or UTF-32 had invalid or cut-off characters so far. UTF-8 passes through unchecked.
  bool damaged() const;

 private:
  struct Close {
    void operator()(UConverter* converter) const;
  };

  bool at_start_ = true;
  bool replaced_any_ = false;
  std::unique_ptr<UConverter, Close> converter_;  ///< none for UTF-8
  std::string text_;
};

}  // namespace sandglass
