#include "model/catalog.hpp"

namespace sandglass {
namespace {

using enum Backend;

constexpr auto backend_table = std::to_array<BackendInfo>({
    {Docker, "docker", "Docker", "container"},
    {Provisioner, "provisioner", "Kubernetes", "Pod"},
    {Cloud, "cloud", "cloud", "VM"},
    {Microvm, "microvm", "BoxLite", "box"},
    {Host, "host", "host", "directory"},
});

// clang-format off
constexpr auto provider_table = std::to_array<ProviderInfo>({
    {"aio", "deer-flow's containers, shared between gateways through leases", Application::DeerFlow,
     "deerflow.community.aio_sandbox:AioSandboxProvider", true, Docker, {Docker, Provisioner}, {}, 0,
     {Trait::SharesLeases}},
    {"tenki", "deer-flow's Tenki cloud VMs, with a warm pool", Application::DeerFlow,
     "deerflow.community.tenki:TenkiSandboxProvider", false, Cloud, {Cloud}, "max_duration", 4 * 3600},
    {"boxlite", "deer-flow's BoxLite micro-VMs, with a warm pool", Application::DeerFlow,
     "deerflow.community.boxlite:BoxliteProvider", false, Microvm, {Microvm}},
    {"e2b", "deer-flow's E2B cloud VMs, with leases and a capacity ledger in Redis", Application::DeerFlow,
     "deerflow.community.e2b_sandbox:E2BSandboxProvider", false, Cloud, {Cloud}, "idle_timeout", 1800,
     {Trait::SharesLeases, Trait::HardCapacity, Trait::OneSandboxEach, Trait::ChecksSetUp}},
    {"local", "deer-flow's directories on the gateway's own host", Application::DeerFlow,
     "deerflow.sandbox.local:LocalSandboxProvider", false, Host, {Host}},
    {"custom", "your own, through --adapter", Application::DeerFlow,
     "adapter:Adapter", false, Docker, {Docker, Provisioner, Cloud}, {}, 0, {Trait::SharesLeases, Trait::OwnSettings}},
    {"ragflow-tenki", "RAGFlow's code execution on Tenki", Application::RagFlow,
     "agent.sandbox.providers.tenki:TenkiProvider", true, Cloud, {Cloud}, "max_lifetime", 3600},
    {"ragflow-ucloud", "RAGFlow's code execution on UCloud Agent Sandbox", Application::RagFlow,
     "agent.sandbox.providers.ucloud_agent_sandbox:UCloudAgentSandboxProvider", true, Cloud, {Cloud},
     "sandbox_timeout", 300},
});
// clang-format on

constexpr auto caller_policy_table = std::to_array<CallerPolicyInfo>({
    {CallerPolicy::Fresh, "fresh", "a new sandbox for each task, as RAGFlow's own client does"},
    {CallerPolicy::Reuse, "reuse", "one sandbox for each thread, replaced only after a task has failed"},
    {CallerPolicy::Retry, "retry", "reuse; on 'no longer available', destroy, create and retry once"},
    {CallerPolicy::Refresh, "refresh", "reuse; replace the sandbox shortly before its lifetime ends"},
    {CallerPolicy::Canary, "canary", "fresh; create one sandbox at start, and halt on a config error"},
    {CallerPolicy::NoConfigRetry, "no-config-retry", "fresh; retry twice, but never after a config error"},
});

}  // namespace

std::span<const BackendInfo> backends() {
  return backend_table;
}

const BackendInfo& info(Backend backend) {
  return backend_table.at(static_cast<size_t>(backend));
}

std::span<const ProviderInfo> providers() {
  return provider_table;
}

std::span<const CallerPolicyInfo> caller_policies() {
  return caller_policy_table;
}

const CallerPolicyInfo& info(CallerPolicy policy) {
  return caller_policy_table.at(static_cast<size_t>(policy));
}

}  // namespace sandglass
