/* Each loop's turns and each program's usage, interval by interval. */
#pragma once

#include "capture/registry.h"

void meter_start(Registry *registry, Watched *thread, uint64_t start_ns);
/* With `drop_rest`, what was counted since the last interval were no turns. */
void meter_stop(Watched *thread, uint64_t end_ns, bool drop_rest);
/* Forgets what the probe counted for a wait that is no loop. */
void meter_discard(Registry *registry, Watched *thread);

/* For what the probe did not count. */
void meter_add(Watched *thread, Series series, uint64_t duration_ns);
/* A stall has ended, which may have crossed an interval's edge. */
void meter_note_stall(Watched *thread, const Stall *stall);

/* Adds the loop's entry to an interval whose end is set. */
void meter_read(Registry *registry, Watched *thread, Interval *interval);
/* Completes that entry, once the stalls that ended before it have been noted. */
void meter_settle(Watched *thread, LoopInterval *entry);
void meter_read_program(Program *program, Interval *interval);
