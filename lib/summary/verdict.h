/* What a summary comes to, in plain words. It goes by the worst loop, which merging would dilute. */
#pragma once

#include "summary/summary.h"

typedef struct {
    Health health;       /* unknown: no verdict */
    char *headline;      /* "Blocked: 1 in 100 arrivals waited 212 ms or more ..." */
    GPtrArray *findings; /* of char *, a sentence or two each: the worst culprit, advice, the pool, gaps */
} Verdict;

Verdict *verdict_new(const Summary *summary);
void verdict_free(Verdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verdict, verdict_free)
