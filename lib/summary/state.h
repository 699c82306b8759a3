/* Inside a summary: summary.c and add_*.c write it, and query.c reads it. */
#pragma once

#include "summary/chart.h"
#include "summary/profile_sum.h"
#include "summary/stall_store.h"
#include "summary/window.h"

typedef struct {
    SeenProcess seen; /* first, so that callers see a SeenProcess */
    guint loops;
    uint64_t interval_number; /* of `latest` */
} TrackedProcess;

typedef struct {
    SeenLoop seen; /* likewise */
    TrackedProcess *process;
    WindowSum all;
    Rolling *rolling; /* NULL without that option, as is `recent` */
    GArray *recent;
    SeenStall *starting; /* a start-up that is still going on */
    GPtrArray *excused;  /* of Stall, until the interval in which each ended; or NULL */
} TrackedLoop;

/* What summary_restart forgets. */
typedef struct {
    Figures *forgotten; /* of the loops that are no longer listed */
    StallTally tally;   /* ended stalls only, like the three below */
    StallStore *stalls;
    Culprits *culprits;
    ProfileSum *stall_profile;
    ProfileSum *busy_profile;
    Timeline *timeline;
    GArray *recent;
    bool has_interval;
} Totals;

struct Summary {
    SummaryOptions options;
    Overview overview;
    Totals totals;
    GPtrArray *loops, *processes, *notices;
    StallStore *startups;
    Event first_run;
    guint ended_runs, ended_loops, notices_by_kind[NOTICE_KIND_COUNT];
    uint32_t last_key;
    uint64_t interval_number;
    uint64_t now_ns; /* the middle of the latest interval */

    /* The current run. */
    Event run;
    uint64_t run_at_ns;
    int64_t wall_offset_ns; /* CLOCK_REALTIME less CLOCK_MONOTONIC */
    bool run_has_ended;
    GHashTable *loops_by_id, *processes_by_pid;

    /* Reused by each interval. */
    Slice slice;
    PointSum merged_point, loop_point;
};

/* Ids and times are those of the current run. */
TrackedLoop *summary_find_loop(const Summary *summary, uint32_t id);
int64_t summary_wall_time(const Summary *summary, uint64_t monotonic_ns);
bool summary_is_in_range(const Summary *summary, uint64_t start_ns, uint64_t end_ns);
bool summary_is_warm(const Summary *summary, const Loop *loop, uint64_t end_ns);

void summary_add_interval(Summary *summary, const Interval *interval);

void summary_add_stall(Summary *summary, const Stall *stall);
void summary_count_stall(Summary *summary, TrackedLoop *tracked, const SeenStall *seen);
void summary_excuse_ongoing(Summary *summary);
void tracked_set_ongoing(TrackedLoop *tracked, const SeenStall *seen);
void tracked_remove_excused_turns(TrackedLoop *tracked, const Interval *interval, Slice *slice);
