/* All that differs between architectures: registers and syscall numbers. Compiled on both sides. */
#pragma once

#if defined(__TARGET_ARCH_x86) || (!defined(__bpf__) && defined(__x86_64__))

#define BY_ARCH(x86_64, arm64) x86_64
#define SYSCALL_FUNCTION_PREFIX "__x64_sys_"

/* Indexes into struct registers: the DWARF numbers. */
enum { REGISTER_ARGUMENT = 5, REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };

#ifdef __bpf__
struct pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, cs, flags, sp, ss;
};
#define USER_64_BIT_CS 0x33
/* Negative outside a syscall, and in a 32-bit program, whose numbers mean other calls. */
#define REGS_SYSCALL(r) (((r)->cs & 0xffff) == USER_64_BIT_CS ? (int)(r)->orig_ax : -1)
#define REGS_ARGUMENTS(r) (r)->di, (r)->si, (r)->dx, (r)->r10, (r)->r8, (r)->r9
#define REGS_SP(r) (r)->sp
#define REGS_PC(r) (r)->ip
// clang-format off
#define REGS_IN_DWARF_ORDER(r, X) \
    X(0, (r)->ax) X(1, (r)->dx) X(2, (r)->cx) X(3, (r)->bx) X(4, (r)->si) X(5, (r)->di) X(6, (r)->bp) \
    X(7, (r)->sp) X(8, (r)->r8) X(9, (r)->r9) X(10, (r)->r10) X(11, (r)->r11) X(12, (r)->r12) \
    X(13, (r)->r13) X(14, (r)->r14) X(15, (r)->r15) X(16, (r)->ip)
// clang-format on
#endif

#elif defined(__TARGET_ARCH_arm64) || (!defined(__bpf__) && defined(__aarch64__))

#define BY_ARCH(x86_64, arm64) arm64
#define SYSCALL_FUNCTION_PREFIX "__arm64_sys_"

enum { REGISTER_ARGUMENT = 0, REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_PC = 32, REGISTER_COUNT = 33 };

#ifdef __bpf__
struct pt_regs {
    unsigned long regs[REGISTER_COUNT], pstate, orig_x0;
    int syscallno;
};
#define PSTATE_32_BIT 0x10
#define REGS_SYSCALL(r) ((r)->pstate & PSTATE_32_BIT ? -1 : (r)->syscallno)
#define REGS_ARGUMENTS(r) (r)->orig_x0, (r)->regs[1], (r)->regs[2], (r)->regs[3], (r)->regs[4], (r)->regs[5]
#define REGS_SP(r) (r)->regs[REGISTER_SP]
#define REGS_PC(r) (r)->regs[REGISTER_PC]
#define REGS_IN_DWARF_ORDER(r, X) \
    _Pragma("unroll") for (int i = 0; i < REGISTER_COUNT; i++) X(i, (r)->regs[i])
#endif

#else
#error "looplag has no table for this architecture: add one to bpf/arch.h"
#endif

/* Below the stack pointer, where x86-64 code may keep values. */
#define RED_ZONE_BYTES 128

/* A thread's user-mode registers. */
struct registers {
    unsigned long long value[REGISTER_COUNT];
};

/* Which argument of a syscall names the thing that it works on. */
enum operand { OPERAND_NONE, OPERAND_FD, OPERAND_PATH, OPERAND_AT_PATH, OPERAND_POLLFDS, OPERAND_FD_SETS };

/* Numbers from SYSCALL_ABSENT up stand for calls that an architecture lacks. */
#define SYSCALL_ABSENT 480
#define SYSCALL_LIMIT 512

/* name, number on x86-64, number on arm64, operand, and the cause of time spent in it. */
// clang-format off
#define SYSCALLS(X) \
    X(epoll_wait,      232, 480, NONE,    UNKNOWN) \
    X(epoll_pwait,     281,  22, NONE,    UNKNOWN) \
    X(epoll_pwait2,    441, 441, NONE,    UNKNOWN) \
    X(poll,              7, 481, POLLFDS, UNKNOWN) \
    X(ppoll,           271,  73, POLLFDS, UNKNOWN) \
    X(select,           23, 482, FD_SETS, UNKNOWN) \
    X(pselect6,        270,  72, FD_SETS, UNKNOWN) \
    X(io_uring_enter,  426, 426, NONE,    UNKNOWN) \
    X(restart_syscall, 219, 128, NONE,    UNKNOWN) \
    X(timerfd_settime, 286,  86, NONE,    UNKNOWN) \
    X(read,              0,  63, FD,      FILE) \
    X(write,             1,  64, FD,      FILE) \
    X(close,             3,  57, NONE,    FILE) \
    X(fstat,             5,  80, FD,      FILE) \
    X(ioctl,            16,  29, FD,      FILE) \
    X(pread64,          17,  67, FD,      FILE) \
    X(pwrite64,         18,  68, FD,      FILE) \
    X(readv,            19,  65, FD,      FILE) \
    X(writev,           20,  66, FD,      FILE) \
    X(preadv,          295,  69, FD,      FILE) \
    X(pwritev,         296,  70, FD,      FILE) \
    X(preadv2,         327, 286, FD,      FILE) \
    X(pwritev2,        328, 287, FD,      FILE) \
    X(sendfile,         40,  71, FD,      FILE) \
    X(splice,          275,  76, FD,      FILE) \
    X(copy_file_range, 326, 285, FD,      FILE) \
    X(fsync,            74,  82, FD,      FILE) \
    X(fdatasync,        75,  83, FD,      FILE) \
    X(sync_file_range, 277,  84, FD,      FILE) \
    X(syncfs,          306, 267, FD,      FILE) \
    X(sync,            162,  81, NONE,    FILE) \
    X(msync,            26, 227, NONE,    FILE) \
    X(ftruncate,        77,  46, FD,      FILE) \
    X(fallocate,       285,  47, FD,      FILE) \
    X(getdents64,      217,  61, FD,      FILE) \
    X(open,              2, 483, PATH,    FILE) \
    X(stat,              4, 484, PATH,    FILE) \
    X(lstat,             6, 485, PATH,    FILE) \
    X(access,           21, 486, PATH,    FILE) \
    X(rename,           82, 487, PATH,    FILE) \
    X(mkdir,            83, 488, PATH,    FILE) \
    X(rmdir,            84, 489, PATH,    FILE) \
    X(unlink,           87, 490, PATH,    FILE) \
    X(readlink,         89, 491, PATH,    FILE) \
    X(chmod,            90, 492, PATH,    FILE) \
    X(truncate,         76,  45, PATH,    FILE) \
    X(statfs,          137,  43, PATH,    FILE) \
    X(openat,          257,  56, AT_PATH, FILE) \
    X(openat2,         437, 437, AT_PATH, FILE) \
    X(mkdirat,         258,  34, AT_PATH, FILE) \
    X(newfstatat,      262,  79, AT_PATH, FILE) \
    X(unlinkat,        263,  35, AT_PATH, FILE) \
    X(renameat,        264,  38, AT_PATH, FILE) \
    X(renameat2,       316, 276, AT_PATH, FILE) \
    X(readlinkat,      267,  78, AT_PATH, FILE) \
    X(faccessat,       269,  48, AT_PATH, FILE) \
    X(faccessat2,      439, 439, AT_PATH, FILE) \
    X(statx,           332, 291, AT_PATH, FILE) \
    X(connect,          42, 203, FD,      NETWORK) \
    X(accept,           43, 202, FD,      NETWORK) \
    X(accept4,         288, 242, FD,      NETWORK) \
    X(sendto,           44, 206, FD,      NETWORK) \
    X(recvfrom,         45, 207, FD,      NETWORK) \
    X(sendmsg,          46, 211, FD,      NETWORK) \
    X(recvmsg,          47, 212, FD,      NETWORK) \
    X(recvmmsg,        299, 243, FD,      NETWORK) \
    X(sendmmsg,        307, 269, FD,      NETWORK) \
    X(clone,            56, 220, NONE,    CHILD) \
    X(clone3,          435, 435, NONE,    CHILD) \
    X(fork,             57, 493, NONE,    CHILD) \
    X(vfork,            58, 494, NONE,    CHILD) \
    X(wait4,            61, 260, NONE,    CHILD) \
    X(waitid,          247,  95, NONE,    CHILD) \
    X(futex,           202,  98, NONE,    LOCK) \
    X(futex_waitv,     449, 449, NONE,    LOCK) \
    X(flock,            73,  32, FD,      LOCK) \
    X(fcntl,            72,  25, FD,      LOCK) \
    X(semop,            65, 193, NONE,    LOCK) \
    X(semtimedop,      220, 192, NONE,    LOCK) \
    X(nanosleep,        35, 101, NONE,    SLEEP) \
    X(clock_nanosleep, 230, 115, NONE,    SLEEP) \
    X(pause,            34, 495, NONE,    SLEEP) \
    X(rt_sigtimedwait, 128, 137, NONE,    SLEEP) \
    X(rt_sigsuspend,   130, 133, NONE,    SLEEP)

/* The calls that the probe hooks. */
#define HOOKED_SYSCALLS(X) \
    X(epoll_wait) X(epoll_pwait) X(epoll_pwait2) X(poll) X(ppoll) X(select) X(pselect6) X(io_uring_enter) \
    X(restart_syscall) X(timerfd_settime)
// clang-format on

#define SYSCALL_NUMBER(name, x86_64, arm64, operand, cause) SYSCALL_##name = BY_ARCH(x86_64, arm64),
enum { SYSCALLS(SYSCALL_NUMBER) };
