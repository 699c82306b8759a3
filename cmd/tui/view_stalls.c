/* The stalls, the latest first. */
#include "cmd/tui/labels.h"
#include "cmd/tui/stall_panes.h"
#include "cmd/tui/view.h"

#define LEAST_ROWS_FOR_PREVIEW 24

void draw_stall_browser(State *state, Area area, int preview_rows)
{
    const GPtrArray *stalls = scene_stalls(state->scene);
    Area preview = selected_stall(state) ? take_preview(&area, preview_rows) : (Area){0};
    g_autofree char *note =
        g_strdup_printf("%s over %s%s", position_label(&state->stall_cursor, stalls).text,
                        round_label(state->lens.threshold_ns).text,
                        scene_lacks_stalls(state->scene) ? "; only the latest and the longest are held" : "");
    put_heading(&area, "Stalls", stalls->len ? note : NULL);
    draw_stall_preview(state, preview, draw_stall_table(state, area, stalls, &state->stall_cursor));
}

static void draw(State *state, Area area)
{
    draw_stall_browser(state, area, area.height >= LEAST_ROWS_FOR_PREVIEW ? area.height / 3 : 0);
}

static Situation situation(State *state)
{
    return scene_stalls(state->scene)->len > 0 ? IN_LIST : 0;
}

static void move_selection(State *state, int rows)
{
    cursor_move(&state->stall_cursor, rows);
}

static void open_selection(State *state)
{
    open_stall(state, selected_stall(state));
}

const View stalls_view = {"Stalls", draw, situation, move_selection, open_selection};
