#include "scenarios/format/text_decoder.hpp"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include <utility>

namespace sandglass {
namespace {

/// UTF-8, unless ICU is certain of another Unicode encoding.
std::string encoding_of(std::string_view start) {
  constexpr int32_t certain = 100;
  start = start.substr(0, 1024);
  UErrorCode error = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector{ucsdet_open(&error)};
  ucsdet_setText(detector.getAlias(), start.data(), static_cast<int32_t>(start.size()), &error);
  const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &error);
  const std::string name = match == nullptr ? "" : ucsdet_getName(match, &error);
  return name.starts_with("UTF-") && ucsdet_getConfidence(match, &error) == certain ? name : "UTF-8";
}

}  // namespace

void TextDecoder::Close::operator()(UConverter* converter) const {
  ucnv_close(converter);
}

std::string_view TextDecoder::decode(std::string_view bytes) {
  UErrorCode error = U_ZERO_ERROR;
  const bool first = std::exchange(at_start_, false);
  if (const std::string encoding = first ? encoding_of(bytes) : "UTF-8"; encoding != "UTF-8")
    converter_.reset(ucnv_open(encoding.c_str(), &error));
  if (converter_) {
    std::u16string units(bytes.size() / 2 + 2, u'\0');
    char16_t* out = units.data();
    const char* in = bytes.data();
    ucnv_toUnicode(converter_.get(), &out, out + units.size(), &in, in + bytes.size(), nullptr, 0, &error);
    const icu::UnicodeString decoded{units.data(), static_cast<int32_t>(out - units.data())};
    replaced_any_ = replaced_any_ || decoded.indexOf(u'\uFFFD') >= 0;
    text_.clear();
    bytes = decoded.toUTF8String(text_);
  }
  constexpr std::string_view byte_order_mark = "\uFEFF";
  return first && bytes.starts_with(byte_order_mark) ? bytes.substr(byte_order_mark.size()) : bytes;
}

bool TextDecoder::damaged() const {
  UErrorCode error = U_ZERO_ERROR;
  return replaced_any_ || (converter_ && ucnv_toUCountPending(converter_.get(), &error) > 0);
}

}  // namespace sandglass
