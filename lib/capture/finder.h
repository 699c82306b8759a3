/* Decides which threads are loops, announces them, and ends them. */
#pragma once

#include "capture/registry.h"

/* For a thread that was there at the attach, before any of its samples is read. */
void finder_meet(Registry *registry, Watched *thread, const struct sample_record *described);
void finder_see(Registry *registry, Watched *thread, const struct sample_record *sample,
                const Reading *reading);
/* Rules on what is known by now. */
void finder_review(Registry *registry, Watched *thread);
/* True if a look at the thread, asleep in its wait, would help to rule; at most a few times. */
bool finder_wants_look(Watched *thread, const Present *present);
/* The turn that began then is longer than the threshold. If the thread has only run out of work, it is no
 * loop. */
void finder_check_parked(Registry *registry, Watched *thread, uint64_t turn_start_ns, uint64_t now_ns);
/* The thread has exited or made an exec. */
void finder_part(Registry *registry, Watched *thread);
