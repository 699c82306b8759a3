/* Stalls grouped by line, the most blocked time first. */
#include <inttypes.h>

#include "cmd/tui/labels.h"
#include "cmd/tui/stall_panes.h"
#include "cmd/tui/view.h"
#include "model/duration.h"

typedef struct {
    uint64_t blocked_ns; /* of all the rows */
    int bar_columns;
    bool is_narrow;
} Table;

static uint64_t identify_culprit(const void *item)
{
    return culprit_hash(item);
}

static const Culprit *selected_culprit(State *state)
{
    return cursor_place(&state->culprit_cursor, scene_culprits(state->scene), identify_culprit);
}

static void draw_titles(Area line, const Table *table)
{
    put_cell(&line, 7, ROLE_FAINT, "BLOCKED");
    if (!table->is_narrow) {
        put_cell(&line, 5, ROLE_FAINT, "SHARE");
        take_left(&line, table->bar_columns);
        put_cell(&line, 6, ROLE_FAINT, "STALLS");
        put_cell(&line, 7, ROLE_FAINT, "LONGEST");
    }
    put_cell(&line, -9, ROLE_FAINT, "CAUSE");
    put(&line, ROLE_FAINT, "CULPRIT");
}

static void draw_row(Area line, const void *item, void *context)
{
    const Table *table = context;
    const Culprit *culprit = item;
    double share = (double)culprit->tally.blocked_ns / (double)MAX(table->blocked_ns, 1);
    put_cell(&line, 7, ROLE_STRONG, duration_text(culprit->tally.blocked_ns).text);
    if (!table->is_narrow) {
        put_cell(&line, 5, ROLE_PLAIN, percent_label(share).text);
        put_bar(take_left(&line, table->bar_columns), ROLE_BAR, share);
        put_cell(&line, 6, ROLE_PLAIN, label_printf("%" PRIu64, culprit->tally.count).text);
        put_cell(&line, 7, delay_role(culprit->tally.longest_ns),
                 duration_text(culprit->tally.longest_ns).text);
    }
    put_cell(&line, -9, cause_role(culprit->cause), cause_names[culprit->cause]);
    put_culprit_blame(&line, culprit);
}

static void draw(State *state, Area area)
{
    const GPtrArray *culprits = scene_culprits(state->scene);
    const Culprit *selected = selected_culprit(state);
    if (!selected) {
        put_heading(&area, "Culprits", NULL);
        put_no_stalls(state, area);
        return;
    }
    Area preview = take_preview(&area, MAX(area.height - (int)culprits->len - 3, area.height * 2 / 5));
    Table table = {.bar_columns = area.width >= 100 ? 14 : 0, .is_narrow = area.width < 70};
    for (guint i = 0; i < culprits->len; i++)
        table.blocked_ns += ((const Culprit *)culprits->pdata[i])->tally.blocked_ns;
    g_autofree char *note = g_strdup_printf(
        "%s, by blocked time%s", position_label(&state->culprit_cursor, culprits).text,
        scene_culprits_are_whole(state->scene) ? "" : "; of the latest and the longest stalls only");
    put_heading(&area, "Culprits", note);
    draw_titles(take_line(&area), &table);
    cursor_draw(&state->culprit_cursor, area, culprits, draw_row, &table);
    draw_stall_preview(state, preview, selected->longest);
}

static Situation situation(State *state)
{
    return scene_culprits(state->scene)->len > 0 ? IN_LIST : 0;
}

static void move_selection(State *state, int rows)
{
    cursor_move(&state->culprit_cursor, rows);
}

static void open_selection(State *state)
{
    const Culprit *culprit = selected_culprit(state);
    open_stall(state, culprit ? culprit->longest : NULL);
}

const View culprits_view = {"Culprits", draw, situation, move_selection, open_selection};
