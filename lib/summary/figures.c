#include "summary/figures.h"

#include "model/duration.h"
#include "model/slice.h"

#define DEGRADED_FROM_NS (10 * NS_PER_MS)
#define BLOCKED_ABOVE_NS (50 * NS_PER_MS)

const char *const rank_names[] = {"p50", "p90", "p95", "p99", "p999", "max"};
const uint32_t rank_ppm[] = {500000, 900000, 950000, 990000, 999000, LOOPLAG_PPM};
const char *const measure_names[] = {"delay", "own_delay", "turn", "timer_late"};
const char *const health_names[] = {"unknown", "healthy", "degraded", "blocked"};

Figures *figures_new(void)
{
    Figures *figures = g_new0(Figures, 1);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        figures->histograms[measure] = histogram_new();
    return figures;
}

void figures_free(Figures *figures)
{
    for (Measure measure = 0; figures && measure < MEASURE_COUNT; measure++)
        looplag_histogram_free(figures->histograms[measure]);
    g_free(figures);
}

void figures_merge(Figures *into, const Figures *from)
{
    into->observed_ns += from->observed_ns;
    into->turns += from->turns;
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        require_memory(looplag_histogram_merge(into->histograms[measure], from->histograms[measure]));
}

uint64_t figures_percentile(const Figures *figures, Measure measure, uint32_t ppm)
{
    if (measure == MEASURE_DELAY || measure == MEASURE_OWN_DELAY)
        return looplag_histogram_delay(figures->histograms[measure], figures->observed_ns, ppm);
    return looplag_histogram_percentile(figures->histograms[measure], ppm);
}

double figures_utilization(const Figures *figures)
{
    return share_of(looplag_histogram_sum(figures->histograms[MEASURE_DELAY]), figures->observed_ns);
}

double figures_own_utilization(const Figures *figures)
{
    return share_of(looplag_histogram_sum(figures->histograms[MEASURE_OWN_DELAY]), figures->observed_ns);
}

Health health_of_delay(uint64_t p99_ns)
{
    if (p99_ns < DEGRADED_FROM_NS)
        return HEALTH_HEALTHY;
    return p99_ns > BLOCKED_ABOVE_NS ? HEALTH_BLOCKED : HEALTH_DEGRADED;
}

Health figures_health(const Figures *figures)
{
    if (figures->observed_ns == 0)
        return HEALTH_UNKNOWN;
    return health_of_delay(figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_P99]));
}
