#include "probe/timer.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "model/duration.h"

#define SHORTEST_PERIOD_NS (250 * NS_PER_US)
#define LONGEST_PERIOD_NS (4 * NS_PER_MS)
#define SLOWEST_TICK_NS (10 * NS_PER_MS)

uint64_t tick_ns(void)
{
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return (uint64_t)resolution.tv_nsec;
}

bool threshold_needs_timer(uint64_t threshold_ns)
{
    return threshold_ns < MIN(2 * tick_ns(), SLOWEST_TICK_NS);
}

int perf_event_open(struct perf_event_attr *attributes, int32_t tid, int cpu)
{
    attributes->size = sizeof *attributes;
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* The event has no buffer and no program: its timer's expiry fires the hook that the tick does. */
int sampling_timer_start(int32_t tid, uint64_t threshold_ns)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = CLAMP(threshold_ns / 2, SHORTEST_PERIOD_NS, LONGEST_PERIOD_NS),
    };
    return perf_event_open(&attributes, tid, -1);
}
