/* All that differs between architectures: registers and syscall numbers. Compiled on both sides. */
#pragma once

/* Stands for a syscall that an architecture lacks; distinct, so that it can be a case label. */
#define NO_SUCH_SYSCALL(n) (-100 - (n))

#if defined(__TARGET_ARCH_x86) || (!defined(__bpf__) && defined(__x86_64__))

/* Indexes into struct registers: the DWARF numbers. */
enum { REGISTER_ARGUMENT = 5, REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };

#elif defined(__TARGET_ARCH_arm64) || (!defined(__bpf__) && defined(__aarch64__))

enum { REGISTER_ARGUMENT = 0, REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_PC = 32, REGISTER_COUNT = 33 };

#else
#error "looplag has no table for this architecture: add one to bpf/arch.h"
#endif

/* A thread's user-mode registers. */
struct registers {
    unsigned long long value[REGISTER_COUNT];
};
