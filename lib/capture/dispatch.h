/* Passes what the probe says, in records and in its live state, to the parts that want it. */
#pragma once

#include "capture/registry.h"
#include "model/duration.h"

#define DRAIN_SLICE_NS (10 * NS_PER_MS)
#define DRAIN_ALL_NS (500 * NS_PER_MS)

/* For at most about `budget_ns`. Returns false if some records are left. */
bool dispatch_records(Registry *registry, uint64_t budget_ns);
/* Looks after each undecided wait and each turn in progress. No record may be left. */
void dispatch_round(Registry *registry, bool at_end);
/* The same, only for the turns whose samples were put aside. */
void dispatch_deferred(Registry *registry);
/* Finds the threads whose records a full ring kept from us. */
void dispatch_sweep(Registry *registry);
/* `samples` are those of probe_watch. */
void dispatch_newly_watched(Registry *registry, const GArray *samples);
