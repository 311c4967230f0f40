#include "providers/ragflow/cloud_provider.hpp"
#include "sim/services/cloud/sdk_errors.hpp"

namespace sandglass::ragflow {
namespace {

constexpr Duration sdk_create_timeout = 180s;
constexpr Duration sdk_wait_past_timeout = 5s;
constexpr std::string_view bad_key = "Tenki authentication failed: check the API key.";

class TenkiProvider final : public CloudProvider {
 public:
  TenkiProvider(const Services& services, const Scenario& scenario)
      : CloudProvider(services, scenario, "base_url") {}

  std::optional<Failure> initialize() override {
    const Frame frame{runtime_, "initialize"};
    if (credentials_.api_key.empty()) return config_error("Tenki API key is required");
    const Frame checking{runtime_, "_assert_connectivity"};
    const Status status = machines_.identify(credentials_, timeout_);
    if (status == Status::Ok) return std::nullopt;
    if (status == Status::Unauthorized) return config_error(std::string{bad_key});
    return config_error("Failed to reach Tenki API: " + tenki_error(status).message);
  }

  Outcome<std::string> create() override {
    const Frame frame{runtime_, "create_instance"};
    const auto machine = machines_.create(credentials_, {.lifetime = lifetime_}, sdk_create_timeout);
    if (!machine.ok()) return create_error(machine.status);
    const Status made = sandboxes_.request(Request::Setup, machine.value, std::min(timeout_, mkdir_timeout));
    if (made == Status::Ok) return enlist(machine.value);
    std::optional<Failure> timed_out;
    if (made == Status::TimedOut) {
      timed_out = sandboxes_.was_cut_short()
                      ? Failure{"RuntimeError", "Failed to create sandbox workspace: unknown error"}
                      : wait_in_vain();
    }
    end_quietly(machine.value);
    if (timed_out) return *timed_out;
    if (made != Status::CommandFailed) return tenki_error(made);
    return Failure{"RuntimeError", "Failed to create sandbox workspace: mkdir: cannot create directory"};
  }

  // Writing the script and listing the artifacts lie outside upstream's mapping of errors.
  Outcome<std::string> execute(const std::string& instance_id, int64_t timeout_seconds) override {
    const Frame frame{runtime_, "execute_code"};
    const Address machine = instances_.at(instance_id);
    if (auto failure = file_call("_prepare_script", Request::Write, machine)) return *failure;
    const auto timeout = run_timeout(timeout_seconds);
    if (timeout.failure) return *timeout.failure;
    const Status ran = sandboxes_.request(Request::Command, machine, timeout.value);
    const bool has_exited = ran == Status::TimedOut && sandboxes_.was_cut_short();
    if (ran == Status::TimedOut && !has_exited)
      return runtime_error("Tenki execution failed", wait_in_vain());
    if (ran != Status::Ok && !has_exited) {
      return runtime_error(
          ran == Status::Gone ? "Tenki sandbox is no longer available" : "Tenki execution failed",
          tenki_error(ran));
    }
    const Frame collecting{runtime_, "_collect_artifacts"};
    if (auto failure = file_call("_collect_artifacts_recursive", Request::List, machine)) return *failure;
    return std::string{has_exited ? "" : command_output};
  }

 private:
  Failure wait_in_vain() {
    runtime_.sleep(sdk_wait_past_timeout, true);
    return {"TimeoutError", "timed out waiting for command"};
  }

  static Failure create_error(Status status) {
    switch (status) {
      case Status::QuotaExceeded: return runtime_error("Tenki quota exceeded", tenki_error(status));
      case Status::RateLimited: return runtime_error("Tenki rate limited, please retry", tenki_error(status));
      case Status::Unauthorized: return config_error(std::string{bad_key});
      default: return runtime_error("Failed to create Tenki sandbox", tenki_error(status));
    }
  }

  std::optional<Failure> file_call(std::string_view function, Request request, Address machine) {
    const Frame frame{runtime_, function};
    const Status status = sandboxes_.request(request, machine, timeout_);
    return status == Status::Ok ? std::nullopt : std::optional{tenki_error(status)};
  }

  void end_quietly(Address machine) override {
    const Frame frame{runtime_, "_safe_terminate"};
    if (machines_.terminate(machine, timeout_) != Status::Ok) {
      runtime_.log("WARNING", "Failed to terminate Tenki sandbox, relying on max_lifetime");
    }
  }
};

}  // namespace

constexpr NativeProvider native_tenki{make_provider<TenkiProvider>};

}  // namespace sandglass::ragflow
