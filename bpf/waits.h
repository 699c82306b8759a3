/* Which of a thread's waits is its loop's. The probe picks a candidate at once, so that no turn is missed;
 * user space, which can read stacks, then accepts or rejects it. */
#pragma once

#include "bpf/task.h"

#define STACK_OBJECT_REACH (1 << 20)
#define LIBC_FRAME_BYTES 128
#define HEAP_OBJECT 1
#define REGISTERED_RING (1ULL << 32)
#define PROMPT_CANDIDATES 16
#define CANDIDATE_BACKOFF_NS (20 * NS_PER_MS)

INLINE enum wait_kind wait_kind_of(int32_t syscall)
{
    switch (syscall) {
    case SYSCALL_epoll_wait:
    case SYSCALL_epoll_pwait:
    case SYSCALL_epoll_pwait2:
        return WAIT_EPOLL;
    case SYSCALL_poll:
    case SYSCALL_ppoll:
        return WAIT_POLL;
    case SYSCALL_select:
    case SYSCALL_pselect6:
        return WAIT_SELECT;
    case SYSCALL_io_uring_enter:
        return WAIT_IO_URING;
    default:
        return WAIT_NONE;
    }
}

INLINE bool has_descriptor(uint32_t kind)
{
    return kind >= WAIT_IO_URING;
}

INLINE void read_wait(const struct call *call, struct wait *wait)
{
    *wait = (struct wait){call->stack_pointer, call->pc, (uint32_t)call->arguments[0],
                          wait_kind_of(call->number), call->number};
    if (wait->kind == WAIT_IO_URING && (call->arguments[3] & IORING_ENTER_REGISTERED_RING))
        wait->object |= REGISTERED_RING;
    if (has_descriptor(wait->kind))
        return;
    /* A set on the stack tells two calls at one depth apart. One on the heap moves as it grows. */
    uint64_t set = wait->kind == WAIT_POLL ? call->arguments[0] : call->arguments[1];
    wait->object = !set || set - call->stack_pointer < STACK_OBJECT_REACH ? set : HEAP_OBJECT;
}

INLINE bool same_wait(const struct wait *a, const struct wait *b)
{
    if (a->kind == WAIT_NONE || a->kind != b->kind || a->object != b->object)
        return false;
    if (has_descriptor(a->kind) || a->stack_pointer == b->stack_pointer)
        return true;
    /* glibc makes the call from another instruction, a little deeper, once there is a second thread. */
    return a->syscall == b->syscall && a->pc != b->pc &&
           a->stack_pointer - b->stack_pointer + LIBC_FRAME_BYTES <= 2 * LIBC_FRAME_BYTES;
}

INLINE uint64_t operations_of_wait(struct task_struct *task, const struct wait *wait)
{
    return has_descriptor(wait->kind) ? file_operations_of(file_at(task, wait->object)) : 0;
}

INLINE bool loop_was_closed(struct thread *thread, struct task_struct *task)
{
    return operations_of_wait(task, &thread->candidate.wait) != thread->candidate.file_operations;
}

/* How many times in a row another wait must be entered to displace the candidate: more for each time that
 * the candidate was returned to, and more if it is deeper in the stack, where nested waits are. */
INLINE uint64_t streak_to_displace(const struct candidate *candidate, const struct wait *rival)
{
    uint64_t standing = 1 + candidate->returns;
    if (has_descriptor(rival->kind) && rival->kind > candidate->wait.kind)
        return 1;
    if (has_descriptor(candidate->wait.kind) && rival->kind < candidate->wait.kind)
        return 256 * standing;
    if (rival->stack_pointer > candidate->wait.stack_pointer)
        return 2 * standing;
    return (candidate->found_asleep ? 256 : 4) * standing;
}

/* A thread that polls sockets from many places is tried ever more rarely, but may yet start a loop. */
INLINE bool may_try_another_poll(const struct thread *thread)
{
    const struct candidate *candidate = &thread->candidate;
    return candidate->serial < PROMPT_CANDIDATES ||
           thread->progress.since_ns - candidate->since_ns > candidate->serial * CANDIDATE_BACKOFF_NS;
}

VERIFIED_ONCE int displaces_candidate(struct thread *thread, const struct wait *wait)
{
    if (!thread || !wait)
        return false;
    if (!has_loop(thread))
        return has_descriptor(wait->kind) || may_try_another_poll(thread);
    if (thread->orders.pinned_serial == thread->candidate.serial)
        return false;
    struct bookkeeping *books = &thread->bookkeeping;
    if (!same_wait(&books->rival, wait)) {
        books->rival = *wait;
        books->rival_streak = 0;
    }
    return ++books->rival_streak >= streak_to_displace(&thread->candidate, wait);
}

INLINE void nominate(struct thread *thread, struct task_struct *task, const struct wait *wait)
{
    struct candidate *candidate = &thread->candidate;
    /* A loop that is closed and made again in the same place, as by asyncio.run, is the same loop. */
    bool is_reopened = candidate->wait.kind == wait->kind &&
                       candidate->wait.stack_pointer == wait->stack_pointer && has_descriptor(wait->kind) &&
                       !has_loop(thread) &&
                       (is_rejected(thread) || thread->orders.pinned_serial == candidate->serial);
    candidate->wait = *wait;
    candidate->file_operations = operations_of_wait(task, wait);
    candidate->closed = false;
    thread->progress.turn_start_ns = 0;
    thread->bookkeeping.deadline_ns = 0;
    if (is_reopened)
        return;
    candidate->since_ns = thread->progress.since_ns;
    candidate->times = thread->progress.times;
    candidate->returns = 0;
    candidate->found_asleep = candidate->seen_running = candidate->seen_idle = false;
    candidate->serial++;
}
