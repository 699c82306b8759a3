/* Weighs one thread's samples by the time that each stands for, in bounded memory.
 *
 * CPU time is shared between neighbouring CPU samples. A sleep's sample weighs as much as that sleep lasted.
 * Both are measured on the probe's own totals, so that the weights add up to the truth. */
#pragma once

#include "bpf/abi.h"
#include "stack/stack_reader.h"

/* The samples that agree in all of this. */
typedef struct {
    Stack *stack;
    Cause cause;
    Phase phase;
    char *detail, *api;
    bool frames_missing;
    uint64_t cpu_ns, sleep_ns;
    uint64_t brief_sleep_ns; /* the part of sleep_ns that came in brief sleeps */
} Share;

/* What the order of the samples tells. */
typedef struct {
    uint32_t samples;
    uint32_t with_callback, callback_changes, callback_run, longest_callback_run;
    uint64_t callback_id;
    uint64_t last_sample_ns;
    uint64_t timers_from_ns; /* about when the timers phase began; 0 if it was not seen */
    bool parked;             /* its last sleep was that of a thread with no work */
} Sequence;

typedef struct Tally Tally;

/* With `idle_is_sleep`, time in the candidate's wait counts too: that wait turned out to be nested. */
Tally *tally_new(uint64_t start_ns, const struct times *start, bool idle_is_sleep);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

uint64_t tally_start_ns(const Tally *tally);
const Sequence *tally_sequence(const Tally *tally);
void tally_add(Tally *tally, const struct sample_record *sample, const Reading *reading);

/* The Shares as they stand at `end`, whose strings and stacks the tally keeps. `unexplained` gets the time,
 * by activity, that no sample stands for. */
GArray *tally_shares(const Tally *tally, const struct times *end, struct times *unexplained);
/* Begins again at `end`. A sleep that is still going on keeps its sample. */
void tally_restart(Tally *tally, uint64_t start_ns, const struct times *start);

/* Fills in why and where, for a stall that starts with the tally and whose length and flags are set. */
void tally_explain(const Tally *tally, const struct times *end, const struct circumstances *circumstances,
                   Stall *stall);
/* Appends its WeightedStacks, at most `limit`, to `profile`. */
void tally_profile(const Tally *tally, const struct times *end, guint limit, GArray *profile);
