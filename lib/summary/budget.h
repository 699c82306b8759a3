/* What a gate allows, as set on the command line or in a budget file. Both use the same keys. */
#pragma once

#include "model/event.h"

#define BUDGET_FILE_MAX_BYTES (256 * 1024)

typedef enum {
    BUDGET_DELAY,       /* a percentile of delay, in ns */
    BUDGET_MAX,         /* the longest turn, in ns */
    BUDGET_STALLS,      /* a count */
    BUDGET_UTILIZATION, /* from 0 to 1 */
} BudgetKind;

typedef struct {
    BudgetKind kind;
    double percentile; /* for BUDGET_DELAY: 99.9 */
    double limit;      /* the most that passes */
} Budget;

typedef struct {
    GArray *budgets; /* of Budget, in the order of a report */
    bool wall;       /* judge wall time, not own time */
    uint64_t warmup_ns;
    GPtrArray *ignore; /* patterns of accepted culprits */
    GPtrArray *only;   /* patterns of the programs or scripts to judge */
} Rules;

Rules *rules_new(void);
void rules_free(Rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_free)

/* `key` is "p99" or any other percentile, "max", "stalls", "utilization", "wall", "warmup", "ignore" or
 * "only". The last two add to a list; the others replace an earlier value. */
bool rules_set(Rules *rules, const char *key, const char *value, GError **error);
bool rules_read_file(Rules *rules, const char *path, GError **error);
/* With no budget set, sets a p99 of 10 ms. */
void rules_complete(Rules *rules);
/* A stall that is longer than this and has not ended by the end of the run is a hang. */
uint64_t rules_hang_ns(const Rules *rules);
/* The threshold for a live run: `asked_ns`, lowered so that a turn over `max` has a stack. */
uint64_t rules_threshold_ns(const Rules *rules, uint64_t asked_ns);

/* Whether an `ignore` pattern names the stall's culprit, or the application's call that led to it. */
bool rules_ignore_stall(const Rules *rules, const Stall *stall);
/* Why the loop is listed and not judged, or NULL if it is judged. */
const char *rules_exemption(const Rules *rules, const Loop *loop);

typedef struct {
    char text[32];
} BudgetText;

/* "p99.9 delay", "longest turn". */
BudgetText budget_name(const Budget *budget);
/* A limit or a measurement in the budget's unit: "10.0 ms", "3", "70%". */
BudgetText budget_amount(const Budget *budget, double amount);
