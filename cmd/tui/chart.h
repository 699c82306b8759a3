/* Charts over time, the latest at the right. */
#pragma once

#include "cmd/tui/area.h"
#include "summary/summary.h"

/* Points fitted to a width: each slot is one or more of them, and is one or more columns wide. */
typedef struct {
    GArray *slots; /* of Point, the latest first; only max_ns, band_share and the times are set */
    int columns;
    guint capacity; /* the slots that fill them */
    uint64_t slot_ns;
} Strip;

/* Slots of one width, which show the window at least, where the points reach that far. */
Strip strip_new(const GArray *points, Window window, int columns);
/* The window and no more, stretched over all the columns. */
Strip strip_new_stretched(const GArray *points, Window window, int columns);
/* Cuts the next slot's columns off the right. */
Area take_slot(Area *area, const Strip *strip, guint slot);
void strip_clear(Strip *strip);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Strip, strip_clear)

void draw_time_axis(Area line, const Strip *strip);
/* With a heading and both axes. `whose` may be NULL. */
void draw_delay_chart(Area area, const GArray *points, Window window, const char *whose);
void draw_sparkline(Area line, const GArray *points, Window window);
