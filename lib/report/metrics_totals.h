/* The figures behind the metrics: metrics.c keeps them, and metrics_text.c writes them. */
#pragma once

#include "report/metrics.h"
#include "summary/summary.h"

#define METRICS_BOUND_COUNT 29
/* Bucket i ends at bound i, and the last has no end. */
#define METRICS_BUCKET_COUNT (METRICS_BOUND_COUNT + 1)
extern const uint32_t metrics_bounds_us[METRICS_BOUND_COUNT];

typedef enum {
    COUNTER_OBSERVED_NS,
    COUNTER_BUSY_NS,
    COUNTER_TURNS,
    COUNTER_DELAY_SUM_US, /* over one imagined arrival a millisecond */
    COUNTER_TIMER_LATE_SUM_NS,
    COUNTER_DELAY_NS,                                         /* time, in each bucket */
    COUNTER_TIMERS = COUNTER_DELAY_NS + METRICS_BUCKET_COUNT, /* deadlines, in each bucket */
    COUNTER_STALLS = COUNTER_TIMERS + METRICS_BUCKET_COUNT,   /* of each cause */
    COUNTER_BLOCKED_NS = COUNTER_STALLS + CAUSE_COUNT,        /* of each cause */
    COUNTER_COUNT = COUNTER_BLOCKED_NS + CAUSE_COUNT,
} Counter;

typedef enum { THREAD_MAIN, THREAD_WORKER, THREAD_KIND_COUNT } ThreadKind;

typedef struct {
    bool exists;
    uint64_t counters[COUNTER_COUNT];
    /* At the end of the latest interval. */
    uint64_t loops, stall_age_ns, worst_p99_ns;
} LoopGroup;

/* The processes that run one program and script. */
typedef struct {
    char *program, *script;
    LoopGroup threads[THREAD_KIND_COUNT];
    uint64_t cpu_ns, pool_saturated_ns, pool_busy_ns[POOL_WORK_COUNT];
    /* At the end of the latest interval. */
    uint64_t processes, rss_bytes, pool_threads;
} Service;

struct Metrics {
    Summary *summary;
    GPtrArray *services; /* of Service * */
    GHashTable *loops;   /* a SeenLoop's key to what has been counted of it */
    GPtrArray *culprits; /* of Culprit *, in the last five minutes; NULL before the first interval */
    uint64_t notices[NOTICE_KIND_COUNT];
};
