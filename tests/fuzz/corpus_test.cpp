#include <boost/test/unit_test.hpp>
#include <filesystem>

#include "fuzz/parsers.hpp"
#include "model/basics/errors.hpp"

namespace sandglass::test {

BOOST_AUTO_TEST_CASE(what_fuzzing_has_found_is_read_or_refused) {
  int files = 0;
  for (const Parser& parser : parsers()) {
    for (const auto& entry : std::filesystem::directory_iterator{"tests/fuzz/found"}) {
      if (!entry.path().filename().string().starts_with(parser.name)) continue;
      ++files;
      BOOST_TEST_CHECKPOINT(entry.path());
      try {
        parser.read(entry.path());
      } catch (const InputError& error) {
        BOOST_TEST(!std::string_view{error.what()}.empty());
      }
    }
  }
  BOOST_TEST(files > 0);
}

}  // namespace sandglass::test
