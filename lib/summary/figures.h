/* What one loop, or several merged, did in a window. */
#pragma once

#include "histogram/histogram.h"
#include "model/event.h"

typedef enum { RANK_P50, RANK_P90, RANK_P95, RANK_P99, RANK_P999, RANK_MAX, RANK_COUNT } Rank;
extern const char *const rank_names[RANK_COUNT]; /* "p50" ... "p999", "max" */
extern const uint32_t rank_ppm[RANK_COUNT];

typedef enum { MEASURE_DELAY, MEASURE_OWN_DELAY, MEASURE_TURN, MEASURE_TIMER_LATE, MEASURE_COUNT } Measure;
extern const char *const measure_names[MEASURE_COUNT]; /* "delay", "own_delay", "turn", "timer_late" */

typedef enum { HEALTH_UNKNOWN, HEALTH_HEALTHY, HEALTH_DEGRADED, HEALTH_BLOCKED, HEALTH_COUNT } Health;
extern const char *const health_names[HEALTH_COUNT];

typedef struct {
    uint64_t observed_ns; /* summed over the loops */
    uint64_t turns;       /* that ended in the window */
    /* The two delays hold the window's share of each turn, one in progress included: ask them for
     * looplag_histogram_time_above. The other two hold whole durations: ask them by count. */
    looplag_histogram *histograms[MEASURE_COUNT];
} Figures;

Figures *figures_new(void);
void figures_free(Figures *figures);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Figures, figures_free)
void figures_merge(Figures *into, const Figures *from);

/* By time for the two delays, by count for the others. LOOPLAG_PPM gives the maximum. */
uint64_t figures_percentile(const Figures *figures, Measure measure, uint32_t ppm);
/* Both from 0 to 1. */
double figures_utilization(const Figures *figures);
double figures_own_utilization(const Figures *figures);
/* Unknown where nothing was observed. */
Health figures_health(const Figures *figures);
Health health_of_delay(uint64_t p99_ns);
