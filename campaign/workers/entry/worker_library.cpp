#include <sys/types.h>
#include <csignal>

#include "bridge/guest_factory.hpp"
#include "campaign/workers/entry/containment.hpp"
#include "campaign/workers/worker.hpp"
#include "sim/kernel/context.hpp"

// The library that a Python worker loads with ctypes.
//
// Python calls in, and is never called. The whole worker runs on stacks of its own; whenever it needs
// the guest, it switches back to Python's stack, where the call returns with a message.

// A call through ctypes costs more than most requests, so the hot one is a built-in function. These are of
// Python's stable ABI, and come from whichever interpreter loads this: one build serves every version.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
struct PyObject;
struct PyMethodDef {
  const char* name;
  PyObject* (*function)(PyObject* self, PyObject* argument);
  int flags;
  const char* doc;
};
PyObject* PyCFunction_NewEx(PyMethodDef* method, PyObject* self, PyObject* module);
PyObject* PyMarshal_WriteObjectToString(PyObject* value, int version);
PyObject* PyMarshal_ReadObjectFromString(const char* bytes, ssize_t size);
int PyBytes_AsStringAndSize(PyObject* bytes, char** start, ssize_t* size);
void Py_DecRef(PyObject* object);
int PyErr_SetInterruptEx(int signal);
struct PyMemAllocatorEx {
  void* context;
  void* (*malloc)(void* context, size_t size);
  void* (*calloc)(void* context, size_t count, size_t size);
  void* (*realloc)(void* context, void* block, size_t size);
  void (*free)(void* context, void* block);
};
void PyMem_GetAllocator(int domain, PyMemAllocatorEx* allocator);
void PyMem_SetAllocator(int domain, PyMemAllocatorEx* allocator);
}
// NOLINTEND(readability-identifier-naming)

namespace {

using namespace sandglass;  // NOLINT(google-build-using-namespace)

constexpr size_t worker_stack_size = size_t{8} << 20;
constexpr int marshal_version = 2;
constexpr int takes_one_argument = 8;  // METH_O

class PythonChannel final : public bridge::Channel {
 public:
  PythonChannel(int socket, const std::string& checkout, bridge::SharedState& state) : state_(state) {
    worker_.start(worker_stack_size, [this, socket, checkout]() -> Context& {
      bridge::GuestFactory factory{*this};
      serve_jobs(socket, factory, checkout);
      message_ = exit_message_.tuple(2).integer(-1).tuple(1).text("exit").bytes();
      return python_;
    });
  }

  std::string_view exchange(std::string_view message) override {
    message_ = message;
    state_ = shared;
    waiting_ = &engine_;
    engine_.switch_to(python_);
    return message_;
  }

  /// Runs the engine until its next message. The first call starts it.
  std::string_view resume(std::string_view message) {
    message_ = message;
    shared = state_;
    python_.switch_to(*waiting_);
    return message_;
  }

 private:
  bridge::SharedState& state_;
  std::string_view message_;  ///< to the side that runs next
  bridge::Writer exit_message_;
  Context python_;
  Context worker_;
  Context engine_;  ///< whichever of the worker's stacks last asked for the guest
  Context* waiting_ = &worker_;
};

// A process hosts one guest. It is never destroyed, since Python may exit while it is suspended.
PythonChannel* channel = nullptr;

PyObject* exchange(PyObject* /*self*/, PyObject* message) {
  PyObject* bytes = PyMarshal_WriteObjectToString(message, marshal_version);
  if (bytes == nullptr) return nullptr;
  char* start = nullptr;
  ssize_t size = 0;
  PyBytes_AsStringAndSize(bytes, &start, &size);
  const std::string_view reply = channel->resume({start, static_cast<size_t>(size)});
  Py_DecRef(bytes);
  return PyMarshal_ReadObjectFromString(reply.data(), std::ssize(reply));
}

void* reported_if_null(void* block) {
  if (block == nullptr) PyErr_SetInterruptEx(SIGUSR1);
  return block;
}

/// The guest could swallow a MemoryError, and what it then did would pass for its own mistake.
void report_failed_allocations() {
  constexpr int raw_domain = 0;
  static PyMemAllocatorEx inner;
  PyMem_GetAllocator(raw_domain, &inner);
  PyMemAllocatorEx watched = inner;
  watched.malloc = [](void* context, size_t size) { return reported_if_null(inner.malloc(context, size)); };
  watched.calloc = [](void* context, size_t count, size_t size) {
    return reported_if_null(inner.calloc(context, count, size));
  };
  watched.realloc = [](void* context, void* block, size_t size) {
    return reported_if_null(inner.realloc(context, block, size));
  };
  PyMem_SetAllocator(raw_domain, &watched);
}

}  // namespace

/// A lack of memory reaches Python as SIGUSR1, and a refusal as SIGUSR2.
extern "C" [[gnu::visibility("default")]] void sandglass_contain() {
  report_failed_allocations();
  forbid_real_effects([] { PyErr_SetInterruptEx(SIGUSR2); });
}

/// Returns the function that takes a message to the engine, and returns its next.
extern "C" [[gnu::visibility("default")]] PyObject* sandglass_start(int socket, const char* checkout,
                                                                    bridge::SharedState* state) {
  static PyMethodDef method{"exchange", exchange, takes_one_argument, nullptr};
  channel = new PythonChannel{socket, checkout, *state};
  return PyCFunction_NewEx(&method, nullptr, nullptr);
}
