#include "logs/vocabulary.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cerrno>
#include <system_error>

namespace sandglass {
namespace {

/// A hyphen or an underscore parts nothing, since names are often made of plain words in that way.
std::vector<std::string> vocabulary_words_in(std::string_view text) {
  std::vector<std::string> words;
  boost::split(words, to_lower(text), boost::is_any_of(" \n\\.,:;!?'\"`()[]{}<>"));
  std::erase(words, "");
  return words;
}

}  // namespace

Vocabulary::Vocabulary(std::string_view wording) {
  for (const EmbeddedFile& file : word_files()) add(file.text);
  for (int number = 1; number <= EHWPOISON; ++number) add(std::generic_category().message(number));
  add(wording);
}

void Vocabulary::add(std::string_view text) {
  for (std::string& word : vocabulary_words_in(text)) words_.insert(std::move(word));
}

bool Vocabulary::covers(std::string_view text) const {
  return std::ranges::all_of(vocabulary_words_in(text),
                             [&](const std::string& word) { return words_.contains(word); });
}

}  // namespace sandglass
