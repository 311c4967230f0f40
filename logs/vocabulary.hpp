#pragma once

#include <set>
#include <span>
#include <string>

#include "model/basics/embedded.hpp"
#include "model/basics/names.hpp"

namespace sandglass {

/// The files of logs/words/: what the fakes' errors say, and what those of Python, HTTP and common clients
/// do.
std::span<const EmbeddedFile> word_files();

/// The words that an imported scenario may keep of a log. Whatever else a log says may be a secret or a name.
class Vocabulary {
 public:
  /// Those of `word_files`, of the C library's errors, and of `wording`, which is the provider's own.
  explicit Vocabulary(std::string_view wording);

  /// Whether it has nothing but known words, in any letter case, and punctuation between them.
  bool covers(std::string_view text) const;

 private:
  void add(std::string_view text);

  std::set<std::string> words_;
};

}  // namespace sandglass
