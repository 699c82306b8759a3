/* One step of a chart. A turn that spans several points is drawn by its age, so a hang climbs, and its whole
 * length is the maximum of the point in which it ends. */
#pragma once

#include <stdint.h>

/* Band i holds the delays above delay_band_floor_ns[i], up to the next floor: 0, 0.1, 0.2, 0.5, 1 ms ... 5 s.
 * Idle time is in no band. */
#define DELAY_BAND_COUNT 16
extern const uint64_t delay_band_floor_ns[DELAY_BAND_COUNT];

typedef struct {
    uint64_t from_ns, to_ns; /* summary time */
    int64_t wall_ns;         /* CLOCK_REALTIME at from_ns */
    uint64_t p50_ns, p99_ns, max_ns;
    uint64_t rss_bytes; /* summed over the processes */
    float utilization;  /* from 0 to 1 */
    float turns_per_s;
    float cpu_cores;                    /* summed over the processes */
    float pool_saturation;              /* of the worst process, from 0 to 1 */
    float band_share[DELAY_BAND_COUNT]; /* the share of time in each band, for heat maps */
} Point;
