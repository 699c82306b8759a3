/* A stretch of one loop's time, with the turns that cross its edges set apart from those inside it. */
#pragma once

#include "histogram/histogram.h"
#include "model/event.h"

typedef struct {
    uint64_t observed_ns;
    GArray *bins[SERIES_COUNT]; /* of Bin, without the carried turn */
    TurnLength before;          /* the age of the turn in progress at its start */
    TurnLength carried;         /* that turn's whole length, if it ended here */
    bool spanned;               /* that turn lasted all through */
    TurnLength open;            /* the age of the turn in progress at its end */
} Slice;

/* `before` is the `open` of the loop's previous interval. A slice starts as {0}, and may be set again. */
void slice_set(Slice *slice, const LoopInterval *entry, TurnLength before);
void slice_clear(Slice *slice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Slice, slice_clear)

/* Whether a turn of about this wall time lies inside the slice. */
bool slice_has_turn(const Slice *slice, uint64_t wall_ns);
/* Takes out a turn that lies inside the slice. */
void slice_remove_turn(Slice *slice, TurnLength length);
/* Extends a slice, which may be {0}, by the one that follows it. Close bins are joined, to bound its size. */
void slice_append(Slice *slice, const Slice *next);
/* The turns that ended in it. */
uint64_t slice_turns(const Slice *slice);

/* Adds its wall-time delay, a crossing turn by the ages that it had here. These parts add up to the whole
 * turn without knowing the future, which suits a chart or a stream. */
void slice_add_delay_by_age(const Slice *slice, looplag_histogram *delay);

void bins_add_to(const GArray *bins, looplag_histogram *histogram);
/* Joins `bin` into `group`, keeping their count and sum. */
void bin_join(Bin *group, Bin bin);

/* Aborts when out of memory, as GLib does. */
void require_memory(bool allocated);
looplag_histogram *histogram_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(looplag_histogram, looplag_histogram_free)
