/* The warnings in full, the keys, and what the words mean. */
#include "cmd/tui/labels.h"
#include "cmd/tui/view.h"

#define TERM_COLUMNS 18

static const struct {
    const char *term, *meaning;
} terms[] = {
    {"Delay", "How long work that arrives at a random instant waits until the loop next polls. An idle loop "
              "reads 0."},
    {"Health", "By the p99 delay: under 10 ms healthy, up to 50 ms degraded, above that blocked. A loop that "
               "is in a stall right now is blocked."},
    {"Turn", "The loop's work between two polls. A stall is a turn longer than the threshold."},
    {"Culprit", "The innermost line of your own program, or of a dependency, in the stack that took most of "
                "a stall. Marked (definition) where only the function's first line is known."},
    {"Timers late", "How long after a deadline the loop was free to serve it."},
    {"Pool full", "The share of time with every thread of libuv's pool busy. Like CPU and RSS it is the "
                  "process's, and is of the latest second unless the window is the whole run."},
};

static void draw_page(State *state, Area *page)
{
    draw_notices(state, page);
    put_heading(page, "Keys", NULL);
    draw_key_help(page, state->playback.is_live ? IN_LIVE : IN_REPLAY);
    take_top(page, 1);
    put_heading(page, "Words", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++) {
        Area meaning = *page, term = take_left(&meaning, TERM_COLUMNS);
        put_paragraph(&term, ROLE_STRONG, terms[i].term);
        put_paragraph(&meaning, ROLE_PLAIN, terms[i].meaning);
        take_top(page, meaning.y - page->y);
    }
}

static void draw(State *state, Area area)
{
    draw_scrolled(state, area, draw_page);
}

const View help_page = {.name = "Help", .draw = draw, .move_by = scroll_page};
