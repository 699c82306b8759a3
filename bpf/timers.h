/* Deadlines that a loop gives the kernel, and how late it is free to serve them. */
#pragma once

#include "bpf/counters.h"
#include "bpf/task.h"

#define LONGEST_TIMEOUT_S (1ULL << 32)

INLINE uint64_t timeout_in_ms(uint64_t argument)
{
    return (int)argument > 0 ? (uint32_t)argument * NS_PER_MS : 0;
}

/* From a timespec, or a timeval whose fraction is in units of `unit_ns`. */
INLINE uint64_t timeout_at(uint64_t address, uint64_t unit_ns)
{
    uint64_t parts[2] = {0};
    if (address)
        bpf_probe_read_user(parts, sizeof parts, (void *)address);
    return parts[0] < LONGEST_TIMEOUT_S ? parts[0] * NS_PER_S + parts[1] * unit_ns : 0;
}

INLINE uint64_t io_uring_timeout(const struct call *call)
{
    const uint64_t timespec_offset = 16; /* in struct io_uring_getevents_arg */
    uint32_t flags = (uint32_t)call->arguments[3];
    uint64_t address = 0;
    if ((flags & IORING_ENTER_EXT_ARG) && !(flags & ~IORING_ENTER_KNOWN_FLAGS))
        bpf_probe_read_user(&address, sizeof address, (void *)(call->arguments[4] + timespec_offset));
    return timeout_at(address, 1);
}

/* 0 where the wait has no timeout, or one of zero: neither is a deadline. */
VERIFIED_ONCE uint64_t timeout_ns(const struct call *call)
{
    if (!call)
        return 0;
    switch (call->number) {
    case SYSCALL_epoll_wait:
    case SYSCALL_epoll_pwait:
        return timeout_in_ms(call->arguments[3]);
    case SYSCALL_epoll_pwait2:
        return timeout_at(call->arguments[3], 1);
    case SYSCALL_poll:
        return timeout_in_ms(call->arguments[2]);
    case SYSCALL_ppoll:
        return timeout_at(call->arguments[2], 1);
    case SYSCALL_select:
        return timeout_at(call->arguments[4], 1000);
    case SYSCALL_pselect6:
        return timeout_at(call->arguments[4], 1);
    default:
        return io_uring_timeout(call);
    }
}

/* Only the descriptor is noted. Its deadline is read from the kernel when it has fired, which covers
 * every clock, absolute times, periods and disarming. */
INLINE void note_timerfd(struct thread *thread, struct task_struct *task, uint32_t fd)
{
    struct bookkeeping *books = &thread->bookkeeping;
    for (uint32_t i = 0; i < MAX_TIMERFDS; i++)
        if (books->timerfds[i].file_operations && books->timerfds[i].fd == fd)
            return;
    books->timerfds[books->timerfd_count++ % MAX_TIMERFDS] =
        (struct timerfd_note){.file_operations = file_operations_of(file_at(task, fd)), .fd = fd};
}

VERIFIED_ONCE int count_timerfd(struct thread *thread, uint32_t which)
{
    if (!thread)
        return 0;
    struct timerfd_note *note = &thread->bookkeeping.timerfds[which % MAX_TIMERFDS];
    if (!note->file_operations)
        return 0;
    struct file *file = file_at((struct task_struct *)thread->bookkeeping.task_address, note->fd);
    struct timerfd_ctx *timer = BPF_CORE_READ(file, private_data);
    if (file_operations_of(file) != note->file_operations || !BPF_CORE_READ(timer, ticks))
        return 0;
    uint64_t expiry_ns = (uint64_t)BPF_CORE_READ(timer, t.tmr._softexpires);
    uint64_t deadline_ns = expiry_ns - (uint64_t)BPF_CORE_READ(timer, t.tmr.base, offset);
    uint64_t now_ns = thread->progress.since_ns;
    /* An absolute time in the past means "now", not a timer that is years late. */
    if (expiry_ns == note->counted_deadline_ns || deadline_ns > now_ns ||
        deadline_ns < thread->candidate.since_ns)
        return 0;
    note->counted_deadline_ns = expiry_ns;
    count_lateness(thread, now_ns - deadline_ns);
    return 0;
}

/* The loop is free now: it is entering its wait, or running again after it. */
VERIFIED_ONCE int count_due_timers(struct thread *thread)
{
    if (!thread)
        return 0;
    struct bookkeeping *books = &thread->bookkeeping;
    if (books->deadline_ns && books->deadline_ns <= thread->progress.since_ns) {
        count_lateness(thread, thread->progress.since_ns - books->deadline_ns);
        books->deadline_ns = 0;
    }
    if (books->timerfd_count)
        for (uint32_t i = 0; i < MAX_TIMERFDS; i++)
            count_timerfd(thread, i);
    return 0;
}
