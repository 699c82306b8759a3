/* Reads the probe's samples, takes those that it cannot, and keeps them coming where the tick will not. */
#pragma once

#include "capture/registry.h"

size_t sample_size(const struct sample_record *sample);

/* Also tells the probe how to walk the thread's script frames, as soon as that is known. */
Reading sampling_read(Registry *registry, Watched *thread, const struct sample_record *sample);

/* A sample of a sleeping thread, taken from outside; NULL if it did not stay asleep. `described` is what
 * probe_watch gave, or NULL. Free it with g_free. */
struct sample_record *sampling_take_asleep(Registry *registry, Watched *thread,
                                           const struct sample_record *described);

/* Asks for one sample, when the thread next runs or falls asleep after `at_ns`. */
void sampling_ask(Watched *thread, uint64_t at_ns);

/* Starts or stops the thread's sampling timer. */
void sampling_adjust_timer(Registry *registry, Watched *thread, const Present *present);
