/* Begins and ends the watching of a thread. */
#pragma once

#include "bpf/turns.h"

/* Most programs that a server runs have exited by then, and are never looked at. */
#define PROCESS_INTRODUCTION_NS (10 * NS_PER_MS)
#define MAX_CHILD_DEPTH 4
#define MAX_ANCESTORS 32

VERIFIED_ONCE int begin_watching(uint64_t task_address, uint32_t origin, uint32_t quiet)
{
    struct task_struct *task = (struct task_struct *)task_address;
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    uint32_t index = take_index(&free_threads, &threads_used, MAX_THREADS);
    struct thread *thread = bpf_map_lookup_elem(&thread_states, &index);
    if (!thread) {
        count_loss(&losses.loops);
        return 0;
    }
    uint64_t now_ns = bpf_ktime_get_ns();
    struct upid *inner_id = innermost_id(task);
    zero(thread, sizeof *thread);
    thread->index = index;
    thread->bookkeeping.task_address = task_address;
    struct identity *identity = &thread->identity;
    identity->born_ns = now_ns;
    identity->task_start_ns = BPF_CORE_READ(task, start_time);
    identity->process_start_ns = BPF_CORE_READ(leader, start_time);
    identity->exec_count = BPF_CORE_READ(task, self_exec_id);
    identity->pid = visible_id(leader);
    identity->tid = visible_id(task);
    identity->parent_pid = visible_id(BPF_CORE_READ(leader, real_parent, group_leader));
    identity->inner_tid = BPF_CORE_READ(inner_id, nr);
    identity->origin = origin;
    BPF_CORE_READ_STR_INTO(&identity->name, leader, comm);
    thread->progress.since_ns = now_ns;
    thread->progress.activity = ACTIVITY_RUNQUEUE;
    thread->orders.quiet_threads = (uint8_t)quiet;
    if (origin == ORIGIN_FORK || origin == ORIGIN_EXEC)
        thread->orders.introduce_at_ns = now_ns + PROCESS_INTRODUCTION_NS;
    else if (!quiet)
        thread->orders.introduce_at_ns = now_ns;
    thread->life = LIFE_WATCHED;
    int tid = BPF_CORE_READ(task, pid);
    thread->bookkeeping.host_tid = tid;
    if (!add_tid(tid, index)) {
        thread->life = LIFE_FREE;
        bpf_map_push_elem(&free_threads, &index, BPF_ANY);
        count_loss(&losses.loops);
    }
    return 0;
}

/* Its last turn ends here, so a thread that dies in mid-stall still yields that stall. */
VERIFIED_ONCE int end_watching(struct thread *thread, int tid)
{
    if (!thread || !remove_tid(tid, thread->index))
        return 0;
    bump_sequence(thread);
    settle(thread, bpf_ktime_get_ns(), 0);
    end_turn(thread);
    bool is_of_interest = thread->reported || thread->counters_index;
    thread->life = is_of_interest ? LIFE_GONE : LIFE_FREE;
    bump_sequence(thread);
    if (!is_of_interest) {
        uint32_t index = thread->index;
        bpf_map_push_elem(&free_threads, &index, BPF_ANY);
        return 0;
    }
    /* If this is lost, user space's sweep finds the thread. */
    struct record_head *record = bpf_ringbuf_reserve(&record_ring, sizeof *record, 0);
    if (record) {
        fill_head(record, RECORD_GONE, thread);
        bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
    }
    return 0;
}

/* Tells the threads that started this program, perhaps through a shell, its name: they may be waiting for it.
 */
VERIFIED_ONCE int name_child(uint64_t task_address)
{
    struct task_struct *program = (struct task_struct *)task_address, *child = program;
    uint64_t program_start_ns = BPF_CORE_READ(program, start_time);
    for (int depth = 0; depth < MAX_CHILD_DEPTH; depth++) {
        struct task_struct *parent = BPF_CORE_READ(child, real_parent);
        struct thread *thread = thread_with_tid(BPF_CORE_READ(parent, pid));
        if (!thread)
            break;
        bool is_from_this_turn =
            !has_loop(thread) || BPF_CORE_READ(child, start_time) >= thread->progress.turn_start_ns;
        if (is_from_this_turn && program_start_ns >= thread->circumstances.child_start_ns) {
            BPF_CORE_READ_STR_INTO(&thread->circumstances.child_name, program, comm);
            thread->circumstances.child_start_ns = program_start_ns;
        }
        child = parent;
    }
    return 0;
}

VERIFIED_ONCE int is_root(uint64_t task_address)
{
    struct task_struct *task = (struct task_struct *)task_address;
    int32_t pid = visible_id(BPF_CORE_READ(task, group_leader));
    return bpf_map_lookup_elem(&root_pids, &pid) != NULL;
}

/* Never looplag itself, even where a target is its ancestor. */
INLINE bool descends_from_root(uint64_t task_address)
{
    struct task_struct *task = (struct task_struct *)task_address;
    int our_tgid = (int)(bpf_get_current_pid_tgid() >> 32);
    for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
        int tgid = BPF_CORE_READ(task, tgid);
        if (tgid == 0 || tgid == our_tgid)
            return false;
        if (is_root((uint64_t)task))
            return true;
        task = BPF_CORE_READ(task, real_parent);
    }
    return false;
}
