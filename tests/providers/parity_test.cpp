#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "campaign/workers/pool.hpp"
#include "campaign/workers/scenario_fields.hpp"
#include "model/basics/names.hpp"
#include "reports/calls.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "scenarios/format/text_file.hpp"
#include "scenarios/generate/campaign.hpp"
#include "support/runs.hpp"

namespace sandglass::test {
namespace {

auto names_a_checkout(const char* variable) {
  return boost::unit_test::precondition([variable](boost::unit_test::test_unit_id /*test*/) {
    boost::test_tools::assertion_result named{!environment(variable).empty()};
    named.message() << variable << " does not name a checkout";
    return named;
  });
}

std::string first_difference(const std::string& native, const std::string& real) {
  const auto common = static_cast<size_t>(std::ranges::mismatch(native, real).in1 - native.begin());
  const size_t from = native.rfind('\n', common - std::min<size_t>(common, 300)) + 1;
  return fmt::format("native:\n{}\nreal:\n{}", native.substr(from, 600), real.substr(from, 600));
}

std::string without_times(const std::string& calls) {
  std::string rest;
  std::istringstream lines{calls};
  for (std::string line; std::getline(lines, line);) rest += line.substr(line.find(' ') + 1) + '\n';
  return rest;
}

/// Run `n` takes the profiles and backends in turn.
void check_parity(const char* variable, std::string_view provider_name, const std::vector<Backend>& on,
                  uint64_t runs) {
  const ProviderInfo& provider = find_named(providers(), "provider", provider_name);
  WorkerPool real{
      find_python_host(environment(variable), environment("SANDGLASS_PYTHON"), {&provider}, false),
      static_cast<int>(std::thread::hardware_concurrency())};
  Native native;
  uint64_t run = 0;
  uint64_t alike = 0;
  uint64_t shifted = 0;
  int unlike = 0;
  real.run([&]() -> std::optional<WorkerPool::Job> {
    if (run == runs || unlike >= 3) return std::nullopt;
    Campaign campaign{.base = {}, .seed = 7, .profile = profiles()[run % profiles().size()].profile};
    campaign.base.provider = &provider;
    campaign.base.backend = on[run % on.size()];
    campaign.base.preempt = Preemption::None;
    Scenario drawn = scenario_for(campaign, run);
    if (drawn.backend == Backend::Provisioner) drawn.config.emplace(built_in_provisioner_key, true);
    const auto compare = [&, number = run++, drawn](const Json& calls) {
      const std::string expected = format_calls(native.simulator.run(drawn, {.detailed = true}));
      if (without_times(calls) == without_times(expected)) {
        ++alike;
        shifted += calls == expected ? 0U : 1U;
        return;
      }
      ++unlike;
      const auto file =
          std::filesystem::temp_directory_path() / fmt::format("sandglass-parity-{}.json", number);
      write_text_file(file, format_scenario(drawn));
      BOOST_ERROR("`replay --calls` differs for " << file << "\n"
                                                  << first_difference(expected, calls.get<std::string>()));
    };
    const auto fail = [&](const std::string& error) {
      ++unlike;
      BOOST_ERROR(error);
    };
    return WorkerPool::Job{dump({{"calls", encode(drawn)}}), compare, fail};
  });
  BOOST_TEST(alike == runs);
  // A thread that is stopped before it has begun draws no lateness, which shifts later timers by a
  // millisecond.
  BOOST_TEST(shifted <= runs / 200);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(parity)

BOOST_AUTO_TEST_CASE(native_aio_makes_the_same_calls_as_deer_flow, *names_a_checkout("SANDGLASS_DEER_FLOW")) {
  check_parity("SANDGLASS_DEER_FLOW", "aio", {Backend::Docker, Backend::Provisioner}, 1000);
}

BOOST_AUTO_TEST_CASE(native_tenki_makes_the_same_calls_as_ragflow, *names_a_checkout("SANDGLASS_RAGFLOW")) {
  check_parity("SANDGLASS_RAGFLOW", "ragflow-tenki", {Backend::Cloud}, 1000);
}

BOOST_AUTO_TEST_CASE(native_ucloud_makes_the_same_calls_as_ragflow, *names_a_checkout("SANDGLASS_RAGFLOW")) {
  check_parity("SANDGLASS_RAGFLOW", "ragflow-ucloud", {Backend::Cloud}, 1000);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
