#include "providers/ragflow/cloud_provider.hpp"
#include "sim/services/cloud/sdk_errors.hpp"

namespace sandglass::ragflow {
namespace {

constexpr Duration life_beyond_run = 30s;

class UcloudProvider final : public CloudProvider {
 public:
  UcloudProvider(const Services& services, const Scenario& scenario)
      : CloudProvider(services, scenario, "api_url") {}

  // It never contacts the service, so a bad key shows only at the first create.
  std::optional<Failure> initialize() override {
    if (credentials_.api_key.empty()) return config_error("UCloud Agent Sandbox API key is required");
    return std::nullopt;
  }

  Outcome<std::string> create() override {
    const Frame frame{runtime_, "create_instance"};
    const auto machine = machines_.create(credentials_, {.lifetime = lifetime_}, timeout_);
    if (!machine.ok()) return create_error(e2b_error(E2bSurface::Control, machine.status));
    const Status made = sandboxes_.request(Request::Setup, machine.value, std::min(timeout_, mkdir_timeout));
    if (made == Status::Ok) return enlist(machine.value);
    end_quietly(machine.value);
    return e2b_error(E2bSurface::Command, made);
  }

  // Writing the script and listing the artifacts lie outside upstream's mapping of errors.
  Outcome<std::string> execute(const std::string& instance_id, int64_t timeout_seconds) override {
    const Frame frame{runtime_, "execute_code"};
    const Address machine = instances_.at(instance_id);
    if (const Status written = send("_prepare_script", Request::Write, machine); written != Status::Ok) {
      return e2b_error(E2bSurface::Transfer, written);
    }
    const auto timeout = run_timeout(timeout_seconds);
    if (timeout.failure) return *timeout.failure;
    if (const auto failure = extend_and_run(machine, timeout.value)) {
      if (failure->type == "TimeoutException") return timed_out(timeout.value);
      return runtime_error("UCloud Agent Sandbox execution failed", *failure);
    }
    const Frame collecting{runtime_, "_collect_artifacts"};
    const Status listed = send("_collect_artifacts_recursive", Request::List, machine);
    if (listed != Status::Ok) return e2b_error(E2bSurface::Command, listed);
    return std::string{command_output};
  }

 private:
  static Failure create_error(const Failure& cause) {
    if (cause.type == "AuthenticationException") {
      return config_error("UCloud Agent Sandbox authentication failed: check the API key.");
    }
    return runtime_error(cause.type == "RateLimitException"
                             ? "UCloud Agent Sandbox rate limited, please retry"
                             : "Failed to create UCloud Agent Sandbox",
                         cause);
  }

  std::optional<Failure> extend_and_run(Address machine, Duration timeout) {
    const Status extended =
        machines_.set_lifetime(machine, std::max(lifetime_, timeout + life_beyond_run), timeout_);
    if (extended != Status::Ok) return e2b_error(E2bSurface::Control, extended);
    const Status ran = sandboxes_.request(Request::Command, machine, timeout);
    return ran == Status::Ok ? std::nullopt : std::optional{e2b_error(E2bSurface::Command, ran)};
  }

  Status send(std::string_view function, Request request, Address machine) {
    const Frame frame{runtime_, function};
    return sandboxes_.request(request, machine, timeout_);
  }

  void end_quietly(Address machine) override {
    const Frame frame{runtime_, "_safe_kill"};
    const Status status = machines_.terminate(machine, timeout_);
    if (status != Status::Ok && status != Status::Gone)
      runtime_.log("WARNING", "Failed to kill UCloud Agent Sandbox");
  }
};

}  // namespace

constexpr NativeProvider native_ucloud{make_provider<UcloudProvider>};

}  // namespace sandglass::ragflow
