/* A mergeable, integer-only histogram of durations. Depends on libc alone.
 *
 * Buckets are log-linear, 128 to a power of two, and each keeps the sum of its values beside their count.
 * Only buckets in use take memory. No value is refused: counts and sums stop at UINT64_MAX. A function that
 * returns bool returns false only when out of memory. Ranks are in parts per million: p99 is 990000. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LOOPLAG_PPM 1000000U

typedef struct looplag_histogram looplag_histogram;

/* NULL when out of memory. */
looplag_histogram *looplag_histogram_new(void);
void looplag_histogram_free(looplag_histogram *histogram);
void looplag_histogram_clear(looplag_histogram *histogram);

/* Adds `count` durations of `value_ns`. */
bool looplag_histogram_add(looplag_histogram *histogram, uint64_t value_ns, uint64_t count);
bool looplag_histogram_merge(looplag_histogram *into, const looplag_histogram *from);

uint64_t looplag_histogram_count(const looplag_histogram *histogram);
uint64_t looplag_histogram_sum(const looplag_histogram *histogram);
/* Exact; 0 when empty. */
uint64_t looplag_histogram_max(const looplag_histogram *histogram);

/* By count: the least value that `rank_ppm` of the durations do not exceed, within 1%. */
uint64_t looplag_histogram_percentile(const looplag_histogram *histogram, uint32_t rank_ppm);
uint64_t looplag_histogram_count_above(const looplag_histogram *histogram, uint64_t value_ns);

/* The buckets in use, ascending. False when `position`, which counts from 0, is past the last. */
bool looplag_histogram_bucket(const looplag_histogram *histogram, size_t position, uint64_t *mean_ns,
                              uint64_t *count);

/* Delay: the durations are the turns of an event loop, and work that arrives during one waits for its end. */

/* Adds the part of a turn in which arriving work waited between `shortest_ns` and `longest_ns`, for a turn
 * that a window's edge cuts. It counts as one duration of `longest_ns`, but only its own length goes into the
 * sum and into the delay. */
bool looplag_histogram_add_part(looplag_histogram *histogram, uint64_t shortest_ns, uint64_t longest_ns);
/* For how long the delay was above `delay_ns`: the sum of max(turn - delay_ns, 0). */
uint64_t looplag_histogram_time_above(const looplag_histogram *histogram, uint64_t delay_ns);
/* By time: the least delay that was not exceeded for `rank_ppm` of a window of `window_ns`. */
uint64_t looplag_histogram_delay(const looplag_histogram *histogram, uint64_t window_ns, uint32_t rank_ppm);
/* The mean delay over a window: the sum of turn * turn / 2, divided by `window_ns`. */
uint64_t looplag_histogram_mean_delay(const looplag_histogram *histogram, uint64_t window_ns);

#ifdef __cplusplus
}
#endif
