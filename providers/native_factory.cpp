#include "providers/native_factory.hpp"

#include <fmt/core.h>

#include "model/catalog/native_provider.hpp"

namespace sandglass {
namespace {

template <class Interface>
std::unique_ptr<Interface> make_native(const Services& services, const Scenario& scenario,
                                       std::string_view gateway) {
  const NativeProvider* native = scenario.provider->native;
  if (native == nullptr) throw RunFailure(fmt::format("{} has no native provider", scenario.provider->name));
  return std::get<NativeProvider::Make<Interface>>(native->make)(services, scenario, gateway);
}

}  // namespace

std::unique_ptr<SandboxProvider> NativeFactory::make_sandbox_provider(const Services& services,
                                                                      const Scenario& scenario,
                                                                      std::string_view gateway) {
  return make_native<SandboxProvider>(services, scenario, gateway);
}

std::unique_ptr<CodeProvider> NativeFactory::make_code_provider(const Services& services,
                                                                const Scenario& scenario,
                                                                std::string_view gateway) {
  return make_native<CodeProvider>(services, scenario, gateway);
}

}  // namespace sandglass
