/* Points, from the intervals that fall in them. */
#pragma once

#include "model/slice.h"
#include "summary/point.h"

typedef struct {
    uint64_t from_ns, to_ns;
    int64_t wall_ns;
    uint64_t covered_ns;  /* the intervals' lengths */
    uint64_t observed_ns; /* summed over the loops */
    uint64_t turns, cpu_ns, pool_saturated_ns;
    double rss_byte_ns;
    looplag_histogram *delay;
} PointSum;

/* Begins one interval's sum. A sum starts as {0}, and may be begun again. */
void point_sum_begin(PointSum *sum, uint64_t from_ns, uint64_t to_ns, int64_t wall_ns);
void point_sum_clear(PointSum *sum);
void point_sum_add_slice(PointSum *sum, const Slice *slice);
void point_sum_add_process(PointSum *sum, const ProcessInterval *process);
/* Appends its point to an array of Point, dropping the oldest past SUMMARY_RECENT_POINTS. */
void point_sum_push(const PointSum *sum, GArray *recent);

/* A bounded chart of any length of time: when it is full, its points become twice as wide. */
typedef struct Timeline Timeline;

Timeline *timeline_new(void);
void timeline_free(Timeline *timeline);
void timeline_add(Timeline *timeline, const PointSum *interval);
GArray *timeline_points(const Timeline *timeline);
