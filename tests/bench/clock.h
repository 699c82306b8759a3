/* The clock of the benchmarks' own programs, which link nothing of looplag. */
#pragma once

#include <time.h>

#define NS_PER_SECOND 1000000000L

static inline long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}
