/* Gathers a thread's samples into stalls, and emits them: while they last, and when they end. */
#pragma once

#include "capture/registry.h"

/* Most sampled turns end in time, and their samples are never read. True if this one was put aside. */
bool stalls_defer(Registry *registry, Watched *thread, const struct sample_record *sample);
/* Reads the samples put aside if they are of the turn that began then, and otherwise drops them. */
void stalls_catch_up(Registry *registry, Watched *thread, uint64_t turn_start_ns);
void stalls_add(Registry *registry, Watched *thread, const struct sample_record *sample,
                const Reading *reading);

/* Emits the stall, or holds it while its candidate is undecided. */
void stalls_end(Registry *registry, Watched *thread, const struct stall_record *record);
/* Emits what was held, or with the candidate rejected drops it. */
void stalls_release(Registry *registry, Watched *thread);
/* The time before the thread's loop, as it stands. The caller sets its flags. */
Stall *stalls_opening(const Watched *thread, uint64_t end_ns, const struct times *end);
/* Takes the stall. */
void stalls_emit(Registry *registry, Watched *thread, Stall *stall);

/* Emits the stall in progress, if there is one and it is new or due for an update. `at_end` makes it due. */
void stalls_show(Registry *registry, Watched *thread, const Present *present, bool at_end);
/* Ends a stall that was shown and whose end will never come. */
void stalls_abandon(Registry *registry, Watched *thread);
/* With --profile, emits the loop's busy time since the last call. */
void stalls_emit_profile(Registry *registry, Watched *thread);
