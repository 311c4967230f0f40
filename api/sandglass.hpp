#pragma once

#include <functional>
#include <memory>

#include "model/invariant.hpp"
#include "model/provider.hpp"
#include "model/sync.hpp"

// Checks a provider that is written in C++ against the interfaces of model/. See docs/library.md.
namespace sandglass {

/// What scenarios to draw.
struct Plan {
  Profile profile = Profile::Standard;
  Backend backend = Backend::Docker;
  Config config{};                    ///< `replicas` and `idle_timeout` are promises, and are judged if set
  std::vector<std::string> faults{};  ///< empty: the profile's; {"none"}: none
  int gateways = 0;                   ///< zero: drawn
};

/// The same plan and seed give the same scenario. Throws InputError for an unknown fault.
Scenario draw_scenario(const Plan& plan, uint64_t seed);

/// A scenario file's text, and back. Throws InputError.
std::string to_text(const Scenario& scenario);
Scenario from_text(std::string_view text);

struct Counterexample {
  std::string invariant;
  std::string timeline;  ///< for people
  Scenario scenario;     ///< shrunk
};

class Checker {
 public:
  /// Called for each life of each gateway. The services and the scenario outlive the provider.
  using MakeProvider = std::function<std::unique_ptr<SandboxProvider>(const Services&, const Scenario&,
                                                                      std::string_view gateway)>;

  /// It judges every built-in invariant that applies.
  explicit Checker(MakeProvider make_provider);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  /// `name` must be a literal.
  void add_invariant(std::string_view name, void (*judge)(const Ledger&, Judgement&));
  /// Throws InputError for an unknown name.
  void skip_invariant(std::string_view name);

  /// Runs the scenario, and shrinks the first violation. Throws RunFailure if the provider spins or throws
  /// it.
  std::optional<Counterexample> check(Scenario scenario);

 private:
  class Engine;

  std::unique_ptr<Engine> engine_;
  std::vector<Invariant> invariants_;
};

}  // namespace sandglass
