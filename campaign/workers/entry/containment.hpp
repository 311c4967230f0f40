#pragma once

namespace sandglass {

/// From here on, the kernel refuses this process's attempts to reach the network, write files or start
/// programs, and `on_refusal` is called from a signal handler. It is for C extensions, which bypass the
/// simulated machine. Where the kernel has no seccomp, it does nothing.
void forbid_real_effects(void (*on_refusal)());

}  // namespace sandglass
