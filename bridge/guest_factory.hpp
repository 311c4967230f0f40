#pragma once

#include "bridge/guest.hpp"

namespace sandglass::bridge {

/// Makes providers that are a checkout's own Python.
class GuestFactory final : public ProviderFactory {
 public:
  explicit GuestFactory(Channel& channel) : guest_(channel) {}

  std::unique_ptr<SandboxProvider> make_sandbox_provider(const Services& services, const Scenario& scenario,
                                                         std::string_view gateway) override;
  std::unique_ptr<CodeProvider> make_code_provider(const Services& services, const Scenario& scenario,
                                                   std::string_view gateway) override;
  std::vector<DeadJob> dead_jobs() override { return guest_.dead_jobs(); }
  void finish_run() override { guest_.judge_rules(); }
  void end_run() override { guest_.end_run(); }
  bool may_vary() const override { return true; }
  std::vector<std::string> problems() override;
  LineCoverage coverage() override;
  LoadedCode loaded() override;
  void unload() override { guest_.ask("unload"); }

 private:
  Guest guest_;
};

}  // namespace sandglass::bridge
