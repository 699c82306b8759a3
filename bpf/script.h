/* What user space tells the probe about a thread's script runtime, and what a walk of its frames gives
 * back. Compiled on both sides. */
#pragma once

#include "bpf/arch.h"

enum script_runtime { SCRIPT_NONE, SCRIPT_V8, SCRIPT_CPYTHON };

#define SCRIPT_CONFIG_BYTES 120
#define SCRIPT_TRACE_BYTES 12288

/* One for each thread. A runtime's walker lays its own struct over `bytes`. */
struct script_config {
    unsigned long long runtime; /* enum script_runtime; written last */
    unsigned long long bytes[SCRIPT_CONFIG_BYTES / 8];
};

/* Likewise. Only the first `size` bytes leave the kernel. */
struct script_trace {
    unsigned long long size;
    unsigned long long bytes[SCRIPT_TRACE_BYTES / 8];
};
