/* One run as a gate or a diff sees it: the summary of the loops and the time that the rules select, and what
 * a summary leaves out but a verdict needs. */
#pragma once

#include "summary/budget.h"
#include "summary/spread.h"
#include "summary/summary.h"

typedef struct {
    Event announcement;    /* the latest LOOP */
    const char *exemption; /* from rules_exemption */
    Stall *ongoing;        /* or NULL; a start-up too */
    uint64_t open_ns;      /* the age of the turn in progress at the end of the latest interval */
    bool ended;
} LoopState;

/* Only evidence_add writes to it. */
typedef struct {
    const Rules *rules;
    Summary *summary;
    GTree *loops;                      /* id -> LoopState, judged or not */
    GHashTable *spreads;               /* loop_label -> Spread */
    uint64_t mark_ns[MARK_KIND_COUNT]; /* 0 until it is seen */
    uint64_t latest_ns;                /* the end of the latest interval */
    uint64_t lost_loops; /* in the whole run: one lost before the load is still missing under it */
} Evidence;

/* `rules` must outlive it. */
Evidence *evidence_new(const Rules *rules);
void evidence_free(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)

/* An EventFunc whose `data` is the Evidence, for the events of one run. */
void evidence_add(const Event *event, void *data);

/* Of LoopState *, in order of appearance. The array is the caller's. */
GPtrArray *evidence_loops(const Evidence *evidence);
/* All the loops with this label, merged: a program has other process ids in each run. */
Figures *evidence_program_figures(const Evidence *evidence, const char *label);
/* Whether a loop that the rules select has got as far as polling. */
bool evidence_has_polling_loop(const Evidence *evidence);
/* A stall's length, and the delay, in the kind of time that the rules judge. */
uint64_t evidence_stall_ns(const Evidence *evidence, const Stall *stall);
Measure evidence_measure(const Evidence *evidence);
