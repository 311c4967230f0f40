#include "campaign/workers/entry/containment.hpp"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <ucontext.h>

#include <cerrno>
#include <csignal>
#include <initializer_list>

namespace sandglass {
namespace {

void (*refusal_listener)() = nullptr;

void on_forbidden_call(int /*signal*/, siginfo_t* /*details*/, [[maybe_unused]] void* context) {
#if defined(__x86_64__)
  static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RAX] = -EPERM;
#elif defined(__aarch64__)
  static_cast<ucontext_t*>(context)->uc_mcontext.regs[0] = static_cast<unsigned long long>(-EPERM);
#endif
  refusal_listener();
}

}  // namespace

void forbid_real_effects(void (*on_refusal)()) {
  refusal_listener = on_refusal;
  struct sigaction action {};
  action.sa_sigaction = on_forbidden_call;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSYS, &action, nullptr);

  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  if (filter == nullptr) return;
  const auto forbid = [&](uint32_t how, const char* name, std::initializer_list<scmp_arg_cmp> when = {}) {
    seccomp_rule_add_array(filter, how, seccomp_syscall_resolve_name(name),
                           static_cast<unsigned>(when.size()), when.begin());
  };
  for (const char* name :
       {"execve", "execveat", "creat", "truncate", "mkdir", "mkdirat", "rmdir", "unlink", "unlinkat",
        "rename", "renameat", "renameat2", "link", "linkat", "symlink", "symlinkat", "chmod", "fchmodat"})
    forbid(SCMP_ACT_TRAP, name);
  for (const scmp_datum_t flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
    forbid(SCMP_ACT_TRAP, "open", {{1, SCMP_CMP_MASKED_EQ, flag, flag}});
    forbid(SCMP_ACT_TRAP, "openat", {{2, SCMP_CMP_MASKED_EQ, flag, flag}});
  }
  // The C library tries a local socket for each look-up of a user, and does without.
  forbid(SCMP_ACT_ERRNO(EACCES), "socket", {{0, SCMP_CMP_EQ, AF_UNIX, 0}});
  forbid(SCMP_ACT_TRAP, "socket", {{0, SCMP_CMP_NE, AF_UNIX, 0}});
  seccomp_load(filter);
  seccomp_release(filter);
}

}  // namespace sandglass
