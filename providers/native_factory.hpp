#pragma once

#include "model/provider.hpp"

namespace sandglass {

/// Makes the providers that are modelled in C++.
class NativeFactory final : public ProviderFactory {
 public:
  std::unique_ptr<SandboxProvider> make_sandbox_provider(const Services& services, const Scenario& scenario,
                                                         std::string_view gateway) override;
  std::unique_ptr<CodeProvider> make_code_provider(const Services& services, const Scenario& scenario,
                                                   std::string_view gateway) override;
};

}  // namespace sandglass
