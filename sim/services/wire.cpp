#include "sim/services/wire.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "model/basics/errors.hpp"

namespace sandglass::bridge {

static_assert(std::endian::native == std::endian::little, "marshal's numbers are little-endian");

Writer& Writer::none() {
  bytes_ += 'N';
  return *this;
}

Writer& Writer::boolean(bool value) {
  bytes_ += value ? 'T' : 'F';
  return *this;
}

Writer& Writer::real(double value) {
  bytes_ += 'g';
  bytes_.append(std::bit_cast<std::array<char, sizeof value>>(value).data(), sizeof value);
  return *this;
}

Writer& Writer::tagged(char tag, int32_t value) {
  bytes_ += tag;
  bytes_.append(std::bit_cast<std::array<char, sizeof value>>(value).data(), sizeof value);
  return *this;
}

Writer& Writer::sized(char tag, std::string_view value) {
  tagged(tag, static_cast<int32_t>(value.size()));
  bytes_ += value;
  return *this;
}

template <class Number>
Number Reader::number() {
  Number value{};
  std::memcpy(&value, take(sizeof value).data(), sizeof value);
  return value;
}

size_t Reader::tuple() {
  tag("([");
  return number<uint32_t>();
}

int32_t Reader::integer() {
  tag("i");
  return number<int32_t>();
}

bool Reader::boolean() {
  return tag("TF") == 'T';
}

double Reader::real() {
  const double value = tag("gi") == 'g' ? number<double>() : number<int32_t>();
  if (std::isnan(value)) throw RunFailure("the guest passed NaN to a fake service");
  return value;
}

std::string_view Reader::text() {
  tag("ust");
  return take(number<uint32_t>());
}

Duration Reader::duration() {
  if (none()) return forever;
  const double seconds = real();
  // Rounding can leave a loop a sliver of its deadline to wait for. If that took no time, it would never end.
  return seconds > 0 ? std::max(from_seconds(seconds), Duration{1}) : Duration{0};
}

bool Reader::none() {
  if (!bytes_.starts_with('N')) return false;
  take(1);
  return true;
}

char Reader::tag(std::string_view allowed) {
  const char found = take(1).front();
  if (allowed.find(found) == std::string_view::npos) {
    throw RunFailure("the guest passed a value of the wrong type to a fake service");
  }
  return found;
}

std::string_view Reader::take(size_t size) {
  if (size > bytes_.size()) throw RunFailure("a message from the guest ends early");
  const std::string_view taken = bytes_.substr(0, size);
  bytes_.remove_prefix(size);
  return taken;
}

}  // namespace sandglass::bridge
