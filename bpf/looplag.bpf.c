/* The hooks. They measure and never interpret; docs/architecture.md says how they fit together. */
#include "bpf/lives.h"
#include "bpf/sample.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* One body behind the three kinds of syscall hook: it takes all it needs from the task's registers. */
static __attribute__((noinline)) int on_hooked_syscall(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    if (!thread) {
        if (task->pid == self_test_tid)
            self_test_passed = true;
        return 0;
    }
    struct call call;
    read_call(task, &call);
    if (call.number == SYSCALL_timerfd_settime)
        note_timerfd(thread, task, (uint32_t)call.arguments[0]);
    else
        enter_wait(thread, task, &call);
    return 0;
}

#define FENTRY_PROGRAM(name)                        \
    SEC("?fentry") int fentry_##name(void *context) \
    {                                               \
        return on_hooked_syscall();                 \
    }
HOOKED_SYSCALLS(FENTRY_PROGRAM)

SEC("?tracepoint")
int on_tracepoint(void *context)
{
    on_hooked_syscall();
    return 1; /* 0 would hide the event from others who trace it */
}

/* Runs for every syscall on the host. */
SEC("?raw_tp/sys_enter")
int on_any_syscall(uint64_t *arguments)
{
#define IS_SYSCALL(name) || arguments[1] == SYSCALL_##name
    return (false HOOKED_SYSCALLS(IS_SYSCALL)) ? on_hooked_syscall() : 0;
}

INLINE uint32_t at_wait_flag(struct thread *thread, const struct call *call)
{
    struct wait wait = {0};
    read_wait(call, &wait);
    return same_wait(&thread->candidate.wait, &wait) ? SAMPLE_AT_WAIT : 0;
}

INLINE void queue_for_cpu(struct thread *thread, struct task_struct *task)
{
    thread->progress.activity = is_throttled(task) ? ACTIVITY_THROTTLED : ACTIVITY_RUNQUEUE;
    thread->bookkeeping.throttled_ns = read_quota(task, &thread->circumstances);
}

INLINE void fall_asleep(void *context, struct thread *thread, struct task_struct *task)
{
    struct call call;
    read_call(task, &call);
    thread->progress.sleep_syscall = (int16_t)call.number;
    uint32_t at_wait = task->__state & TASK_UNINTERRUPTIBLE ? 0 : at_wait_flag(thread, &call);
    if (at_wait && has_loop(thread)) {
        go_idle(thread);
        maybe_sample(context, thread, task, &call, SAMPLE_ASLEEP | at_wait);
        return;
    }
    notice_closed_loop(thread, task);
    bool sampled = maybe_sample(context, thread, task, &call, SAMPLE_ASLEEP | at_wait);
    thread->progress.activity = sampled ? ACTIVITY_SAMPLED_SLEEP : ACTIVITY_UNSAMPLED_SLEEP;
}

INLINE void switch_out(void *context, struct thread *thread, struct task_struct *task, bool preempted)
{
    if (task->flags & PF_EXITING) {
        end_watching(thread, task->pid);
        return;
    }
    bump_sequence(thread);
    settle_running(thread, task, bpf_ktime_get_ns());
    if (preempted || task->__state == 0)
        queue_for_cpu(thread, task);
    else if (is_stopped(task))
        thread->progress.activity = ACTIVITY_STOPPED;
    else
        fall_asleep(context, thread, task);
    bump_sequence(thread);
}

INLINE void start_running(struct thread *thread, struct task_struct *task)
{
    thread->bookkeeping.steal_ns = steal_ns(task);
    barrier();
    thread->progress.activity = ACTIVITY_CPU;
}

INLINE void switch_in(struct thread *thread, struct task_struct *task)
{
    uint64_t now_ns = bpf_ktime_get_ns();
    struct progress *progress = &thread->progress;
    bump_sequence(thread);
    wake(thread, now_ns);
    bool is_leaving_wait = progress->woken && progress->since_ns == progress->turn_start_ns;
    /* Its group may have been throttled while it queued, by another thread's use. */
    uint64_t throttled_ns = 0;
    if (now_ns - progress->since_ns > NS_PER_MS && thread->circumstances.quota_ns)
        throttled_ns = read_quota(task, &thread->circumstances) - thread->bookkeeping.throttled_ns;
    settle(thread, now_ns, throttled_ns);
    start_running(thread, task);
    if (is_leaving_wait && has_loop(thread))
        count_due_timers(thread);
    bump_sequence(thread);
}

SEC("tp_btf/sched_switch")
int on_switch(uint64_t *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[1];
    struct thread *thread = thread_of(task);
    if (thread && is_in_hook(thread))
        thread->bookkeeping.left_hook_ns = bpf_ktime_get_ns();
    else if (thread)
        switch_out(arguments, thread, task, (uint8_t)arguments[0]);
    task = (struct task_struct *)arguments[2];
    thread = thread_of(task);
    if (thread && is_in_hook(thread))
        thread->bookkeeping.steal_ns =
            steal_ns(task) - (bpf_ktime_get_ns() - thread->bookkeeping.left_hook_ns);
    else if (thread)
        switch_in(thread, task);
    return 0;
}

/* Unlike sched_waking, this fires only once the thread's switch is over, so the two never race. */
SEC("tp_btf/sched_wakeup")
int on_wakeup(uint64_t *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct thread *thread = thread_of(task);
    if (!thread || !is_asleep(thread->progress.activity))
        return 0;
    bump_sequence(thread);
    wake(thread, bpf_ktime_get_ns());
    queue_for_cpu(thread, task);
    bump_sequence(thread);
    return 0;
}

/* Rides the scheduler's tick, so that sampling needs no interrupt of its own. */
SEC("tp_btf/hrtimer_expire_entry")
int on_tick(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    if (!thread || is_in_hook(thread))
        return 0;
    if (task->flags & PF_EXITING)
        return end_watching(thread, task->pid);
    struct call call;
    read_call(task, &call);
    bump_sequence(thread);
    settle_running(thread, task, bpf_ktime_get_ns());
    notice_closed_loop(thread, task);
    maybe_sample(context, thread, task, &call, at_wait_flag(thread, &call));
    bump_sequence(thread);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(uint64_t *arguments)
{
    struct task_struct *parent = (struct task_struct *)arguments[0],
                       *child = (struct task_struct *)arguments[1];
    struct thread *thread = thread_of(parent);
    /* The iterator can find a child before this hook runs. */
    if (!thread || thread_of(child))
        return 0;
    if (child->tgid == parent->tgid)
        begin_watching(address_of(child), ORIGIN_THREAD, thread->orders.quiet_threads);
    else
        begin_watching(address_of(child), ORIGIN_FORK, false);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(uint64_t *arguments)
{
    int tid_before = (int)arguments[1];
    struct thread *thread = thread_with_tid(tid_before);
    if (!thread)
        return 0;
    end_watching(thread, tid_before);
    begin_watching(bpf_get_current_task(), ORIGIN_EXEC, false);
    struct task_struct *task = bpf_get_current_task_btf();
    thread = thread_of(task);
    if (thread)
        start_running(thread, task);
    return name_child(bpf_get_current_task());
}

SEC("tp_btf/sched_process_exit")
int on_exit(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    return thread ? end_watching(thread, task->pid) : 0;
}

/* A thread that is asleep will fire no hook, so its state is taken from the task. The hooks already see the
 * thread, and if one has run, it knows better. */
INLINE void take_first_state(struct thread *thread, struct task_struct *task, const struct call *call)
{
    struct wait wait = {0};
    read_wait(call, &wait);
    bool stopped = is_stopped(task);
    if (thread->sequence)
        return;
    thread->progress.sleep_syscall = (int16_t)call->number;
    if (stopped) {
        thread->progress.activity = ACTIVITY_STOPPED;
    } else if (task->__state == 0) {
        thread->progress.activity =
            BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ? ACTIVITY_CPU : ACTIVITY_RUNQUEUE;
        thread->bookkeeping.steal_ns = steal_ns(task);
    } else if (wait.kind == WAIT_NONE) {
        thread->progress.activity = ACTIVITY_UNSAMPLED_SLEEP;
    } else {
        nominate(thread, task, &wait);
        thread->candidate.found_asleep = true;
        thread->progress.activity = ACTIVITY_IDLE;
    }
}

/* Run by user space: to begin watching the roots and their descendants, or to describe one thread. */
SEC("iter/task")
int visit_task(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || (task->flags & PF_EXITING))
        return 0;
    if (!our_pid_namespace) {
        struct task_struct *self = bpf_get_current_task_btf();
        struct upid *our_id = innermost_id(self);
        our_pid_namespace = (uint64_t)BPF_CORE_READ(our_id, ns);
        our_pid_level = BPF_CORE_READ(self, thread_pid, level);
        self_test_tid = self->pid;
    }
    struct thread *thread = thread_of(task);
    struct call call;
    read_call(task, &call);
    if (!settings.describe_tid) {
        if (thread || !descends_from_root(address_of(task)))
            return 0;
        begin_watching(address_of(task), ORIGIN_ATTACH, false);
        thread = thread_of(task);
        if (!thread)
            return 0;
        thread->reported = true;
        read_call(task, &call);
        take_first_state(thread, task, &call);
        if (task->pid == task->tgid)
            name_child(address_of(task));
        if (task->flags & PF_EXITING)
            end_watching(thread, task->pid);
    } else if (!thread || thread->identity.tid != settings.describe_tid) {
        return 0;
    }
    uint32_t bench_index = iterator_workbench;
    struct workbench *bench = bpf_map_lookup_elem(&workbenches, &bench_index);
    if (!bench)
        return 0;
    struct sample_record *sample = &bench->sample;
    describe(sample, thread, task, &call, SAMPLE_ASLEEP | at_wait_flag(thread, &call));
    if (task->__state == 0)
        sample->flags = 0;
    else
        set_kernel_depth(sample, bpf_get_task_stack(task, sample->kernel_pcs, sizeof sample->kernel_pcs, 0));
    name_subject(sample, address_of(task), settings.describe_fd);
    bpf_seq_write(context->meta->seq, sample, sizeof *sample);
    return 0;
}
