/* The probe's maps and globals, and the way out to user space. */
#pragma once

#include "bpf/kernel.h"

#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

#define MAP(name, map_type, entries, ...) \
    struct {                              \
        __uint(type, map_type);           \
        __uint(max_entries, entries);     \
        __VA_ARGS__                       \
    } name SEC(".maps")

/* A sample is built here, since it is far larger than a BPF stack. */
struct workbench {
    struct sample_record sample;
    uint8_t payload[MAX_STACK_BYTES + 2 * PAGE_BYTES + SCRIPT_TRACE_BYTES];
    struct script_trace trace;
};

// clang-format off
/* From the host's thread id to an index into `thread_states`. */
MAP(watched_tids, BPF_MAP_TYPE_HASH, MAX_THREADS, __type(key, int); __type(value, uint32_t););
/* The processes that the iterator is to begin watching, with their descendants. */
MAP(root_pids, BPF_MAP_TYPE_HASH, MAX_ROOTS, __type(key, int); __type(value, uint32_t););
MAP(thread_states, BPF_MAP_TYPE_ARRAY, MAX_THREADS, __uint(map_flags, BPF_F_MMAPABLE); __type(key, uint32_t); __type(value, struct thread););
MAP(counter_blocks, BPF_MAP_TYPE_ARRAY, MAX_LOOPS, __uint(map_flags, BPF_F_MMAPABLE); __type(key, uint32_t); __type(value, struct loop_counters););
/* Indexes that were given back. Those never used are handed out in order, by the two totals below. */
MAP(free_threads, BPF_MAP_TYPE_STACK, MAX_THREADS, __type(value, uint32_t););
MAP(free_counters, BPF_MAP_TYPE_STACK, MAX_LOOPS, __type(value, uint32_t););
/* One for each CPU, and a last one for the iterator. */
MAP(workbenches, BPF_MAP_TYPE_ARRAY, 1, __type(key, uint32_t); __type(value, struct workbench););
MAP(record_ring, BPF_MAP_TYPE_RINGBUF, RING_BYTES);
// clang-format on

const volatile uint32_t iterator_workbench;

struct settings settings;
struct losses losses;
uint64_t threads_used, counters_used;
uint64_t sample_budget_ns, last_wakeup_ns;
uint64_t our_pid_namespace, our_pid_level;
/* Shows that the syscall hook fires: it is set when looplag itself makes a hooked call. */
int32_t self_test_tid, self_test_passed;

/* An index below `limit`, or `limit` when none is left. */
INLINE uint32_t take_index(void *free_list, uint64_t *used, uint32_t limit)
{
    uint32_t index = limit;
    if (bpf_map_pop_elem(free_list, &index) == 0)
        return index;
    uint64_t fresh = __sync_fetch_and_add(used, 1);
    return fresh < limit ? (uint32_t)fresh : limit;
}

/* Every context switch on the host asks whether a thread is watched, and a hash lookup is a call. By a thread
 * id's low bits, this holds 0 for none, the index plus 1, or SHARED_SHORTCUT once two threads have met there.
 */
#define SHORTCUTS 32768
#define SHARED_SHORTCUT (~0U)
MAP(shortcuts, BPF_MAP_TYPE_ARRAY, SHORTCUTS, __type(key, uint32_t); __type(value, uint64_t););

INLINE uint64_t *shortcut_for(int tid)
{
    uint32_t key = (uint32_t)tid % SHORTCUTS;
    return bpf_map_lookup_elem(&shortcuts, &key);
}

INLINE bool add_tid(int tid, uint32_t index)
{
    uint64_t *shortcut = shortcut_for(tid);
    if (!shortcut || bpf_map_update_elem(&watched_tids, &tid, &index, BPF_ANY))
        return false;
    if (__sync_val_compare_and_swap(shortcut, 0, index + 1) != 0)
        *shortcut = SHARED_SHORTCUT;
    return true;
}

/* False if another got there first. */
INLINE bool remove_tid(int tid, uint32_t index)
{
    uint64_t *shortcut = shortcut_for(tid);
    if (!shortcut || bpf_map_delete_elem(&watched_tids, &tid))
        return false;
    __sync_val_compare_and_swap(shortcut, index + 1, 0);
    return true;
}

INLINE struct thread *thread_with_tid(int tid)
{
    uint64_t *shortcut = shortcut_for(tid);
    uint32_t found = shortcut ? (uint32_t) * (volatile uint64_t *)shortcut : 0, index = found - 1;
    if (!found)
        return NULL;
    if (found == SHARED_SHORTCUT) {
        uint32_t *mapped = bpf_map_lookup_elem(&watched_tids, &tid);
        if (!mapped)
            return NULL;
        index = *mapped;
    }
    struct thread *thread = bpf_map_lookup_elem(&thread_states, &index);
    return thread && thread->bookkeeping.host_tid == tid ? thread : NULL;
}

INLINE struct thread *thread_of(struct task_struct *task)
{
    struct thread *thread = thread_with_tid(task->pid);
    return thread && thread->identity.task_start_ns == task->start_time ? thread : NULL;
}

/* Called before and after each change, so that user space can tell a torn copy. */
INLINE void bump_sequence(struct thread *thread)
{
    barrier();
    *(volatile uint32_t *)&thread->sequence += 1;
    barrier();
}

/* The syscall hook can be interrupted, or preempted, with the books half written. They are then left alone,
 * and the wait for the CPU is booked later, as if it had been stolen. */
INLINE bool is_in_hook(const struct thread *thread)
{
    return thread->sequence % 2;
}

INLINE void fill_head(struct record_head *head, enum record_kind kind, struct thread *thread)
{
    head->kind = kind;
    head->thread_index = thread->index;
    head->born_ns = thread->identity.born_ns;
    head->time_ns = thread->progress.since_ns;
    head->turn_start_ns = thread->progress.turn_start_ns;
    head->times = thread->progress.times;
    head->turn_times = thread->progress.turn_times;
    head->serial = thread->candidate.serial;
    head->reserved = 0;
    thread->reported = true;
}

INLINE void count_loss(uint64_t *counter)
{
    __sync_fetch_and_add(counter, 1);
}

/* A read that fails fills its destination with zeros: the only memset that BPF has for large objects. */
INLINE void zero(void *object, uint32_t size)
{
    bpf_probe_read_kernel(object, size, NULL);
}
