#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/basics/hook.hpp"
#include "model/catalog/backend.hpp"
#include "model/scenario/config.hpp"

// What an application tells the rest of sandglass. providers/applications.cpp lists them.
namespace sandglass {

struct Application;
struct Callers;         // sim/run/callers.hpp
struct ConfigFormat;    // scenarios/format/config_format.hpp
struct Draws;           // scenarios/generate/draws.hpp
struct ErrorContract;   // model/catalog/error_contract.hpp
struct LeaseCodec;      // model/catalog/lease_codec.hpp
struct LogDialect;      // logs/dialect.hpp
struct NativeProvider;  // model/catalog/native_provider.hpp

/// What a provider does or promises.
enum class Trait : uint8_t {
  SharesLeases,    ///< its gateways can coordinate through a store
  HardCapacity,    ///< `replicas` is a limit, not a target
  OneSandboxEach,  ///< it reaps a conversation's second sandbox
  ChecksSetUp,     ///< it does not hand out a sandbox whose set-up failed
  Adapter,         ///< it stands for the user's own code, which `--adapter` names
  Handles,         ///< callers `get` a handle on their sandbox, and release it
  Capacity,        ///< it keeps to `replicas`
  Downloads,
  Locks,
  ReportsErrors,  ///< it has an error contract, or checks its set-up
  Pooled,         ///< its sandboxes are made for nobody, and lent to one caller at a time
  SingleGateway,  ///< two of it cannot share a backend
  RunsSetUp,      ///< it may prepare a sandbox by running commands in it
  Serves,         ///< its callers can count on an answer, whatever their policy
};

struct ProviderInfo {
  std::string_view name;
  std::string_view summary;
  std::string_view class_path;  ///< `module:Class`
  Backend default_backend;
  EnumSet<Backend> backends;
  EnumSet<Trait> traits = {};
  std::string_view services = {};      ///< the optional services that it uses, with spaces between them
  std::string_view lifetime_key = {};  ///< the setting after which the platform ends a sandbox
  int default_lifetime = 0;
  const NativeProvider* native = nullptr;
  const ErrorContract* errors = nullptr;
  const LogDialect* logs = nullptr;
  const Application* application = nullptr;  ///< filled in by `providers()`

  bool has(Trait trait) const { return traits.contains(trait); }
};

/// What a fault or an invariant needs in order to apply.
struct Needs {
  EnumSet<BackendTrait> backend = {};
  EnumSet<Trait> provider = {};
  std::string_view service = {};             ///< an optional service that the provider must use
  bool is_any_backend_for_adapters = false;  ///< an adapter can supply what its backend lacks

  bool met_by(const ProviderInfo& candidate, Backend on) const;
};

/// One way in which an application can drive its provider.
struct CallerPolicyInfo {
  std::string_view name;
  std::string_view summary;
};

/// How to find and run an application's Python. Lists of paths have spaces between them.
struct GuestLayout {
  std::string_view module;        ///< ours, in the application's `python/` folder; it defines `APPLICATION`
  std::string_view import_roots;  ///< where in a checkout its packages may be
  std::string_view environments;  ///< where in a checkout its virtual environment may be
  std::string_view setup_advice;  ///< a line on how to make that environment; `{}` is the checkout
  /// Patterns for what else manages sandboxes, beside the providers' own packages. A change there must run.
  std::string_view sandbox_code = {};
};

struct Application {
  std::string_view title;
  std::span<const ProviderInfo> providers;
  std::span<const CallerPolicyInfo> caller_policies;  ///< the default first; empty if there is only one way
  Hook<Settings(const Config&, const ProviderInfo&)> promises;
  const LeaseCodec& leases;
  const Callers& callers;
  const ConfigFormat& config;
  const Draws& draws;
  const GuestLayout& guest;
};

std::span<const Application* const> applications();

/// Those of every application. The first is the default.
std::span<const ProviderInfo> providers();
std::span<const CallerPolicyInfo> caller_policies();
const ProviderInfo& adapter_provider();

/// The titles of the applications that have caller policies, for messages.
std::string applications_with_caller_policies();

}  // namespace sandglass
