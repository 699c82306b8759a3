/* How much a run's delay varied from one stretch of time to the next: the noise that a comparison must beat.
 */
#pragma once

#include "summary/figures.h"

#define SPREAD_LEAST_BATCHES 3
/* Nothing inside one run shows that the next runner is slower, so every turn may be this much longer. */
#define MACHINE_SLACK 1.3

typedef struct Spread Spread;

Spread *spread_new(void);
void spread_free(gpointer data);

/* Counts an interval. True if it ends a batch: then give the figures of the whole run so far to spread_add.
 */
bool spread_tick(Spread *spread);
/* Takes ownership. */
void spread_add(Spread *spread, Figures *so_far);

typedef struct {
    uint64_t low_ns, high_ns;
} Range;

/* Where the same code could put this percentile in another run. `total` is the whole run. False if the run
 * was too short to tell. */
bool spread_range(const Spread *spread, const Figures *total, Measure measure, uint32_t ppm, Range *range);
