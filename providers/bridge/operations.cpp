#include <fmt/core.h>

#include <array>
#include <unordered_map>

#include "model/hash.hpp"
#include "model/names.hpp"
#include "providers/bridge/guest.hpp"
#include "providers/sdk_errors.hpp"

// The calls that the guest's stand-ins make on the world. A status travels as its name.
namespace sandglass::bridge {
namespace {

struct Call {
  Guest& guest;
  const Services& world;
  Reader& in;
  const std::function<Writer&()>& answer;

  Address address() const { return Address{in.integer()}; }

  template <class IdType>
  IdType id() const {
    const int32_t value = in.integer();
    return value < 0 ? IdType{} : IdType{static_cast<size_t>(value)};
  }

  std::vector<std::string_view> texts() const {
    std::vector<std::string_view> items(in.tuple());
    for (auto& item : items) item = in.text();
    return items;
  }

  Credentials credentials() const { return {std::string{in.text()}, std::string{in.text()}}; }

  void reply(Status status) const { answer().text(name_of(status)); }
  Writer& reply_with(Status status) const { return answer().tuple(2).text(name_of(status)); }

  void reply(const Answer<SandboxRecord>& found) const { write(reply_with(found.status), found.value); }

  void reply(const Answer<SandboxRecords>& found) const {
    Writer& out = reply_with(found.status).tuple(found.value.size());
    for (const SandboxRecord& record : found.value) write(out, record);
  }

  static void write(Writer& out, const SandboxRecord& record) {
    out.tuple(6).text(record.name).text(record.id).integer(static_cast<int32_t>(record.address));
    out.duration(record.created.time_since_epoch()).text(record.phase).text(record.labels);
  }
};

template <class Enum, size_t Count>
Enum enum_named(std::string_view name) {
  for (size_t value = 0; value < Count; ++value) {
    if (name_of(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  }
  throw RunFailure(fmt::format("the guest sent the unknown name '{}'", name));
}

void write_redis_reply(Writer& out, const RedisReply& reply) {
  using Kind = RedisReply::Kind;
  if (reply.kind == Kind::Nil) {
    out.none();
  } else if (reply.kind == Kind::Bulk) {
    out.raw(reply.text);
  } else if (reply.kind == Kind::Integer && reply.integer == static_cast<int32_t>(reply.integer)) {
    out.integer(static_cast<int32_t>(reply.integer));
  } else if (reply.kind == Kind::Integer) {
    out.tuple(2).text(":").text(std::to_string(reply.integer));
  } else if (reply.kind == Kind::Array) {
    out.tuple(2).text("*").tuple(reply.items.size());
    for (const RedisReply& item : reply.items) write_redis_reply(out, item);
  } else {
    out.tuple(2).text(reply.kind == Kind::Error ? "-" : "+").text(reply.text);
  }
}

using Operation = void (*)(const Call&);
using Operations = std::unordered_map<std::string_view, Operation>;

// Arguments are read into named values first, since C++ does not order the arguments of a call.
void add_runtime_operations(Operations& table) {
  table["fail"] = [](const Call& call) { throw RunFailure(std::string{call.in.text()}); };
  table["sleep"] = [](const Call& call) {
    const Duration duration = call.in.duration();
    call.world.runtime.sleep(duration, call.in.boolean());
    call.answer().none();
  };
  table["park"] = [](const Call& call) {
    const Wait wait{call.in.duration(), call.in.boolean(), call.id<TaskId>(),
                    call.in.boolean() ? "a lock" : "another thread"};
    const bool woken = call.world.runtime.park(wait);
    call.answer().boolean(woken);
  };
  table["unpark"] = [](const Call& call) {
    for (size_t left = call.in.tuple(); left > 0; --left) call.world.runtime.unpark(call.id<TaskId>());
    call.answer().none();
  };
  table["spawn"] = [](const Call& call) {
    const int32_t ticket = call.in.integer();
    const TaskId task = call.guest.spawn(ticket, call.id<CallerId>());
    call.answer().integer(task.value());
  };
  table["preempt"] = [](const Call& call) {
    call.world.runtime.preempt();
    call.answer().none();
  };
  table["entered"] = [](const Call& call) {
    call.world.runtime.entered(call.in.text());
    call.answer().none();
  };
  table["unique"] = [](const Call& call) { call.answer().text(to_hex(call.world.runtime.unique_bits())); };
  table["log"] = [](const Call& call) {
    const std::string_view level = call.in.text();
    call.world.runtime.log(level, call.in.text());
    call.answer().none();
  };
  table["thread_died"] = [](const Call& call) {
    const std::string_view name = call.in.text();
    call.world.runtime.thread_died(name, call.in.text());
    call.answer().none();
  };
}

void add_store_operations(Operations& table) {
  table["redis"] = [](const Call& call) {
    const auto words = call.texts();
    if (words.empty()) throw RunFailure("the guest sent Redis an empty command");
    const auto reply = call.world.redis.command(words, call.in.duration());
    write_redis_reply(call.reply_with(reply.status), reply.value);
  };
  table["lock_file"] = [](const Call& call) {
    const std::string_view path = call.in.text();
    const auto file = static_cast<uint64_t>(call.in.integer());
    const bool locked = call.world.file_locks.lock(path, file, call.in.boolean());
    call.answer().boolean(locked);
  };
  table["unlock_file"] = [](const Call& call) {
    call.world.file_locks.unlock(static_cast<uint64_t>(call.in.integer()));
    call.answer().none();
  };
}

void add_container_operations(Operations& table) {
  table["port_is_free"] = [](const Call& call) {
    const bool free = call.world.docker.port_is_free(call.address());
    call.answer().boolean(free);
  };
  table["docker_run"] = [](const Call& call) {
    const std::string_view name = call.in.text();
    const Address port = call.address();
    call.reply(call.world.docker.run(name, port, call.in.duration()));
  };
  table["docker_stop"] = [](const Call& call) {
    const std::string_view target = call.in.text();
    call.reply(call.world.docker.stop(target, call.in.duration()));
  };
  table["docker_inspect"] = [](const Call& call) {
    const auto targets = call.texts();
    call.reply(call.world.docker.inspect(targets, call.in.duration()));
  };
  table["docker_list"] = [](const Call& call) {
    const std::string_view name_part = call.in.text();
    call.reply(call.world.docker.list(name_part, call.in.duration()));
  };
  table["pod_create"] = [](const Call& call) {
    const std::string_view sandbox_id = call.in.text();
    call.reply(call.world.provisioner.create(sandbox_id, call.in.duration()));
  };
  table["pod_get"] = [](const Call& call) {
    const std::string_view sandbox_id = call.in.text();
    call.reply(call.world.provisioner.get(sandbox_id, call.in.duration()));
  };
  table["pod_list"] = [](const Call& call) { call.reply(call.world.provisioner.list(call.in.duration())); };
  table["pod_destroy"] = [](const Call& call) {
    const std::string_view sandbox_id = call.in.text();
    call.reply(call.world.provisioner.destroy(sandbox_id, call.in.duration()));
  };
}

void add_machine_operations(Operations& table) {
  table["machine_identify"] = [](const Call& call) {
    const Credentials credentials = call.credentials();
    call.reply(call.world.machines.identify(credentials, call.in.duration()));
  };
  table["machine_create"] = [](const Call& call) {
    const Credentials credentials = call.credentials();
    const MachineSpec spec{call.in.text(), call.in.duration(), call.in.boolean(), call.in.text()};
    const auto machine = call.world.machines.create(credentials, spec, call.in.duration());
    call.reply_with(machine.status).integer(static_cast<int32_t>(machine.value));
  };
  table["machine_wait"] = [](const Call& call) {
    const Address machine = call.address();
    call.reply(call.world.machines.wait_until_ready(machine, call.in.duration()));
  };
  table["machine_set_lifetime"] = [](const Call& call) {
    const Address machine = call.address();
    const Duration lifetime = call.in.duration();
    call.reply(call.world.machines.set_lifetime(machine, lifetime, call.in.duration()));
  };
  table["machine_extend_lifetime"] = [](const Call& call) {
    const Address machine = call.address();
    const Duration lifetime = call.in.duration();
    call.reply(call.world.machines.extend_lifetime(machine, lifetime, call.in.duration()));
  };
  table["machine_terminate"] = [](const Call& call) {
    const Address machine = call.address();
    call.reply(call.world.machines.terminate(machine, call.in.duration()));
  };
  table["machine_list"] = [](const Call& call) { call.reply(call.world.machines.list(call.in.duration())); };
  table["directory"] = [](const Call& call) {
    const Address directory = call.world.machines.directory(call.in.text());
    call.answer().integer(static_cast<int32_t>(directory));
  };
  table["sdk_error"] = [](const Call& call) {
    const std::string_view surface = call.in.text();
    const auto status = enum_named<Status, static_cast<size_t>(Status::Unauthorized) + 1>(call.in.text());
    const E2bSurface part = surface == "e2b-control"   ? E2bSurface::Control
                            : surface == "e2b-command" ? E2bSurface::Command
                                                       : E2bSurface::Transfer;
    const Failure error = surface == "tenki" ? tenki_error(status) : e2b_error(part, status);
    call.answer().tuple(2).text(error.type).text(error.message);
  };
}

void add_sandbox_operations(Operations& table) {
  table["open_client"] = [](const Call& call) {
    const ClientId client = call.world.sandboxes.open_client(call.address());
    call.answer().integer(client.value());
  };
  table["close_client"] = [](const Call& call) {
    call.world.sandboxes.close_client(call.id<ClientId>());
    call.answer().none();
  };
  table["request"] = [](const Call& call) {
    const auto request = enum_named<Request, static_cast<size_t>(Request::List) + 1>(call.in.text());
    const Address address = call.address();
    call.reply(call.world.sandboxes.request(request, address, call.in.duration()));
  };
  table["open_download"] = [](const Call& call) {
    const Address address = call.address();
    const auto stream = call.world.sandboxes.open_download(address, call.in.duration());
    call.reply_with(stream.status)
        .tuple(2)
        .integer(stream.value.source.value())
        .real(static_cast<double>(stream.value.size));
  };
  table["read_chunk"] = [](const Call& call) {
    SandboxApi::Stream stream{call.id<IncarnationId>(), static_cast<int64_t>(call.in.real()),
                              call.in.integer()};
    const auto chunk = call.world.sandboxes.read_chunk(stream);
    call.reply_with(chunk.status)
        .tuple(2)
        .integer(chunk.value.byte)
        .integer(static_cast<int32_t>(chunk.value.count));
  };
}

Operations make_operations() {
  Operations table;
  add_runtime_operations(table);
  add_store_operations(table);
  add_container_operations(table);
  add_machine_operations(table);
  add_sandbox_operations(table);
  return table;
}

}  // namespace

void perform(Guest& guest, std::string_view operation, Reader& arguments,
             const std::function<Writer&()>& answer) {
  static const Operations operations = make_operations();
  operations.at(operation)({guest, guest.services(), arguments, answer});
}

}  // namespace sandglass::bridge
