/* A percentile of delay is the x at which the share of time above x falls to 1 - p. That share is a mean over
 * time, so batches of intervals give its standard error, and the range is every x that the error allows. */
#include "summary/spread.h"

#include <math.h>

#include "model/duration.h"

#define MOST_BATCHES 16
#define FINEST_NS (50 * NS_PER_US)
#define STEP 1.03

struct Spread {
    GPtrArray *edges; /* of Figures *: the run up to the end of each batch */
    uint64_t intervals, intervals_per_batch;
};

static void free_figures(gpointer figures)
{
    figures_free(figures);
}

Spread *spread_new(void)
{
    Spread *spread = g_new0(Spread, 1);
    spread->edges = g_ptr_array_new_with_free_func(free_figures);
    spread->intervals_per_batch = 1;
    return spread;
}

void spread_free(gpointer data)
{
    Spread *spread = data;
    if (spread)
        g_ptr_array_unref(spread->edges);
    g_free(spread);
}

bool spread_tick(Spread *spread)
{
    return ++spread->intervals % spread->intervals_per_batch == 0;
}

void spread_add(Spread *spread, Figures *so_far)
{
    g_ptr_array_add(spread->edges, so_far);
    if (spread->edges->len < MOST_BATCHES)
        return;
    /* Joining neighbours bounds the memory, and lets slow drift show as noise. */
    for (guint i = 0; i < MOST_BATCHES / 2; i++)
        g_ptr_array_remove_index(spread->edges, i);
    spread->intervals_per_batch *= 2;
}

/* Student's t at 97.5%. */
static double t_value(guint batches)
{
    static const double by_freedom[] = {4.30, 3.18, 2.78, 2.57, 2.45, 2.36,
                                        2.31, 2.26, 2.23, 2.20, 2.18, 2.16};
    return by_freedom[MIN(batches - SPREAD_LEAST_BATCHES, G_N_ELEMENTS(by_freedom) - 1)];
}

static double time_above(const Figures *figures, Measure measure, double delay_ns)
{
    return (double)looplag_histogram_time_above(figures->histograms[measure], (uint64_t)delay_ns);
}

/* The share of time above `delay_ns`, and its margin of error. The last batch runs on to the end. */
static double share_above(const Spread *spread, const Figures *total, Measure measure, double delay_ns,
                          double *margin)
{
    guint batches = spread->edges->len;
    double share = time_above(total, measure, delay_ns) / (double)total->observed_ns;
    double squares = 0, previous = 0;
    for (guint i = 0; i < batches; i++) {
        const Figures *edge = i + 1 < batches ? spread->edges->pdata[i] : total;
        double excess = time_above(edge, measure, delay_ns) - share * (double)edge->observed_ns;
        squares += (excess - previous) * (excess - previous);
        previous = excess;
    }
    *margin = t_value(batches) * sqrt(squares * batches / (batches - 1)) / (double)total->observed_ns;
    return share;
}

bool spread_range(const Spread *spread, const Figures *total, Measure measure, uint32_t ppm, Range *range)
{
    if (spread->edges->len < SPREAD_LEAST_BATCHES || total->observed_ns == 0)
        return false;
    double tail = 1 - (double)ppm / LOOPLAG_PPM;
    uint64_t longest_ns = figures_percentile(total, measure, LOOPLAG_PPM);
    uint64_t estimate_ns = figures_percentile(total, measure, ppm);
    uint64_t low_ns = 0, high_ns = estimate_ns;
    for (uint64_t delay_ns = FINEST_NS; delay_ns < longest_ns;) {
        double margin = 0;
        double share = share_above(spread, total, measure, (double)delay_ns, &margin);
        if (share - margin > tail)
            low_ns = MIN(delay_ns, estimate_ns);
        delay_ns = (uint64_t)MIN((double)delay_ns * STEP, 0x1p63);
        if (MACHINE_SLACK * (share + margin) > tail)
            high_ns = MAX(high_ns, MIN(delay_ns, longest_ns));
        if (delay_ns >= UINT64_C(1) << 63)
            break;
    }
    *range = (Range){low_ns, (uint64_t)MIN(MACHINE_SLACK * (double)high_ns, 0x1p63)};
    return true;
}
