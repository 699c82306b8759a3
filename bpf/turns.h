/* Accounts for a thread's time, and ends its turns.
 *
 * Only a wait's entry is hooked. A turn starts there, provisionally: if the thread then sleeps in the wait,
 * that turn is dropped and the next starts at the wake-up. This halves the cost of a poll. */
#pragma once

#include "bpf/timers.h"
#include "bpf/waits.h"

INLINE void start_turn(struct thread *thread, bool woken)
{
    thread->progress.turn_start_ns = thread->progress.since_ns;
    thread->progress.turn_times = thread->progress.times;
    thread->progress.woken = woken;
}

/* The kernel adds up steal in the tick, after our hook, so a theft is first booked as time on the CPU. */
INLINE void rebook_as_stolen(struct progress *progress, uint64_t stolen_ns)
{
    uint64_t booked_ns = progress->times.ns[ACTIVITY_CPU] - progress->turn_times.ns[ACTIVITY_CPU];
    if (stolen_ns > booked_ns)
        stolen_ns = booked_ns;
    progress->times.ns[ACTIVITY_CPU] -= stolen_ns;
    progress->times.ns[ACTIVITY_RUNQUEUE] += stolen_ns;
}

/* Books the time since the last event to the activity that it was spent in. `diverted_ns` of it go to the
 * machine instead: steal from the CPU, throttling from the run queue. */
VERIFIED_ONCE int settle(struct thread *thread, uint64_t now_ns, uint64_t diverted_ns)
{
    if (!thread)
        return 0;
    struct progress *progress = &thread->progress;
    if (now_ns < progress->since_ns)
        now_ns = progress->since_ns;
    uint64_t spent_ns = now_ns - progress->since_ns;
    uint32_t activity = account_of(thread, spent_ns);
    if (diverted_ns > spent_ns) {
        if (activity == ACTIVITY_CPU)
            rebook_as_stolen(progress, diverted_ns - spent_ns);
        diverted_ns = spent_ns;
    }
    progress->times.ns[activity == ACTIVITY_CPU ? ACTIVITY_RUNQUEUE : ACTIVITY_THROTTLED] += diverted_ns;
    barrier_var(activity);
    progress->times.ns[activity % ACTIVITY_COUNT] += spent_ns - diverted_ns;
    progress->since_ns = now_ns;
    return 0;
}

/* Ends a sleep. */
VERIFIED_ONCE int wake(struct thread *thread, uint64_t now_ns)
{
    if (!thread || !is_asleep(thread->progress.activity))
        return 0;
    settle(thread, now_ns, 0);
    if (thread->progress.activity == ACTIVITY_IDLE)
        start_turn(thread, true);
    thread->progress.activity = ACTIVITY_RUNQUEUE;
    return 0;
}

/* Brings the books of the running thread up to now. They may say that it is not running, if it was woken
 * while the iterator was adding it. */
INLINE void settle_running(struct thread *thread, struct task_struct *task, uint64_t now_ns)
{
    uint64_t total_steal_ns = steal_ns(task);
    uint64_t stolen_ns = total_steal_ns - thread->bookkeeping.steal_ns;
    thread->bookkeeping.steal_ns = total_steal_ns;
    if (thread->progress.activity != ACTIVITY_CPU) {
        wake(thread, now_ns);
        stolen_ns = 0;
    }
    settle(thread, now_ns, stolen_ns);
    thread->progress.activity = ACTIVITY_CPU;
}

INLINE uint64_t turn_age_ns(const struct thread *thread)
{
    return thread->progress.since_ns - thread->progress.turn_start_ns;
}

VERIFIED_ONCE int send_stall(struct thread *thread)
{
    if (!thread)
        return 0;
    struct stall_record *record = bpf_ringbuf_reserve(&record_ring, sizeof *record, 0);
    if (!record) {
        count_loss(&losses.stalls);
        return 0;
    }
    fill_head(&record->head, RECORD_STALL, thread);
    record->circumstances = thread->circumstances;
    record->deadline_ns = 0;
    /* The stall may have been the timer's own callback, which only its stacks can tell. */
    if (thread->bookkeeping.deadline_ns <= thread->progress.since_ns) {
        record->deadline_ns = thread->bookkeeping.deadline_ns;
        thread->bookkeeping.deadline_ns = 0;
    }
    bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
    return 0;
}

/* The books must be settled. */
VERIFIED_ONCE int end_turn(struct thread *thread)
{
    if (!thread || !is_in_turn(thread))
        return 0;
    struct progress *progress = &thread->progress;
    uint64_t wall_ns = turn_age_ns(thread);
    uint64_t own_ns = wall_ns - (machine_ns(&progress->times) - machine_ns(&progress->turn_times));
    struct loop_counters *loop = counters_of(thread);
    if (loop) {
        count_duration(&loop->turn, wall_ns);
        count_duration(&loop->own_turn, own_ns);
    }
    if (wall_ns > settings.threshold_ns)
        send_stall(thread);
    progress->turn_start_ns = 0;
    return 0;
}

/* A thread that has closed its loop's descriptor has left the loop: what it does next is no stall. */
INLINE void notice_closed_loop(struct thread *thread, struct task_struct *task)
{
    if (!has_loop(thread) || !(is_in_void_turn(thread) || loop_was_closed(thread, task)))
        return;
    end_turn(thread);
    thread->candidate.closed = true;
}

/* The current thread is entering a wait. */
INLINE void enter_wait(struct thread *thread, struct task_struct *task, const struct call *call)
{
    struct wait wait;
    read_wait(call, &wait);
    if (wait.kind == WAIT_NONE || thread->orders.ignored)
        return;
    bool is_return = same_wait(&thread->candidate.wait, &wait) && !thread->candidate.closed;
    /* A busy io_uring loop only ever submits, so any entry is a return; but only a real wait starts one. */
    bool can_start = wait.kind != WAIT_IO_URING ||
                     ((call->arguments[3] & IORING_ENTER_GETEVENTS) && (uint32_t)call->arguments[2]);
    if (is_return && is_rejected(thread)) {
        if (wait.stack_pointer <= thread->candidate.wait.stack_pointer)
            return;
        is_return = false;
    }
    if (!is_return && !can_start)
        return;

    bump_sequence(thread);
    settle_running(thread, task, bpf_ktime_get_ns());
    if (is_return) {
        end_turn(thread);
        if (thread->bookkeeping.deadline_ns || thread->bookkeeping.timerfd_count)
            count_due_timers(thread);
        thread->candidate.returns++;
    } else {
        notice_closed_loop(thread, task);
        is_return = displaces_candidate(thread, &wait);
        if (is_return)
            nominate(thread, task, &wait);
    }
    if (is_return) {
        uint64_t timeout = timeout_ns(call);
        if (!call->restarted)
            thread->bookkeeping.deadline_ns = timeout ? thread->progress.since_ns + timeout : 0;
        thread->bookkeeping.rival_streak = 0;
        start_turn(thread, false);
    }
    bump_sequence(thread);
}

/* The thread has gone to sleep in its loop's wait. */
INLINE void go_idle(struct thread *thread)
{
    if (thread->progress.woken || turn_age_ns(thread) > settings.threshold_ns)
        end_turn(thread);
    thread->progress.turn_start_ns = 0;
    thread->progress.activity = ACTIVITY_IDLE;
}
