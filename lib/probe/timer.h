/* Sampling rides the scheduler's tick. Where that is too slow or has stopped, a timer adds interrupts. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

uint64_t tick_ns(void);
/* A stall this short could fall between two ticks. */
bool threshold_needs_timer(uint64_t threshold_ns);
/* Interrupts the thread whenever it is on a CPU, until the descriptor is closed. -1 on failure. */
int sampling_timer_start(int32_t tid, uint64_t threshold_ns);

/* The syscall, which libc does not wrap. */
int perf_event_open(struct perf_event_attr *attributes, int32_t tid, int cpu);
