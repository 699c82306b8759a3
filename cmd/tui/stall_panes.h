/* Stalls on the screen: as the rows of a list, and one of them in depth. A pane that takes a pointer cuts off
 * the rows it used. */
#pragma once

#include "cmd/tui/state.h"

/* With its column titles, and the stall cursor unless `cursor` is NULL. Returns the selected stall, else the
 * first, else NULL. */
const SeenStall *draw_stall_table(State *state, Area area, const GPtrArray *stalls, Cursor *cursor);
const SeenStall *selected_stall(State *state);
void open_stall(State *state, const SeenStall *seen);

void draw_stack(const State *state, Area *area, const Stall *stall);
void draw_source(State *state, Area *area, const SeenStall *seen, int context_lines);
void draw_time_split(Area *area, const Stall *stall);
void draw_advice(Area *area, const Stall *stall);

/* As much of these as suits the room. `seen` may be NULL. */
void draw_stall_preview(State *state, Area area, const SeenStall *seen);

/* Parts the area into a list and, which is returned, the preview of its selected row. */
Area take_preview(Area *area, int stacked_rows);
