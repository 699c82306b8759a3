/* Counts turns and timer lateness in memory that user space maps. */
#pragma once

#include "bpf/maps.h"

INLINE void count_duration(struct counters *series, uint64_t duration_ns)
{
    uint64_t units = duration_ns >> COUNTER_UNIT_SHIFT;
    uint64_t shift = looplag_bucket_shift(units, COUNTER_BUCKET_BITS);
    uint64_t index = looplag_bucket_index(units, COUNTER_BUCKET_BITS);
    uint64_t position = (duration_ns >> (shift + COUNTER_UNIT_SHIFT - COUNTER_POSITION_BITS)) &
                        ((1 << COUNTER_POSITION_BITS) - 1);
    barrier_var(index);
    if (index >= COUNTER_BUCKETS)
        index = COUNTER_BUCKETS - 1;
    /* Only the loop's own events write here, and those never overlap. */
    series->buckets[index] += (1ULL << COUNTER_COUNT_SHIFT) + position;
    barrier();
    if (duration_ns > series->max_ns)
        series->max_ns = duration_ns;
}

INLINE struct loop_counters *counters_in_use(struct thread *thread)
{
    uint32_t index = thread->counters_index - 1;
    return bpf_map_lookup_elem(&counter_blocks, &index);
}

VERIFIED_ONCE int take_counters(struct thread *thread)
{
    if (!thread || thread->short_of_counters)
        return 0;
    uint32_t index = take_index(&free_counters, &counters_used, MAX_LOOPS);
    if (index == MAX_LOOPS) {
        thread->short_of_counters = true;
        count_loss(&losses.loops);
    } else {
        thread->counters_index = index + 1;
    }
    return 0;
}

INLINE struct loop_counters *counters_of(struct thread *thread)
{
    if (!thread->counters_index)
        take_counters(thread);
    return counters_in_use(thread);
}

INLINE void count_lateness(struct thread *thread, uint64_t late_ns)
{
    struct loop_counters *loop = counters_of(thread);
    if (loop)
        count_duration(&loop->timer_late, late_ns);
}
