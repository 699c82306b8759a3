/* Each loop's figures in a window. Working them out for hundreds of loops takes longer than a key may wait,
 * so it is done a slice at a time, the worst loops first, while the others keep their last figures. */
#pragma once

#include "summary/summary.h"

typedef enum {
    ORDER_P99,
    ORDER_MAX,
    ORDER_BUSY,
    ORDER_POOL,
    ORDER_CPU,
    ORDER_MEMORY,
    ORDER_PID,
    ORDER_COUNT
} Order;

typedef struct {

    const SeenLoop *seen;
    guint waits; /* the resets since it was last brought up to date */
    Figures *figures;
    Health health;
    uint64_t p99_ns, max_ns;
    double utilization, cpu_cores;
    SeenProcess process; /* in a rolling window, its totals are those of the latest second */
} LoopRow;

typedef struct LoopRows LoopRows;

LoopRows *loop_rows_new(void);
void loop_rows_free(LoopRows *rows);
/* Must follow each change of the summary's loops, or of the window. */
void loop_rows_reset(LoopRows *rows, const Summary *summary, Window window);
/* Works for about `budget_us`, and on any new loop. Returns whether it is done. */
bool loop_rows_work(LoopRows *rows, gint64 budget_us);
/* A new array of LoopRow *: the loop with that key, or with 0 those that were there in the window. */
GPtrArray *loop_rows_list(const LoopRows *rows, uint32_t loop_key, Order order);

bool loop_is_stalled(const SeenLoop *loop);
/* The loop that has been stalled longest, else the one with the worst delay; NULL for an empty list. */
const LoopRow *worst_row(const GPtrArray *list);
