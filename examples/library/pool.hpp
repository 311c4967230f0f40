#pragma once

#include <sandglass/sandglass.hpp>

// A provider that starts a container for a turn, and stops it at the turn's end.
namespace example {

using namespace sandglass;  // NOLINT(google-build-using-namespace)

class Handle final : public SandboxHandle {
 public:
  Handle(SandboxApi& sandboxes, Address port) : sandboxes_(sandboxes), port_(port) {}

  Outcome<std::string> execute() override {
    const Status status = sandboxes_.request(Request::Command, port_, 10min);
    return std::string{status == Status::Ok ? command_output : name_of(status)};
  }
  std::optional<Failure> upload() override { return Failure{"Unsupported", "no uploads"}; }
  Outcome<Content> download(std::string_view /*path*/) override {
    return Failure{"Unsupported", "no downloads"};
  }

 private:
  SandboxApi& sandboxes_;
  Address port_;
};

class Pool final : public SandboxProvider {
 public:
  /// The race is a release that does not wait for its stop: the next turn finds the container still there.
  Pool(const Services& services, bool waits_for_stop) : world_(services), waits_for_stop_(waits_for_stop) {}

  void start() override {}
  void shutdown() override {}
  bool uses_thread_data_mounts() override { return true; }

  Outcome<std::string> acquire(const Tenant& tenant, AcquireMode /*mode*/) override {
    const Frame frame{world_.runtime, "acquire"};
    const Address port = port_of(tenant.thread_id);
    bool is_made = false;
    for (int poll = 0; poll < 100; ++poll) {
      // A stopped container keeps its name for a moment, so one try is not enough.
      if (!is_made) is_made = world_.docker.run(tenant.thread_id, port, 1min).ok();
      if (world_.sandboxes.request(Request::Probe, port, 5s) == Status::Ok) return tenant.thread_id;
      world_.runtime.sleep(1s, false);
    }
    return Failure{"Timeout", "the container did not start"};
  }

  std::shared_ptr<SandboxHandle> get(const std::string& sandbox_id) override {
    return std::make_shared<Handle>(world_.sandboxes, port_of(sandbox_id));
  }

  std::optional<Failure> release(const std::string& sandbox_id) override {
    const Frame frame{world_.runtime, "release"};
    world_.docker.stop(sandbox_id, waits_for_stop_ ? 5min : 1s);
    return std::nullopt;
  }

 private:
  static Address port_of(const std::string& name) {
    return Address{static_cast<int32_t>(10000 + hash_text(name) % 50000)};
  }

  const Services& world_;
  bool waits_for_stop_;
};

}  // namespace example
