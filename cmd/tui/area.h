/* A rectangle of the screen. Layout is cutting pieces off one, and nothing drawn in it can leave it, so a
 * view needs no case of its own for a small window. */
#pragma once

#include <glib.h>

#include "cmd/tui/theme.h"

typedef struct {
    const Theme *theme;
    int y, x, height, width;
    int first_visible_y, end_visible_y; /* a scrolled page shows only in part */
} Area;

/* Each cuts a piece off `area`: as much of it as there is. */
Area take_top(Area *area, int rows);
Area take_bottom(Area *area, int rows);
Area take_left(Area *area, int columns);
Area take_right(Area *area, int columns);
/* The next row, less a margin on each side. */
Area take_line(Area *area);

/* A page as long as need be, seen through `window` from its row `top`. */
Area page_in(Area window, int top);

/* The columns that printable UTF-8 takes on this terminal. */
int text_columns(const Theme *theme, const char *text);

/* Each writes on the first row and cuts off the columns it used. Text that does not fit ends in an ellipsis.
 */
void put(Area *line, Role role, const char *text);
void putf(Area *line, Role role, const char *format, ...) G_GNUC_PRINTF(3, 4);
void put_right(Area *line, Role role, const char *text);
/* Keeps the end of the text instead, as suits a path. */
void put_tail(Area *line, Role role, const char *text);
/* A table's cell, and the gap after it. A positive `width` aligns right and a negative one left, as in
 * printf. */
void put_cell(Area *line, int width, Role role, const char *text);
/* Breaks the text at spaces, and cuts off the rows it used. */
void put_paragraph(Area *area, Role role, const char *text);

void fill(Area area, Role role, const char *glyph);
/* Gives the first row another role, keeping its text. */
void restyle(Area line, Role role);
