/* One loop's slices added up over a window, each turn that crosses an edge giving the window its share. */
#pragma once

#include "model/slice.h"
#include "summary/summary.h"

/* Starts as {0}. */
typedef struct {
    Figures *inside; /* the turns that lie wholly inside, under the two delays */
    TurnLength head_age,
        head;     /* the turn in progress at the start: its age then, and its length once ended */
    bool in_head; /* that turn is still going on */
    TurnLength tail_age,
        tail; /* the turn in progress at the end: its age then, and its length as far as known */
    bool in_tail;
} WindowSum;

void window_sum_clear(WindowSum *sum);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WindowSum, window_sum_clear)
void window_sum_add(WindowSum *sum, const Slice *slice);
/* For a slice after the window: work that arrived inside it waits until the last turn ends. */
void window_sum_follow(WindowSum *sum, const Slice *slice);
/* Leaves out the turn that was in progress at the window's end, if it still was in the latest slice. */
void window_sum_drop_tail(WindowSum *sum);
void window_sum_merge_into(const WindowSum *sum, Figures *figures);

/* The slices of one loop that the rolling windows need. Times are summary time. */
typedef struct Rolling Rolling;

Rolling *rolling_new(void);
void rolling_free(Rolling *rolling);
void rolling_add(Rolling *rolling, const Slice *slice, uint64_t middle_ns);
/* `now_ns` is the middle of the latest interval. */
void rolling_merge_into(Rolling *rolling, Window window, uint64_t now_ns, Figures *figures);
uint64_t rolling_start_ns(Window window, uint64_t now_ns);
