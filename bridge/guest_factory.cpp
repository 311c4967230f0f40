#include "bridge/guest_factory.hpp"
#include "model/basics/errors.hpp"

namespace sandglass::bridge {
namespace {

void no_arguments(Writer& out) {
  out.tuple(0);
}

void write_config(Writer& out, const Config& config) {
  out.tuple(config.size());
  for (const auto& [key, value] : config) {
    out.tuple(2).text(key);
    if (const auto* flag = std::get_if<bool>(&value)) out.boolean(*flag);
    if (const auto* number = std::get_if<double>(&value)) out.real(*number);
    if (const auto* text = std::get_if<std::string>(&value)) out.text(*text);
  }
}

/// One gateway life in the guest. A method's result is a pair: what it raised, or None; and its value.
class Life {
 public:
  Life(Guest& guest, const Services& services, const Scenario& scenario, std::string_view gateway)
      : guest_(guest), number_(guest.new_life(services, scenario)) {
    const auto booted = call("boot", [&](Writer& out) {
      write_config(out.tuple(4).text(gateway), scenario.config);
      out.text(scenario.own_settings).boolean(scenario.runs_base);
    });
    has_agent_runtime = Reader{*booted.value}.boolean();
  }

  Outcome<std::optional<Reader>> call(std::string_view method,
                                      const Guest::WriteArguments& arguments = no_arguments) const {
    Reader result = guest_.invoke(number_, method, arguments);
    if (result.none()) return std::optional{result};
    result.tuple();
    return Failure{std::string{result.text()}, std::string{result.text()}, result.boolean()};
  }

  Outcome<std::string> call_for_text(std::string_view method, const Guest::WriteArguments& arguments) const {
    auto result = call(method, arguments);
    if (result.failure) return *result.failure;
    return std::string{result.value->text()};
  }

  bool has_agent_runtime = false;

 private:
  Guest& guest_;
  int32_t number_;
};

class GuestHandle final : public SandboxHandle {
 public:
  GuestHandle(const Life& life, int32_t number) : life_(life), number_(number) {}

  Outcome<std::string> execute() override {
    return life_.call_for_text("execute", [this](Writer& out) { out.tuple(1).integer(number_); });
  }

  std::optional<Failure> upload() override {
    return life_.call("upload", [this](Writer& out) { out.tuple(1).integer(number_); }).failure;
  }

  Outcome<Content> download(std::string_view path) override {
    auto runs = life_.call("download", [&](Writer& out) { out.tuple(2).integer(number_).text(path); });
    if (runs.failure) return *runs.failure;
    Content content;
    for (size_t left = runs.value->tuple(); left > 0; --left) {
      runs.value->tuple();
      content.append({static_cast<uint8_t>(runs.value->integer()), runs.value->integer()});
    }
    return content;
  }

 private:
  const Life& life_;
  int32_t number_;
};

class GuestAgentRuntime final : public AgentRuntime {
 public:
  explicit GuestAgentRuntime(const Life& life) : life_(life) {}

  std::optional<Failure> begin_run(const AgentRun& run) override {
    return life_
        .call("begin_run",
              [&](Writer& out) {
                out.tuple(5)
                    .text(run.tenant.thread_id)
                    .text(run.tenant.user_id)
                    .integer(run.parent.value())
                    .boolean(run.async);
                out.duration(run.cancel_at.time_since_epoch());
              })
        .failure;
  }

  Outcome<std::string> call_tool(const AgentRun& /*run*/) override {
    return life_.call_for_text("call_tool", no_arguments);
  }
  std::optional<Failure> use_file_tools(const AgentRun& /*run*/) override {
    return life_.call("use_file_tools").failure;
  }
  std::optional<Failure> end_run(const AgentRun& /*run*/) override { return life_.call("end_run").failure; }
  void roll_back(const AgentRun& /*run*/) override { life_.call("roll_back"); }
  void close_run(const AgentRun& /*run*/) override { life_.call("close_run"); }

  std::optional<Failure> upload(const AgentRun& run) override {
    return life_
        .call("upload_file",
              [&](Writer& out) { out.tuple(2).text(run.tenant.thread_id).text(run.tenant.user_id); })
        .failure;
  }

  std::optional<Failure> build_provider() override { return life_.call("build_provider").failure; }

  void handle_signal(std::string_view name) override {
    life_.call("handle_signal", [&](Writer& out) { out.tuple(1).text(name); });
  }

  void run_exit_handlers() override { life_.call("run_exit_handlers"); }

 private:
  const Life& life_;
};

class GuestSandboxProvider final : public SandboxProvider {
 public:
  explicit GuestSandboxProvider(const Life& life) : life_(life) {}

  void start() override {
    if (auto failure = life_.call("start").failure) throw StartFailure{failure->message};
  }
  bool uses_thread_data_mounts() override { return life_.call("uses_mounts").value->boolean(); }
  void shutdown() override { life_.call("shutdown"); }
  AgentRuntime* agent_runtime() override { return life_.has_agent_runtime ? &agent_ : nullptr; }

  Outcome<std::string> acquire(const Tenant& tenant, AcquireMode mode) override {
    return life_.call_for_text("acquire", [&](Writer& out) {
      out.tuple(4)
          .text(tenant.thread_id)
          .text(tenant.user_id)
          .boolean(mode.async)
          .duration(mode.cancel_after);
    });
  }

  std::optional<Failure> operate(const Step& step, const Tenant& tenant) override {
    const auto arguments = [&](Writer& out) {
      out.tuple(4).text(step.name).text(tenant.thread_id).text(tenant.user_id);
      out.integer(static_cast<int32_t>(step.seed.value_or(0)));
    };
    return life_.call("operate", arguments).failure;
  }

  std::shared_ptr<SandboxHandle> get(const std::string& sandbox_id) override {
    auto found = life_.call("get", [&](Writer& out) { out.tuple(1).text(sandbox_id); });
    if (found.failure || found.value->none()) return nullptr;
    return std::make_shared<GuestHandle>(life_, found.value->integer());
  }

  std::optional<Failure> release(const std::string& sandbox_id) override {
    return life_.call("release", [&](Writer& out) { out.tuple(1).text(sandbox_id); }).failure;
  }

 private:
  Life life_;
  GuestAgentRuntime agent_{life_};
};

class GuestCodeProvider final : public CodeProvider {
 public:
  explicit GuestCodeProvider(const Life& life) : life_(life) {}

  std::optional<Failure> initialize() override { return life_.call("initialize").failure; }
  Outcome<std::string> create() override { return life_.call_for_text("create", no_arguments); }

  Outcome<std::string> execute(const std::string& instance_id, int64_t timeout_seconds) override {
    return life_.call_for_text("run_code", [&](Writer& out) {
      out.tuple(2).text(instance_id).integer(static_cast<int32_t>(timeout_seconds));
    });
  }

  std::optional<Failure> destroy(const std::string& instance_id) override {
    return life_.call("release", [&](Writer& out) { out.tuple(1).text(instance_id); }).failure;
  }

 private:
  Life life_;
};

}  // namespace

std::unique_ptr<SandboxProvider> GuestFactory::make_sandbox_provider(const Services& services,
                                                                     const Scenario& scenario,
                                                                     std::string_view gateway) {
  return std::make_unique<GuestSandboxProvider>(Life{guest_, services, scenario, gateway});
}

std::unique_ptr<CodeProvider> GuestFactory::make_code_provider(const Services& services,
                                                               const Scenario& scenario,
                                                               std::string_view gateway) {
  return std::make_unique<GuestCodeProvider>(Life{guest_, services, scenario, gateway});
}

std::vector<std::string> GuestFactory::problems() {
  Reader answer = guest_.ask("problems");
  std::vector<std::string> found(answer.tuple());
  for (std::string& problem : found) problem = answer.text();
  return found;
}

LoadedCode GuestFactory::loaded() {
  LoadedCode code;
  Reader answer = guest_.ask("loaded");
  answer.tuple();
  for (size_t left = answer.tuple(); left > 0; --left) {
    answer.tuple();
    LoadedCode::File& file = code.files[std::string{answer.text()}];
    file = {std::string{answer.text()}, answer.boolean()};
  }
  for (size_t left = answer.tuple(); left > 0; --left) code.reached_at_import.insert(answer.integer());
  return code;
}

LineCoverage GuestFactory::coverage() {
  LineCoverage coverage;
  Reader lines = guest_.ask("coverage");
  for (size_t left = lines.tuple(); left > 0; --left) {
    lines.tuple();
    auto& file = coverage[std::string{lines.text()}];
    auto& function = file[std::string{lines.text()}];
    bool& has_run = function[lines.integer()];
    has_run = lines.boolean();
  }
  return coverage;
}

}  // namespace sandglass::bridge
