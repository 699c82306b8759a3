/* The views, a file each. They draw what the scene holds, and compute no figure themselves. */
#pragma once

#include "cmd/tui/keys.h"
#include "cmd/tui/state.h"

typedef struct {
    const char *name;
    void (*draw)(State *state, Area area);
    /* Any of these may be NULL. */
    Situation (*situation)(State *state);
    void (*move_by)(State *state, int rows);
    void (*open)(State *state);
} View;

extern const View loops_view, stalls_view, culprits_view, distribution_view, flame_view;
extern const View detail_page, help_page;
extern const View *const views[VIEW_COUNT];

/* The list of stalls, and a preview of the selected one: beside it, or in `preview_rows` below. */
void draw_stall_browser(State *state, Area area, int preview_rows);
/* For a page that scrolls. */
void scroll_page(State *state, int rows);
/* `draw_page` cuts off the rows it used. */
void draw_scrolled(State *state, Area window, void (*draw_page)(State *state, Area *page));
void flame_move_sideways(State *state, int direction);

/* The tabs and the clock. */
void draw_title(State *state, Area line);
/* The health, the figures, the culprit and what is not known. Cuts off the rows it used. */
void draw_headline(State *state, Area *area);
/* Every notice and loss, in full. Cuts off the rows it used. */
void draw_notices(State *state, Area *area);
