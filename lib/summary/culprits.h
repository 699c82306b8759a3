/* Stalls grouped by the line that blocked; in a dependency, by its function and the line that called it. */
#pragma once

#include "summary/seen.h"

typedef struct {
    const Frame *frame;  /* NULL: the stalls of one cause that have no culprit */
    const Frame *caller; /* the application's line that called a dependency; part of the group's identity */
    Cause cause;         /* the cause whose stalls blocked longest */
    bool excused;        /* excused stalls make groups of their own */
    StallTally tally;
    const SeenStall *longest; /* for its stack, detail, api and advice; it owns the frames above */
    uint64_t latest_at_ns;
} Culprit;

/* Past this many lines, stalls on a new line are grouped by cause. */
#define CULPRITS_MAX 20000

typedef struct Culprits Culprits;

Culprits *culprits_new(void);
void culprits_free(Culprits *culprits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Culprits, culprits_free)
void culprits_add(Culprits *culprits, const SeenStall *seen);
/* A new array of Culprit *, most blocked time first, that depends on nothing else. It also counts `extra`, an
 * array of SeenStall * or NULL. */
GPtrArray *culprits_ranked(const Culprits *culprits, const GPtrArray *extra);

/* Of a Culprit. It stays the same as stalls join the group. */
guint culprit_hash(gconstpointer data);
/* The frame's label, or words for a group that has none: "waiting for a CPU". */
char *culprit_label(const Culprit *culprit);
/* "running on the CPU", "file I/O", "waiting for a CPU". */
const char *cause_phrase(Cause cause);
