/* A run held against its budgets. */
#pragma once

#include "summary/comparison.h"

typedef enum { OUTCOME_PASSED, OUTCOME_FAILED, OUTCOME_NO_VERDICT, OUTCOME_COMMAND_FAILED } Outcome;

typedef struct {
    const Budget *budget;
    double own, wall; /* in the budget's unit */
    bool over;
} Check;

typedef struct {
    const Loop *loop;
    GArray *checks;    /* of Check; empty for a loop that never polled */
    const Stall *hang; /* or NULL */
    bool failed;
} JudgedLoop;

typedef struct {
    char *label;
    const char *reason;
    guint loops;
} Exempt;

typedef struct {
    const Culprit *culprit;
    uint64_t count, total_ns, longest_ns; /* in the kind of time that is judged */
    bool guilty;                          /* it broke a budget, hung, or is worse than in the baseline */
} Suspect;

typedef struct {
    Outcome outcome;
    bool wall, under_load;
    uint64_t length_ns, threshold_ns;
    GArray *loops;          /* of JudgedLoop, those that failed first */
    GArray *exempt;         /* of Exempt */
    GArray *suspects;       /* of Suspect: the guilty, the rest, then the accepted; each by total time */
    GPtrArray *gaps;        /* of char *: why the run cannot pass, whatever was measured */
    Comparison *comparison; /* with the baseline, or NULL */
    const SeenStall *longest_startup; /* or NULL */
    GPtrArray *culprits, *startups;   /* own what the above point to */
} Judgement;

/* `baseline` may be NULL. The evidence must outlive the judgement. */
Judgement *judgement_new(const Evidence *evidence, const Evidence *baseline);
void judgement_free(Judgement *judgement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Judgement, judgement_free)

/* Of char *: the reasons why the run is no whole measurement. Empty if it is one. */
GPtrArray *evidence_gaps(const Evidence *evidence);
