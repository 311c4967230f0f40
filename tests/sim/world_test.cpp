#include "sim/run/world.hpp"

#include <map>

#include "model/basics/errors.hpp"
#include "sim/services/host/file_locks.hpp"
#include "sim/services/redis/lua_engine.hpp"
#include "sim/services/redis/redis.hpp"
#include "support/properties.hpp"
#include "support/runs.hpp"

namespace sandglass::test {
namespace {

/// The fakes of one backend, with the test's own code as gateway A's provider.
struct Bench {
  explicit Bench(const std::string& deployment = R"("backend": "docker")")
      : played(scenario(
            deployment +
            R"(, "steps": [{"at": 0, "do": "start", "on": "A"}, {"at": 0, "do": "start", "on": "B"}])")) {}

  void run(const std::function<void()>& body) {
    kernel.run([&] {
      kernel.context().gateway = GatewayId{0};
      body();
    });
  }

  void as_gateway_b(ProcessId process, std::function<void()> body) {
    kernel.context_of(kernel.spawn(process, std::move(body))).gateway = GatewayId{1};
  }

  Status probe(Address address) { return world.services.sandboxes.request(Request::Probe, address, 5s); }

  Scenario played;
  Kernel kernel;
  Trace trace;
  FakeCache cache;
  RunContext context{kernel, played, trace, {}};
  World world{context, cache};
};

constexpr Address port{8080};

}  // namespace

BOOST_AUTO_TEST_SUITE(fakes)

RC_BOOST_PROP(docker_keeps_names_and_ports_unique, ()) {
  const auto commands = *rc::gen::container<std::vector<int>>(rc::gen::resize(100, rc::gen::inRange(0, 18)));
  Bench bench;
  std::vector<Status> answers;
  bench.run([&] {
    for (const int command : commands) {
      const std::string name = "box-" + std::to_string(command % 3);
      answers.push_back(
          command < 9 ? bench.world.services.docker.run(name, Address{8080 + command / 3}, forever).status
                      : bench.world.services.docker.stop(name, 2min));
      bench.kernel.sleep(1s);
    }
  });
  std::map<int, int> ports_by_name;
  for (size_t index = 0; index < commands.size(); ++index) {
    const int name = commands[index] % 3;
    const int wanted_port = commands[index] / 3;
    Status expected = Status::Ok;
    if (commands[index] >= 9) {
      if (ports_by_name.erase(name) == 0) expected = Status::NotFound;
    } else if (ports_by_name.contains(name)) {
      expected = Status::NameTaken;
    } else if (std::ranges::any_of(ports_by_name, [&](auto& held) { return held.second == wanted_port; })) {
      expected = Status::PortTaken;
    } else {
      ports_by_name[name] = wanted_port;
    }
    RC_ASSERT(name_of(answers[index]) == name_of(expected));
  }
}

BOOST_AUTO_TEST_CASE(a_stop_goes_through_its_phases_even_if_its_sender_has_died) {
  Bench bench;
  bench.run([&] {
    bench.world.services.docker.run("box", port, forever);
    BOOST_TEST((bench.probe(port) == Status::Refused));
    bench.kernel.sleep(3s);
    const ProcessId sender = bench.kernel.new_process();
    bench.as_gateway_b(sender, [&] { bench.world.services.docker.stop("box", 2min); });
    bench.kernel.sleep(1ms);
    bench.kernel.kill(sender);
    bench.kernel.sleep(2s);
    BOOST_TEST((bench.probe(port) == Status::Ok));
    bench.kernel.sleep(2s);
    BOOST_TEST((bench.probe(port) == Status::Refused));
    BOOST_TEST(!bench.world.services.docker.port_is_free(port));
    bench.kernel.sleep(1020ms);
    BOOST_TEST(bench.world.services.docker.port_is_free(port));
    BOOST_TEST((bench.world.services.docker.run("box", port, forever).status == Status::NameTaken));
    bench.kernel.sleep(1s);
    BOOST_TEST((bench.world.services.docker.run("box", port, forever).status == Status::Ok));
  });
}

BOOST_AUTO_TEST_CASE(a_lost_reply_hides_an_effect_and_an_outage_prevents_one) {
  Bench bench;
  const Step lost{.action = Action::LostReply};
  const Step outage{.action = Action::RedisOutage, .lasts = 10s};
  const auto set = [&](std::string_view key) {
    return bench.world.fakes.get<Redis>().command(std::vector<std::string_view>{"SET", key, "1"}, 5s).status;
  };
  bench.run([&] {
    bench.context.armed.arm(lost, StepId{0}, {});
    BOOST_TEST((set("first") == Status::TimedOut));
    BOOST_TEST((bench.kernel.now() == Time{5s}));
    bench.context.armed.arm(outage, StepId{0}, {});
    BOOST_TEST((set("second") == Status::Refused));
    BOOST_TEST(bench.world.fakes.get<Redis>().server().keys.keys() == std::vector<std::string>{"first"});
  });
}

RC_BOOST_PROP(a_redis_key_lives_exactly_as_long_as_it_was_given, ()) {
  const int lifetime = any_between(1, 50);
  const int age = any_between(0, 100);
  LuaEngine lua;
  RedisServer server{lua, {}};
  const std::string milliseconds = std::to_string(lifetime);
  server.execute(std::vector<std::string_view>{"SET", "key", "value", "PX", milliseconds});
  server.keys.set_clock(Time{age * 1ms});
  const int64_t left = server.execute(std::vector<std::string_view>{"PTTL", "key"}).integer;
  RC_ASSERT(left == (age <= lifetime ? lifetime - age : -2));
}

BOOST_AUTO_TEST_CASE(what_redis_does_not_model_is_an_error_that_a_script_cannot_swallow) {
  LuaEngine lua;
  RedisServer server{lua, {}};
  for (const char* script :
       {"pcall(redis.call, 'XADD', 's') return 1", "return cmsgpack.pack(1)", "while true do end"}) {
    BOOST_CHECK_THROW(server.execute(std::vector<std::string_view>{"EVAL", script, "0"}), RunFailure);
  }
  BOOST_CHECK_THROW(server.execute(std::vector<std::string_view>{"XADD", "stream", "1"}), RunFailure);
}

BOOST_AUTO_TEST_CASE(a_file_lock_is_shared_where_the_home_volume_is) {
  for (const std::string shared : {"true", "false"}) {
    Bench bench{R"("backend": "provisioner", "config": {"deployment": {"shared_home": )" + shared + "}}"};
    Time locked_at{};
    bench.run([&] {
      bench.world.services.file_locks.lock("path", 1, true);
      bench.as_gateway_b(Kernel::world, [&] {
        bench.world.services.file_locks.lock("path", 1, true);
        locked_at = bench.kernel.now();
      });
      bench.kernel.sleep(7s);
      bench.world.fakes.get<FileLocks>().gateway_ended(GatewayId{0});
      bench.kernel.sleep(1s);
    });
    BOOST_TEST((locked_at == (shared == "true" ? Time{7s} : Time{})));
  }
}

BOOST_AUTO_TEST_CASE(a_pod_is_pending_then_running_and_keeps_its_name_while_it_terminates) {
  Bench bench{R"("backend": "provisioner")"};
  ProvisionerApi& provisioner = bench.world.services.provisioner;
  bench.run([&] {
    const SandboxRecord first = provisioner.create("id", 30s).value;
    BOOST_TEST(first.phase == "Pending");
    BOOST_TEST((provisioner.create("id", 30s).value.address == first.address));
    bench.kernel.sleep(3s);
    BOOST_TEST(provisioner.get("id", 10s).value.phase == "Running");
    provisioner.destroy("id", 15s);
    BOOST_TEST((provisioner.get("id", 10s).status == Status::NotFound));
    const SandboxRecord second = provisioner.create("id", 30s).value;
    bench.kernel.sleep(1min);
    BOOST_TEST((bench.probe(second.address) == Status::Refused));
    BOOST_TEST(provisioner.get("id", 10s).value.phase == "NotFound");
  });
}

BOOST_AUTO_TEST_CASE(a_container_that_fails_its_liveness_probes_is_started_again) {
  for (const Duration takes : {58s, 200s}) {
    Bench bench{R"("backend": "provisioner")"};
    const Step slow{.action = Action::SlowStart, .takes = takes};
    bench.run([&] {
      bench.context.armed.arm(slow, StepId{0}, {});
      const Address address = bench.world.services.provisioner.create("id", 30s).value.address;
      bench.kernel.sleep(150s);
      BOOST_TEST((bench.probe(address) == Status::Ok));
    });
    const auto is_start = [](const Event& event) { return event.as<event::Created>() != nullptr; };
    BOOST_TEST(std::ranges::count_if(bench.trace.events, is_start) == (takes > 60s ? 2 : 1));
  }
}

RC_BOOST_PROP(a_cloud_machine_ends_at_its_latest_lifetime, ()) {
  const Duration extended_to = any_between(1, 200) * 1s;
  Bench bench{R"("provider": "ragflow-ucloud")"};
  std::vector<Status> seen;
  bench.run([&] {
    MachineApi& cloud = bench.world.services.machines;
    seen.push_back(cloud.create({"invalid", ""}, {}, 30s).status);
    seen.push_back(cloud.create({"valid", "wrong"}, {}, 30s).status);
    const Address machine = cloud.create({"valid", ""}, {.lifetime = 100s}, 30s).value;
    cloud.set_lifetime(machine, extended_to, 30s);
    bench.kernel.sleep(extended_to - 500ms);
    seen.push_back(bench.probe(machine));
    bench.kernel.sleep(1s);
    seen.push_back(bench.probe(machine));
  });
  RC_ASSERT((seen == std::vector{Status::Unauthorized, Status::Unauthorized, Status::Ok, Status::Gone}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandglass::test
