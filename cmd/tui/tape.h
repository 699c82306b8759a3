/* Events in memory, numbered from 0, to be shown later, shown again or saved. */
#pragma once

#include "model/event.h"

typedef struct Tape Tape;

Tape *tape_new(void);
void tape_free(Tape *tape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tape, tape_free)

/* The first event is a RUN. */
void tape_add(Tape *tape, const Event *event);
/* The events held are those from `tape_first` up to, but not including, `tape_end`. */
size_t tape_first(const Tape *tape);
size_t tape_end(const Tape *tape);
const Event *tape_event(const Tape *tape, size_t number);
/* When the event became known. Never less than the time of the one before. */
uint64_t tape_time_ns(const Tape *tape, size_t number);
/* An estimate of the memory that they take. */
size_t tape_bytes(const Tape *tape);

/* Drops the events up to and including the oldest interval. False if no other would be left. */
bool tape_drop_interval(Tape *tape);
/* A new array of Event that is a whole recording: what is held, after the run, the loops and the notices that
 * were dropped and still apply. */
GArray *tape_copy(const Tape *tape);
