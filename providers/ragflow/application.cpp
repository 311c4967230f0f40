#include "providers/ragflow/application.hpp"

#include <array>

#include "model/catalog/error_contract.hpp"
#include "model/catalog/lease_codec.hpp"

namespace sandglass::ragflow {
namespace {

constexpr auto error_types =
    std::to_array<std::string_view>({"RuntimeError", "TimeoutError", config_error_type});

// clang-format off
constexpr auto tenki_clauses = std::to_array<ErrorContract::Clause>({
    {Method::Initialize, Status::Unauthorized, config_error_type, "Tenki authentication failed: check the API key."},
    {Method::Acquire, Status::Unauthorized, config_error_type, "Tenki authentication failed: check the API key."},
    {Method::Acquire, Status::QuotaExceeded, "RuntimeError", "Tenki quota exceeded: "},
    {Method::Acquire, Status::RateLimited, "RuntimeError", "Tenki rate limited, please retry: "},
    {Method::Execute, Status::Gone, "RuntimeError", "Tenki sandbox is no longer available: "},
    {Method::Execute, Status::TimedOut, "TimeoutError", "Execution timed out after "},
});
constexpr ErrorContract tenki_errors{error_types, tenki_clauses};

constexpr auto ucloud_clauses = std::to_array<ErrorContract::Clause>({
    {Method::Acquire, Status::Unauthorized, config_error_type,
     "UCloud Agent Sandbox authentication failed: check the API key."},
    {Method::Acquire, Status::RateLimited, "RuntimeError", "UCloud Agent Sandbox rate limited, please retry: "},
    {Method::Acquire, Status::TimedOut, "TimeoutError", "Timed out while creating a UCloud Agent Sandbox."},
    {Method::Execute, Status::TimedOut, "TimeoutError", "Execution timed out after "},
});
constexpr ErrorContract ucloud_errors{error_types, ucloud_clauses};

constexpr auto provider_rows = std::to_array<ProviderInfo>({
    {.name = "ragflow-tenki", .summary = "RAGFlow's code execution on Tenki",
     .class_path = "agent.sandbox.providers.tenki:TenkiProvider",
     .default_backend = Backend::Cloud, .backends = {Backend::Cloud}, .traits = {Trait::ReportsErrors, Trait::RunsSetUp},
     .lifetime_key = "max_lifetime", .default_lifetime = 3600, .native = &native_tenki, .errors = &tenki_errors},
    {.name = "ragflow-ucloud", .summary = "RAGFlow's code execution on UCloud Agent Sandbox",
     .class_path = "agent.sandbox.providers.ucloud_agent_sandbox:UCloudAgentSandboxProvider",
     .default_backend = Backend::Cloud, .backends = {Backend::Cloud}, .traits = {Trait::ReportsErrors, Trait::RunsSetUp},
     .lifetime_key = "sandbox_timeout", .default_lifetime = 300, .native = &native_ucloud, .errors = &ucloud_errors},
});
// clang-format on

// In the order of `CallerPolicy`.
constexpr auto caller_policy_table = std::to_array<CallerPolicyInfo>({
    {"fresh", "a new sandbox for each task, as RAGFlow's own client does"},
    {"reuse", "one sandbox for each thread, replaced only after a task has failed"},
    {"retry", "reuse; on 'no longer available', destroy, create and retry once"},
    {"refresh", "reuse; replace the sandbox shortly before its lifetime ends"},
    {"canary", "fresh; create one sandbox at start, and halt on a config error"},
    {"no-config-retry", "fresh; retry twice, but never after a config error"},
});

/// The providers keep no idle sandboxes, and have no cap.
Settings promises(const Config& /*config*/, const ProviderInfo& /*provider*/) {
  return {};
}

constexpr GuestLayout guest{
    "sandglass_ragflow", ".", ".venv",
    "(cd {} && uv sync)    makes RAGFlow's own environment, which sandglass then finds"};

}  // namespace

extern constexpr Application application{
    "RAGFlow", provider_rows, caller_policy_table, promises, no_leases, callers, config_format, draws, guest};

}  // namespace sandglass::ragflow
