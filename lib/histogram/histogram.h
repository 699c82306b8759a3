/* A mergeable, integer-only histogram of durations. Depends on libc alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct looplag_histogram looplag_histogram;

/* NULL when out of memory. */
looplag_histogram *looplag_histogram_new(void);
void looplag_histogram_free(looplag_histogram *histogram);

/* Adds `count` durations of `value_ns`. No value is refused; false means out of memory. */
bool looplag_histogram_add(looplag_histogram *histogram, uint64_t value_ns, uint64_t count);
