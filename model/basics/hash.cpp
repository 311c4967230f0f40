#include "model/basics/hash.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>

namespace sandglass {
namespace {

template <size_t Size, class Function>
std::string digest_hex(Function function, std::string_view data) {
  std::array<unsigned char, Size> digest{};
  function(reinterpret_cast<const unsigned char*>(data.data()), data.size(), digest.data());
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * Size);
  for (const unsigned char byte : digest) {
    text += digits[byte / 16];
    text += digits[byte % 16];
  }
  return text;
}

}  // namespace

std::string to_hex(uint64_t value) {
  return fmt::format("{:016x}", value);
}

std::string sha1_hex(std::string_view data) {
  return digest_hex<SHA_DIGEST_LENGTH>(SHA1, data);
}

std::string sha256_hex(std::string_view data) {
  return digest_hex<SHA256_DIGEST_LENGTH>(SHA256, data);
}

}  // namespace sandglass
