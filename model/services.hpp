#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/catalog/fake.hpp"
#include "model/runtime.hpp"
#include "model/trace/content.hpp"
#include "model/trace/status.hpp"

// The outside world as a provider sees it. Calls block the running task. Views in answers stay
// valid until the run ends.
namespace sandglass {

struct RedisReply {
  enum class Kind : uint8_t { Nil, Integer, Bulk, Simple, Error, Array };

  Kind kind = Kind::Nil;
  int64_t integer = 0;
  std::string text{};
  std::vector<RedisReply> items{};

  bool operator==(const RedisReply&) const = default;
};

/// One Redis key, as an atomic script sees it.
class ScriptKey {
 public:
  virtual const std::string* get() = 0;
  virtual void set(std::string_view value, Duration ttl) = 0;
  virtual void expire(Duration ttl) = 0;
  virtual void erase() = 0;

 protected:
  ~ScriptKey() = default;
};

/// A native provider's counterpart of a Lua script.
class NativeScript {
 public:
  /// What the script cache knows it by; must be a literal.
  virtual std::string_view name() const = 0;
  virtual int64_t run(ScriptKey& key) const = 0;
  /// A copy that can run after its caller has given up. With none, it never does.
  virtual std::function<void(ScriptKey&)> kept() const { return {}; }

 protected:
  ~NativeScript() = default;
};

class RedisApi {
 public:
  virtual Answer<RedisReply> command(std::span<const std::string_view> words, Duration timeout) = 0;
  /// As redis-py runs a script: by its hash, and after loading it if the server does not know it.
  virtual Answer<int64_t> run_script(const NativeScript& script, std::string_view key, Duration timeout) = 0;
  /// A GET that reports only whether there is a value.
  virtual Answer<bool> has_value(std::string_view key, Duration timeout) = 0;

 protected:
  ~RedisApi() = default;
};

struct SandboxRecord {
  std::string_view name{};
  std::string_view id{};
  Address address{};
  Time created{};
  std::string_view phase{};   ///< of a Pod or a machine
  std::string_view labels{};  ///< of a machine, as its creator gave them
};
using SandboxRecords = std::vector<SandboxRecord>;

/// The `docker` command and the host's ports. A target is a container's name or id.
class DockerApi {
 public:
  virtual bool port_is_free(Address port) = 0;
  virtual Answer<SandboxRecord> run(std::string_view name, Address port, Duration timeout) = 0;
  virtual Status stop(std::string_view target, Duration timeout) = 0;
  /// `inspect` or `port`. It fails whole if one target is gone; the value then holds the others.
  virtual Answer<SandboxRecords> inspect(std::span<const std::string_view> targets, Duration timeout) = 0;
  virtual Answer<SandboxRecords> list(std::string_view name_part, Duration timeout) = 0;

 protected:
  ~DockerApi() = default;
};

/// A provisioner in front of Kubernetes, which keeps a Pod and a Service for each sandbox id.
class ProvisionerApi {
 public:
  virtual Answer<SandboxRecord> create(std::string_view sandbox_id, Duration timeout) = 0;
  virtual Answer<SandboxRecord> get(std::string_view sandbox_id, Duration timeout) = 0;
  virtual Answer<SandboxRecords> list(Duration timeout) = 0;
  virtual Status destroy(std::string_view sandbox_id, Duration timeout) = 0;

 protected:
  ~ProvisionerApi() = default;
};

struct Credentials {
  std::string api_key;
  std::string endpoint;
};

/// What becomes of a machine when its lifetime is over.
enum class AtExpiry : uint8_t { Stop, Pause, PauseUntilUsed };

struct MachineSpec {
  std::string_view name{};
  Duration lifetime{};  ///< zero: none
  bool wait_until_ready = true;
  std::string_view labels{};
  AtExpiry at_expiry = AtExpiry::Stop;
};

/// The control plane of a cloud, of a micro-VM runtime, or of the host's own directories.
class MachineApi {
 public:
  virtual Status identify(const Credentials& credentials, Duration timeout) = 0;
  virtual Answer<Address> create(const Credentials& credentials, const MachineSpec& spec,
                                 Duration timeout) = 0;
  virtual Status wait_until_ready(Address machine, Duration timeout) = 0;
  /// Makes the machine live for `lifetime` from now.
  virtual Status set_lifetime(Address machine, Duration lifetime, Duration timeout) = 0;
  /// The same, unless it has longer to live already. One that is paused is resumed.
  virtual Status extend_lifetime(Address machine, Duration lifetime, Duration timeout) = 0;
  virtual Status terminate(Address machine, Duration timeout) = 0;
  virtual Answer<SandboxRecords> list(Duration timeout) = 0;
  /// The host directory of that name, which is made on first use.
  virtual Address directory(std::string_view name) = 0;

 protected:
  ~MachineApi() = default;
};

/// A sandbox's own API. It is reached by address, whatever lives there now.
class SandboxApi {
 public:
  virtual ClientId open_client(Address address) = 0;
  virtual void close_client(ClientId client) = 0;
  /// A `Command` takes as long as the workload meant the caller's tool call to take.
  virtual Status request(Request request, Address address, Duration timeout) = 0;
  /// A `Command` in a shell session. The shared one takes a command at a time, and another is
  /// `CommandFailed`. A session that has been lost is `NotFound`. Whether the request that has just returned
  /// was under way in its sandbox when that ended, or time ran out.
  virtual bool was_cut_short() const { return false; }
  virtual Status run_in_shell(Address address, bool shared_session, Duration timeout) = 0;

  struct Stream {
    IncarnationId source{};
    int64_t size = 0;
    int64_t next_chunk = 0;
  };
  /// Opens the file that the workload meant the caller to download.
  virtual Answer<Stream> open_download(Address address, Duration timeout) = 0;
  /// An empty run ends the file.
  virtual Answer<ByteRun> read_chunk(Stream& stream) = 0;

 protected:
  ~SandboxApi() = default;
};

/// `flock` on open files. A gateway that dies lets go of its locks.
class FileLockApi {
 public:
  /// `file` tells one open file from another. Returns false if it would block and `wait` is false.
  virtual bool lock(std::string_view path, uint64_t file, bool wait) = 0;
  virtual void unlock(uint64_t file) = 0;

 protected:
  ~FileLockApi() = default;
};

struct Services {
  Runtime& runtime;
  RedisApi& redis;
  DockerApi& docker;
  ProvisionerApi& provisioner;
  MachineApi& machines;
  SandboxApi& sandboxes;
  FileLockApi& file_locks;
  const Fakes* fakes = nullptr;

  /// Any service, by its interface.
  template <class Api>
  Api& get() const {
    return fakes->get<Api>();
  }
};

}  // namespace sandglass
