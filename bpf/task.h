/* Questions about a task that the kernel's own structures answer. */
#pragma once

#include "bpf/maps.h"

#define MAX_CGROUP_DEPTH 8

struct call {
    uint64_t arguments[6];
    uint64_t stack_pointer, pc;
    int32_t number; /* negative outside a syscall */
    int32_t restarted;
};

/* A global function cannot take a kernel pointer, but it can take its address as a number. */
INLINE uint64_t address_of(struct task_struct *task)
{
    uint64_t address = 0;
    bpf_probe_read_kernel(&address, sizeof address, &task);
    return address;
}

INLINE struct pt_regs *user_registers(struct task_struct *task)
{
    /* The helper's result is typed, so loads through it are checked and cost no call. */
    return (struct pt_regs *)bpf_task_pt_regs(task);
}

INLINE void read_call(struct task_struct *task, struct call *call)
{
    const volatile struct pt_regs *regs = user_registers(task);
    *call = (struct call){{REGS_ARGUMENTS(regs)}, REGS_SP(regs), REGS_PC(regs), REGS_SYSCALL(regs), false};
    /* After a stop, poll resumes under another number, with its arguments still in the registers. A
     * restarted sleep or futex wait can look like a poll of no descriptors. */
    if (call->number == SYSCALL_restart_syscall && (int)call->arguments[1] != 0 &&
        (uint64_t)BPF_CORE_READ(task, restart_block.poll.ufds) == call->arguments[0] &&
        BPF_CORE_READ(task, restart_block.poll.nfds) == (int)call->arguments[1]) {
        call->number = SYSCALL_poll;
        call->restarted = true;
    }
}

INLINE struct file *file_at(struct task_struct *task, uint64_t fd)
{
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = NULL;
    if (fd < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + fd);
    return file;
}

/* Tells an epoll descriptor or a timerfd from whatever takes its number after a close. */
INLINE uint64_t file_operations_of(struct file *file)
{
    return (uint64_t)BPF_CORE_READ(file, f_op);
}

INLINE struct upid *id_at_level(struct pid *pid, uint64_t level)
{
    return (void *)pid + bpf_core_field_offset(struct pid, numbers) + level * bpf_core_type_size(struct upid);
}

/* The task's id as looplag sees it, or 0. */
INLINE int32_t visible_id(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *id = id_at_level(pid, our_pid_level);
    bool is_visible =
        BPF_CORE_READ(pid, level) >= our_pid_level && (uint64_t)BPF_CORE_READ(id, ns) == our_pid_namespace;
    return is_visible ? BPF_CORE_READ(id, nr) : 0;
}

INLINE struct upid *innermost_id(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    return id_at_level(pid, BPF_CORE_READ(pid, level));
}

INLINE bool is_stopped(struct task_struct *task)
{
    return (task->__state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN)) || (task->flags & PF_FROZEN) ||
           BPF_CORE_READ_BITFIELD_PROBED(task, frozen);
}

/* All that the hypervisor has ever taken from the task's CPU. */
INLINE uint64_t steal_ns(struct task_struct *task)
{
    if (!bpf_core_field_exists(struct cfs_rq, rq))
        return 0;
    if (bpf_core_field_exists(struct rq, prev_steal_time_rq))
        return task->se.cfs_rq->rq->prev_steal_time_rq;
    /* Without CONFIG_PARAVIRT_TIME_ACCOUNTING, it is brought up to date only at each tick. */
    return bpf_core_field_exists(struct rq, prev_steal_time) ? task->se.cfs_rq->rq->prev_steal_time : 0;
}

INLINE bool has_cpu_quotas(void)
{
    return bpf_core_field_exists(struct cfs_bandwidth, quota);
}

INLINE bool is_throttled(struct task_struct *task)
{
    return has_cpu_quotas() && task->se.cfs_rq->throttle_count > 0;
}

/* Notes the nearest quota above the task, and returns the time for which that has ever throttled. */
INLINE uint64_t read_quota(struct task_struct *task, struct circumstances *circumstances)
{
    if (!has_cpu_quotas())
        return 0;
    struct task_group *group = task->sched_task_group;
    for (int depth = 0; depth < MAX_CGROUP_DEPTH && group; depth++, group = group->parent) {
        if (group->cfs_bandwidth.quota == NO_QUOTA)
            continue;
        circumstances->quota_ns = group->cfs_bandwidth.quota;
        circumstances->period_ns = (uint64_t)group->cfs_bandwidth.period;
        return group->cfs_bandwidth.throttled_time;
    }
    return 0;
}
