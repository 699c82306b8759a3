/* Scrolling, for the pages that cover a view. */
#include "cmd/tui/view.h"

void scroll_page(State *state, int rows)
{
    state->page_top = CLAMP(state->page_top + rows, 0, ALL_ROWS);
}

void draw_scrolled(State *state, Area window, void (*draw_page)(State *state, Area *page))
{
    /* A page's length is known only by laying it out, which is first done out of sight. */
    Area page = page_in(window, ALL_ROWS);
    draw_page(state, &page);
    int hidden_rows = MAX(page.y + ALL_ROWS - window.y - window.height, 0);
    state->page_top = MIN(state->page_top, hidden_rows);
    page = page_in(window, state->page_top);
    draw_page(state, &page);

    Area margin = take_right(&window, 1);
    fill(take_top(&margin, state->page_top > 0), ROLE_KEY, window.theme->glyphs->up);
    fill(take_bottom(&margin, state->page_top < hidden_rows), ROLE_KEY, window.theme->glyphs->down);
}
