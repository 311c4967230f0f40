#define BOOST_TEST_MODULE sandglass
#include <boost/test/unit_test.hpp>
#include <cstdlib>

namespace {

/// Properties are seeded, unless RC_PARAMS asks for something else.
struct SeededProperties {
  SeededProperties() { setenv("RC_PARAMS", "seed=1 max_success=100", 0); }
};

BOOST_TEST_GLOBAL_FIXTURE(SeededProperties);

}  // namespace
