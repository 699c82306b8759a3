/* The selected row of a list that changes under it. On the first row it stays there, and so follows the
 * newest or the worst; moved off that row, it stays with its item. */
#pragma once

#include "cmd/tui/area.h"

#include <stdint.h>

/* Further than any list or page is long. */
#define ALL_ROWS 1000000

typedef struct {
    guint index, top;
    uint64_t item;
    int pending_rows;
} Cursor;

/* Something that tells an item from the others, wherever it stands. */
typedef uint64_t (*IdentifyFunc)(const void *item);

/* Takes effect at the next cursor_place. */
void cursor_move(Cursor *cursor, int rows);
/* Finds the item again, moves, and returns the selected item, or NULL if there is none. */
void *cursor_place(Cursor *cursor, const GPtrArray *items, IdentifyFunc identify);

/* `line` has lost its margins. */
typedef void (*RowFunc)(Area line, const void *item, void *context);
/* Draws the rows around the cursor, and marks the selected one. */
void cursor_draw(Cursor *cursor, Area area, const GPtrArray *items, RowFunc draw_row, void *context);
