/* What changed between two runs by more than their noise. docs/ci.md gives the rules. */
#pragma once

#include "summary/evidence.h"

/* From the most alarming. */
typedef enum {
    CHANGE_NEW,
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_GONE,
    CHANGE_NONE,
    CHANGE_UNKNOWN, /* too little data to tell from noise */
    CHANGE_COUNT,
} Change;
extern const char *const change_names[CHANGE_COUNT];

/* The maximum is one event and has no spread; it shows through its culprit. */
#define COMPARED_RANKS RANK_MAX

typedef struct {
    uint64_t old_ns, new_ns;
    Range old_range, new_range; /* not with CHANGE_UNKNOWN */
    Change change;
} PercentileChange;

typedef struct {
    char *old_label, *new_label; /* one is NULL for a program that only one run has: it has no percentiles */
    PercentileChange percentiles[COMPARED_RANKS];
} ProgramChange;

/* The stalls of one function, on all of its lines. */
typedef struct {
    const Culprit *heaviest; /* NULL where the run has none */
    uint64_t count, mean_ns, longest_ns;
} FunctionStalls;

typedef struct {
    FunctionStalls before, after;
    Change change;
} CulpritChange;

typedef struct {
    bool wall;
    uint64_t old_length_ns, new_length_ns;
    GArray *programs; /* of ProgramChange */
    GArray *culprits; /* of CulpritChange, by Change, then the heaviest first */
    guint worse, better;
    bool has_percentiles;                   /* some program was in both runs for long enough */
    GPtrArray *old_culprits, *new_culprits; /* own what `culprits` points to */
} Comparison;

/* Both must have the same rules. */
Comparison *comparison_new(const Evidence *old_run, const Evidence *new_run);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
