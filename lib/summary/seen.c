#include "summary/seen.h"

#include "model/duration.h"

/* Work that arrives in this share of the time finds no free thread. */
#define SATURATED_SHARE 0.1

double process_pool_saturation(const SeenProcess *process)
{
    return share_of(process->total.pool_saturated_ns, process->observed_ns);
}

bool process_pool_is_saturated(const SeenProcess *process)
{
    return process_pool_saturation(process) >= SATURATED_SHARE;
}

PoolWork process_pool_main_work(const SeenProcess *process)
{
    PoolWork busiest = POOL_OTHER;
    for (PoolWork work = 0; work < POOL_WORK_COUNT; work++)
        if (process->total.pool_busy_ns[work] > process->total.pool_busy_ns[busiest])
            busiest = work;
    return busiest;
}

Loop *loop_ref(const Loop *loop)
{
    return event_copy(&(Event){.kind = EVENT_LOOP, .loop = (Loop *)loop}).loop;
}

void loop_unref(const Loop *loop)
{
    event_clear(&(Event){.kind = EVENT_LOOP, .loop = (Loop *)loop});
}

SeenStall *seen_stall_new(const SeenStall *fields)
{
    SeenStall *seen = g_rc_box_new(SeenStall);
    *seen = *fields;
    stall_ref(seen->stall);
    loop_ref(seen->loop);
    return seen;
}

SeenStall *seen_stall_ref(const SeenStall *seen)
{
    return seen ? g_rc_box_acquire((SeenStall *)seen) : NULL;
}

static void seen_stall_clear(gpointer data)
{
    SeenStall *seen = data;
    stall_unref((Stall *)seen->stall);
    loop_unref(seen->loop);
}

void seen_stall_unref(gpointer seen)
{
    if (seen)
        g_rc_box_release_full(seen, seen_stall_clear);
}

void stall_tally_add(StallTally *tally, const SeenStall *seen)
{
    const Stall *stall = seen->stall;
    uint64_t own_ns = stall_own_ns(stall);
    tally->count++;
    tally->own_count += seen->over_in_own_time;
    tally->blocked_ns += stall->duration_ns;
    tally->own_ns += own_ns;
    tally->longest_ns = MAX(tally->longest_ns, stall->duration_ns);
    tally->longest_own_ns = MAX(tally->longest_own_ns, own_ns);
    tally->count_by_cause[stall->cause]++;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        tally->time_ns[cause] += stall->time_ns[cause];
}

char *loop_label(const Loop *loop)
{
    return g_strconcat(loop->program, *loop->script ? " " : NULL, loop->script, NULL);
}
