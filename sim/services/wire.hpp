#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/basics/time.hpp"

// Messages between the engine and the guest, in version 2 of Python's `marshal` format, which
// Python reads and writes several times faster than JSON. Only None, bools, 32-bit integers,
// floats, strings, bytes and tuples are used.
namespace sandglass::bridge {

class Writer {
 public:
  void clear() { bytes_.clear(); }
  std::string_view bytes() const { return bytes_; }

  /// The next `size` values are its items.
  Writer& tuple(size_t size) { return tagged('(', static_cast<int32_t>(size)); }
  Writer& integer(int32_t value) { return tagged('i', value); }
  Writer& none();
  Writer& boolean(bool value);
  Writer& real(double value);
  Writer& text(std::string_view value) { return sized('u', value); }
  Writer& raw(std::string_view value) { return sized('s', value); }
  /// Seconds, or None for `forever`.
  Writer& duration(Duration value) { return value >= forever ? none() : real(to_seconds(value)); }

 private:
  Writer& tagged(char tag, int32_t value);
  Writer& sized(char tag, std::string_view value);

  std::string bytes_;
};

/// Throws RunFailure when the next value is not of the kind asked for.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  size_t tuple();
  int32_t integer();
  bool boolean();
  double real();
  /// A string or bytes. The view points into the message.
  std::string_view text();
  Duration duration();
  /// Takes the next value if it is None.
  bool none();
  std::string_view rest() const { return bytes_; }

 private:
  char tag(std::string_view allowed);
  std::string_view take(size_t size);
  template <class Number>
  Number number();

  std::string_view bytes_;
};

}  // namespace sandglass::bridge
