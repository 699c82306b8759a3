#include "summary/chart.h"

#include "model/duration.h"
#include "summary/summary.h"

const uint64_t delay_band_floor_ns[] = {
    0,        100000,   200000,    500000,    1000000,   2000000,    5000000,    10000000,
    20000000, 50000000, 100000000, 200000000, 500000000, 1000000000, 2000000000, 5000000000,
};

struct Timeline {
    uint64_t origin_ns, step_ns; /* both 0 until the first interval */
    PointSum steps[SUMMARY_TIMELINE_POINTS];
};

void point_sum_begin(PointSum *sum, uint64_t from_ns, uint64_t to_ns, int64_t wall_ns)
{
    *sum = (PointSum){from_ns, to_ns, wall_ns, .covered_ns = to_ns - from_ns,
                      .delay = sum->delay ? sum->delay : histogram_new()};
    looplag_histogram_clear(sum->delay);
}

void point_sum_clear(PointSum *sum)
{
    looplag_histogram_free(sum->delay);
    *sum = (PointSum){0};
}

void point_sum_add_slice(PointSum *sum, const Slice *slice)
{
    sum->observed_ns += slice->observed_ns;
    sum->turns += slice_turns(slice);
    slice_add_delay_by_age(slice, sum->delay);
}

void point_sum_add_process(PointSum *sum, const ProcessInterval *process)
{
    sum->cpu_ns += process->cpu_ns;
    sum->rss_byte_ns += (double)process->rss_bytes * (double)sum->covered_ns;
    sum->pool_saturated_ns = MAX(sum->pool_saturated_ns, process->pool_saturated_ns);
}

static void point_sum_merge(PointSum *into, const PointSum *from)
{
    if (!from->delay)
        return;
    if (!into->delay)
        point_sum_begin(into, from->from_ns, from->from_ns, from->wall_ns);
    if (from->from_ns < into->from_ns) {
        into->from_ns = from->from_ns;
        into->wall_ns = from->wall_ns;
    }
    into->to_ns = MAX(into->to_ns, from->to_ns);
    into->covered_ns += from->covered_ns;
    into->observed_ns += from->observed_ns;
    into->turns += from->turns;
    into->cpu_ns += from->cpu_ns;
    into->pool_saturated_ns += from->pool_saturated_ns;
    into->rss_byte_ns += from->rss_byte_ns;
    require_memory(looplag_histogram_merge(into->delay, from->delay));
}

static Point point_of(const PointSum *sum)
{
    /* Recordings that overlap cover the same time more than once. */
    double span_ns = (double)MAX(MIN(sum->covered_ns, sum->to_ns - sum->from_ns), 1);
    Point point = {
        .from_ns = sum->from_ns,
        .to_ns = sum->to_ns,
        .wall_ns = sum->wall_ns,
        .p50_ns = looplag_histogram_delay(sum->delay, sum->observed_ns, rank_ppm[RANK_P50]),
        .p99_ns = looplag_histogram_delay(sum->delay, sum->observed_ns, rank_ppm[RANK_P99]),
        .max_ns = looplag_histogram_max(sum->delay),
        .rss_bytes = (uint64_t)MIN(sum->rss_byte_ns / span_ns + 0.5, 1e18),
        .utilization = (float)share_of(looplag_histogram_sum(sum->delay), sum->observed_ns),
        .turns_per_s = (float)((double)sum->turns * NS_PER_S / span_ns),
        .cpu_cores = (float)((double)sum->cpu_ns / span_ns),
        .pool_saturation = (float)share_of(sum->pool_saturated_ns, sum->covered_ns),
    };
    uint64_t higher_ns = 0;
    for (guint band = DELAY_BAND_COUNT; band-- > 0;) {
        uint64_t above_ns =
            MAX(looplag_histogram_time_above(sum->delay, delay_band_floor_ns[band]), higher_ns);
        point.band_share[band] = (float)share_of(above_ns - higher_ns, sum->observed_ns);
        higher_ns = above_ns;
    }
    return point;
}

void point_sum_push(const PointSum *sum, GArray *recent)
{
    if (recent->len == SUMMARY_RECENT_POINTS)
        g_array_remove_index(recent, 0);
    Point point = point_of(sum);
    g_array_append_val(recent, point);
}

Timeline *timeline_new(void)
{
    return g_new0(Timeline, 1);
}

void timeline_free(Timeline *timeline)
{
    for (guint i = 0; timeline && i < SUMMARY_TIMELINE_POINTS; i++)
        point_sum_clear(&timeline->steps[i]);
    g_free(timeline);
}

static void widen(Timeline *timeline)
{
    timeline->step_ns *= 2;
    for (guint i = 1; i < SUMMARY_TIMELINE_POINTS; i++) {
        point_sum_merge(&timeline->steps[i / 2], &timeline->steps[i]);
        point_sum_clear(&timeline->steps[i]);
    }
}

void timeline_add(Timeline *timeline, const PointSum *interval)
{
    if (timeline->step_ns == 0) {
        timeline->origin_ns = interval->from_ns;
        timeline->step_ns = NS_PER_S;
    }
    uint64_t middle_ns = interval->from_ns + interval->covered_ns / 2;
    uint64_t offset_ns = middle_ns - MIN(timeline->origin_ns, middle_ns);
    while (offset_ns / timeline->step_ns >= SUMMARY_TIMELINE_POINTS)
        widen(timeline);
    point_sum_merge(&timeline->steps[offset_ns / timeline->step_ns], interval);
}

GArray *timeline_points(const Timeline *timeline)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(Point));
    for (guint i = 0; timeline && i < SUMMARY_TIMELINE_POINTS; i++)
        if (timeline->steps[i].observed_ns > 0) {
            Point point = point_of(&timeline->steps[i]);
            g_array_append_val(points, point);
        }
    return points;
}
