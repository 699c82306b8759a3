/* Reads what one loop's counters have gained. The probe never resets them, so no turn can fall between two
 * readings. */
#pragma once

#include "probe/probe.h"

typedef struct CounterReader CounterReader;

/* `index` is a thread's counters_index. NULL if they cannot be mapped. */
CounterReader *counter_reader_new(Probe *probe, uint32_t index);
/* Gives the counters back, so their thread must be done with them. */
void counter_reader_free(CounterReader *reader);

/* Adds to each array of Bin what was counted since the last call. With NULL, drops it. */
void counter_reader_take(CounterReader *reader, GArray *const bins[SERIES_COUNT]);
