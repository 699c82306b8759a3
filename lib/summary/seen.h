/* The loops, processes and stalls that a summary has seen, with their totals. Only the summary writes to
 * them.
 *
 * Summary time (`at_ns`, `from_ns`, `to_ns`) counts from the start of the first run, so that recordings with
 * different clocks share one axis. */
#pragma once

#include "model/event.h"

/* Start-up and excused stalls are in no tally. */
typedef struct {
    uint64_t count;
    uint64_t own_count; /* those that pass the threshold in own time too */
    uint64_t blocked_ns, own_ns;
    uint64_t longest_ns, longest_own_ns;
    uint64_t count_by_cause[CAUSE_COUNT]; /* by each stall's cause */
    uint64_t time_ns[CAUSE_COUNT];        /* the sum of the stalls' time splits */
} StallTally;

typedef struct {
    int32_t pid;
    uint64_t observed_ns;
    ProcessInterval total; /* sums; rss_bytes and pool_threads are the peaks */
    ProcessInterval latest;
    uint64_t latest_ns; /* the length of the latest interval */
} SeenProcess;

/* The share of time for which the pool was saturated, from 0 to 1. */
double process_pool_saturation(const SeenProcess *process);
/* Whether that is enough to matter: work then queues for the pool, however healthy the loop is. */
bool process_pool_is_saturated(const SeenProcess *process);
/* The kind of work that kept the pool busiest. */
PoolWork process_pool_main_work(const SeenProcess *process);

/* Reference-counted and immutable. */
typedef struct {
    const Stall *stall;
    const Loop *loop;
    uint32_t loop_key;
    uint64_t at_ns;  /* its start, in summary time */
    int64_t wall_ns; /* its start, in CLOCK_REALTIME */
    bool over_in_own_time;
    bool excused; /* by SummaryOptions.excuse_stall */
} SeenStall;

/* Copies `fields`, taking its own references. */
SeenStall *seen_stall_new(const SeenStall *fields);
SeenStall *seen_stall_ref(const SeenStall *seen);
void seen_stall_unref(gpointer seen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SeenStall, seen_stall_unref)
void stall_tally_add(StallTally *tally, const SeenStall *seen);

typedef struct {
    uint32_t key; /* from 1; unlike a Loop's id, unique across recordings */
    const Loop *loop;
    const SeenProcess *process;
    bool ended;
    TurnLength open;          /* the age of a turn in progress at the end of the latest interval */
    const SeenStall *ongoing; /* or NULL */
    StallTally ended_stalls;  /* only ever grows; summary_tally adds the ongoing one */
} SeenLoop;

/* "node server.js", or "redis-server". */
char *loop_label(const Loop *loop);
Loop *loop_ref(const Loop *loop);
void loop_unref(const Loop *loop);
