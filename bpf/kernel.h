/* The few kernel types that the probe reads. CO-RE finds each field by name when the probe is loaded. */
#pragma once

#include "bpf/abi.h"

typedef uint8_t __u8;
typedef uint16_t __u16, __be16;
typedef uint32_t __u32, __be32, __wsum;
typedef int32_t __s32;
typedef uint64_t __u64;
typedef int64_t __s64;

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

enum { BPF_MAP_TYPE_HASH = 1, BPF_MAP_TYPE_ARRAY = 2, BPF_MAP_TYPE_STACK = 23, BPF_MAP_TYPE_RINGBUF = 27 };
enum { BPF_ANY = 0, BPF_F_MMAPABLE = 1024 };
enum { BPF_RB_AVAIL_DATA = 0, BPF_RB_NO_WAKEUP = 1, BPF_RB_FORCE_WAKEUP = 2 };

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_FROZEN 0x8000 /* the v1 freezer, from Linux 6.1 */
#define PF_FROZEN 0x10000  /* and before it */
#define PF_EXITING 0x4
#define NO_QUOTA (~0ULL)
#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define AF_INET 2
#define AF_INET6 10
#define IORING_ENTER_GETEVENTS 0x1
#define IORING_ENTER_EXT_ARG 0x8
#define IORING_ENTER_REGISTERED_RING 0x10
#define IORING_ENTER_KNOWN_FLAGS 0x9f /* the two left out make the timeout absolute, or move it */
#define PAGE_BYTES 4096

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
    struct list_head *next;
};

struct pid_namespace {
    unsigned int level;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct inode {
    unsigned short i_mode;
};

struct file_operations;

struct file {
    struct path f_path;
    struct inode *f_inode;
    const struct file_operations *f_op;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct fs_struct {
    struct path root;
};

struct in6_addr {
    union {
        uint8_t u6_addr8[16];
    } in6_u;
};

struct sock_common {
    uint32_t skc_daddr;
    uint16_t skc_dport;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr;
};

struct sock {
    struct sock_common __sk_common;
};

struct socket {
    struct sock *sk;
};

struct hrtimer_clock_base {
    int64_t offset;
};

struct hrtimer {
    int64_t _softexpires;
    struct hrtimer_clock_base *base;
};

struct timerfd_ctx {
    union {
        struct hrtimer tmr;
    } t;
    uint64_t ticks;
};

struct rq {
    uint64_t prev_steal_time, prev_steal_time_rq;
};

struct cfs_rq {
    struct rq *rq;
    int throttle_count;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
};

struct cfs_bandwidth {
    int64_t period;
    uint64_t quota;
    uint64_t throttled_time;
};

struct task_group {
    struct task_group *parent;
    struct cfs_bandwidth cfs_bandwidth;
};

struct pollfd;

struct restart_block {
    struct {
        struct pollfd *ufds;
        int nfds;
    } poll;
};

struct mm_struct {
    unsigned long start_stack;
};

struct task_struct {
    unsigned int __state;
    unsigned int flags;
    int on_cpu;
    int pid, tgid;
    uint64_t start_time;
    uint64_t self_exec_id;
    char comm[NAME_BYTES];
    unsigned frozen : 1;
    unsigned in_memstall : 1;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct files_struct *files;
    struct fs_struct *fs;
    struct sched_entity se;
    struct task_group *sched_task_group;
    struct restart_block restart_block;
};

struct seq_file;

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

/* A global function is verified once for each program, however often it is called. It must check its
 * pointers for NULL, and return a scalar. Linux 5.15 lets no uninitialized stack be passed to it. */
#define VERIFIED_ONCE __attribute__((noinline))
#define INLINE static __always_inline
