#include "campaign/workers/python_host.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>

#include "campaign/workers/line_socket.hpp"
#include "model/basics/hash.hpp"
#include "model/basics/names.hpp"

namespace sandglass {
namespace {

namespace fs = std::filesystem;

/// A wheel's `sandglass` command sets it.
constexpr const char* default_python_variable = "SANDGLASS_DEFAULT_PYTHON";

bool exists(const fs::path& path) {
  std::error_code error;
  return fs::exists(path, error);
}

/// Where the worker library and the guest package lie: beside the executable as built, or in its prefix's
/// `lib/sandglass` as installed.
fs::path own_directory() {
  const fs::path beside = fs::read_symlink("/proc/self/exe").parent_path();
  for (fs::path home : {beside, beside.parent_path() / "lib/sandglass"}) {
    if (sandglass::exists(home / "libsandglass_worker.so")) return home;
  }
  throw RunFailure(fmt::format("this installation lacks libsandglass_worker.so, in {} or ../lib/sandglass",
                               beside.string()));
}

void put_guest_on_path() {
  const char* inherited = std::getenv("PYTHONPATH");
  const std::string guest = own_directory() / "guest";
  setenv("PYTHONPATH", (inherited == nullptr ? guest : fmt::format("{}:{}", guest, inherited)).c_str(), 1);
}

/// For a text that is too long for a command line. It lasts through `exec`.
std::string in_memory_file(std::string_view text) {
  std::string file = fmt::format("/proc/self/fd/{}", memfd_create("sandglass", 0));
  if (!(std::ofstream{file} << text << std::flush)) throw RunFailure("cannot pass a text on to Python");
  return file;
}

void exec(const std::vector<std::string>& words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
}

/// The provider's module under `root`: a package's directory, or a file.
std::optional<fs::path> module_path(const fs::path& root, const ProviderInfo& provider) {
  std::string module{provider.class_path.substr(0, provider.class_path.find(':'))};
  std::ranges::replace(module, '.', '/');
  for (const fs::path& path : {root / module / "__init__.py", root / (module + ".py")}) {
    if (sandglass::exists(path)) return path;
  }
  return std::nullopt;
}

std::optional<fs::path> import_root_of(const fs::path& checkout, const ProviderInfo& provider) {
  for (const std::string_view folder : split_words(provider.application->guest.import_roots)) {
    fs::path root = fs::weakly_canonical(checkout / folder);
    if (module_path(root, provider)) return root;
  }
  return std::nullopt;
}

fs::path find_import_root(const fs::path& checkout, const ProviderInfo& provider) {
  std::error_code error;
  if (!fs::is_directory(checkout, error))
    throw InputError(fmt::format("{}: there is no such directory", checkout.string()));
  if (auto root = import_root_of(checkout, provider)) return *root;
  const Names others = providers_in(checkout);
  throw InputError(fmt::format(
      "{}: this checkout has no {} provider ({}); {}", checkout.string(), provider.name, provider.class_path,
      others.empty() ? fmt::format("name the top directory of a {} checkout", provider.application->title)
                     : "with --provider, it can run " + join(others, ", ")));
}

/// Of a Python file, or of those in a directory and the packages below it.
uint64_t fingerprint_of(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return hash_of_file(path);
  // A sum, since a directory is listed in any order.
  uint64_t sum = 0;
  for (const auto& entry : fs::directory_iterator{path, error}) {
    const bool is_package = !entry.is_symlink(error) && sandglass::exists(entry.path() / "__init__.py");
    if (is_package || (entry.path().extension() == ".py" && entry.is_regular_file(error)))
      sum += fingerprint_of(entry.path());
  }
  return sum;
}

std::vector<fs::path> interpreters_for(const fs::path& checkout, const GuestLayout& layout) {
  std::vector<fs::path> candidates;
  if (const char* own = std::getenv(default_python_variable)) candidates.emplace_back(own);
  for (const std::string_view folder : split_words(layout.environments))
    candidates.push_back(checkout / folder / "bin/python");
  const char* path = std::getenv("PATH");
  std::istringstream directories{path == nullptr ? "" : path};
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (directory.empty()) continue;
    for (const char* name : {"python3", "python", "python3.12", "python3.13", "python3.14", "python3.11"}) {
      candidates.push_back(fs::path{directory} / name);
    }
  }
  // Two links to one binary are the same interpreter only within a directory, which may be a venv's.
  std::vector<fs::path> found;
  std::vector<std::pair<fs::path, fs::path>> seen;
  for (const fs::path& candidate : candidates) {
    if (access(candidate.c_str(), X_OK) != 0) continue;
    const std::pair identity{fs::canonical(fs::absolute(candidate).parent_path()), fs::canonical(candidate)};
    if (contains(seen, identity)) continue;
    seen.push_back(identity);
    found.push_back(candidate);
  }
  return found;
}

/// The first line that one of the guest's scripts prints.
std::optional<std::string> run_script(const fs::path& python, std::string_view script,
                                      const std::vector<std::string>& arguments) {
  constexpr const char* run_module =
      "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); "
      "runpy.run_module(sys.argv.pop(1), None, '__main__')";
  std::vector<std::string> words{
      python, "-B", "-c", run_module, own_directory() / "guest", "sandglass_guest." + std::string{script}};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw RunFailure("cannot make a socket");
  const pid_t child = fork();
  if (child == 0) {
    constexpr unsigned patience_seconds = 300;
    alarm(patience_seconds);
    setenv("PYTHONSAFEPATH", "1", 1);
    dup2(ends[1], STDOUT_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    exec(words);
    _exit(1);
  }
  close(ends[1]);
  auto line = LineSocket{ends[0]}.receive();
  waitpid(child, nullptr, 0);
  return line;
}

fs::path find_interpreter(const fs::path& checkout, const GuestLayout& layout, const std::string& python,
                          const std::vector<std::string>& directories) {
  std::string tried;
  for (const fs::path& candidate :
       python.empty() ? interpreters_for(checkout, layout) : std::vector<fs::path>{python}) {
    const std::string verdict =
        run_script(candidate, "probe", directories).value_or("it does not run as Python 3");
    if (verdict == "ok") return candidate;
    tried += fmt::format("\n  {}: {}", candidate.string(), verdict);
  }
  throw InputError(fmt::format(
      "{}: no interpreter can run this checkout.{}\n"
      "It needs greenlet and a Python that reads its source. Do one of these:\n"
      "  {}\n"
      "  micromamba create -p ./py312 -c conda-forge python=3.12 greenlet    then add --python "
      "./py312/bin/python\n"
      "  apt-get install python3-greenlet    if Debian's Python is new enough",
      checkout.string(), tried, fmt::format(fmt::runtime(layout.setup_advice), checkout.string())));
}

}  // namespace

std::optional<fs::path> path_within(const fs::path& directory, const fs::path& file) {
  std::error_code error;
  if (directory.empty() || file.empty()) return std::nullopt;
  // The file itself may be a link out of its tree, and then its twin in another tree is one too.
  const fs::path whole =
      fs::weakly_canonical(fs::absolute(file, error).parent_path(), error) / file.filename();
  fs::path inside = whole.lexically_relative(fs::weakly_canonical(fs::absolute(directory, error), error));
  if (inside.empty() || *inside.begin() == "..") return std::nullopt;
  return inside;
}

std::string bytes_of_file(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream{file}.rdbuf();
  return std::move(bytes).str();
}

uint64_t hash_of_file(const fs::path& file) {
  return hash_text(bytes_of_file(file));
}

std::string PythonHost::find_changes() const {
  auto found = run_script(python, "changes", {base_checkout, checkout, adapter});
  if (!found)
    throw RunFailure(
        fmt::format("cannot compare the files of {} and {}", base_checkout.string(), checkout.string()));
  return *std::move(found);
}

fs::path PythonHost::package_of(const ProviderInfo& provider) const {
  const fs::path module = adapter.empty() ? module_path(import_root, provider).value() : adapter;
  return (module.filename() == "__init__.py" ? module.parent_path() : module).lexically_relative(checkout);
}

std::string PythonHost::logging_calls(const ProviderInfo& provider) const {
  const fs::path top =
      adapter.empty() ? module_path(import_root, provider).value().parent_path().parent_path() : checkout;
  return run_script(python, "logging_calls", {top}).value_or("");
}

void PythonHost::exec_worker(int socket) const {
  const fs::path home = own_directory();
  put_guest_on_path();
  // The order of a set of strings and the local time must not differ between runs or machines.
  setenv("PYTHONHASHSEED", "0", 1);
  setenv("TZ", "UTC", 1);
  if (const char* preload = std::getenv("SANDGLASS_GUEST_PRELOAD")) {
    // For sanitizer builds, whose runtime must be loaded first. Python does not free everything at exit.
    setenv("LD_PRELOAD", preload, 1);
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
  }
  exec({python, "-B", "-P", "-m", "sandglass_guest", home / "libsandglass_worker.so", std::to_string(socket),
        in_memory_file(changes), checkout, import_root, adapter, base_checkout, base_import_root,
        base_adapter});
}

void PythonHost::exec_live(std::string_view plan) const {
  const std::string file = in_memory_file(plan);
  put_guest_on_path();
  exec({python, "-B", "-P", "-m", "sandglass_live", file});
  throw InputError(fmt::format("cannot run {}; name a Python 3.11 or later with --python", python.string()));
}

Names providers_in(const fs::path& checkout) {
  Names found;
  for (const ProviderInfo& each : providers()) {
    if (!each.has(Trait::Adapter) && import_root_of(checkout, each)) found.push_back(each.name);
  }
  return found;
}

std::string default_python() {
  const char* own = std::getenv(default_python_variable);
  return own == nullptr ? "python3" : own;
}

PythonHost find_python_host(const fs::path& checkout, const std::string& python,
                            const std::vector<const ProviderInfo*>& wanted, bool is_tested) {
  PythonHost host;
  std::vector<std::string> directories;
  for (const ProviderInfo* provider : wanted) {
    if (provider->has(Trait::Adapter))
      throw InputError(fmt::format("the {} provider needs --adapter FILE", provider->name));
    host.import_root = find_import_root(checkout, *provider);
    const fs::path directory = module_path(host.import_root, *provider)->parent_path();
    host.fingerprint += fingerprint_of(directory);
    for (const fs::path& near : {directory, directory.parent_path()}) {
      if (!contains(directories, near.string())) directories.push_back(near);
    }
  }
  host.checkout = fs::canonical(checkout);
  host.python = is_tested
                    ? fs::path{python}
                    : find_interpreter(checkout, wanted.front()->application->guest, python, directories);
  return host;
}

std::string outline_of_adapter(const fs::path& adapter, const fs::path& checkout, const std::string& python) {
  const GuestLayout& layout = adapter_provider().application->guest;
  for (const fs::path& candidate :
       python.empty() ? interpreters_for(checkout.empty() ? adapter.parent_path() : checkout, layout)
                      : std::vector<fs::path>{python}) {
    const auto line = run_script(candidate, "outline", {adapter, checkout});
    if (line && !line->starts_with("ok")) throw InputError(fmt::format("{}:{}", adapter.string(), *line));
    if (line) return line->substr(2);
  }
  // Why no Python can read it is told when it is to be run.
  return "";
}

PythonHost find_adapter_host(const fs::path& adapter, const fs::path& checkout, const std::string& python) {
  std::error_code error;
  if (!fs::is_regular_file(adapter, error))
    throw InputError(fmt::format("--adapter {}: there is no such file", adapter.string()));
  if (!checkout.empty() && !fs::is_directory(checkout, error))
    throw InputError(fmt::format("{}: there is no such directory", checkout.string()));
  PythonHost host;
  host.adapter = fs::canonical(adapter);
  host.checkout = host.import_root = checkout.empty() ? host.adapter.parent_path() : fs::canonical(checkout);
  host.fingerprint = fingerprint_of(host.adapter) + fingerprint_of(host.checkout);
  host.python =
      find_interpreter(host.checkout, adapter_provider().application->guest, python, {host.adapter});
  return host;
}

}  // namespace sandglass
