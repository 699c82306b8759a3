#include "cmd/tui/labels.h"
#include "cmd/tui/stall_panes.h"

#define TIME_COLUMNS 8
#define LENGTH_COLUMNS 8
#define CAUSE_COLUMNS 9
#define PHASE_COLUMNS 10
#define LEAST_COLUMNS_FOR_PHASE 70
#define LEAST_COLUMNS_FOR_DETAIL 110

typedef struct {
    const State *state;
    int loop_columns; /* 0 where there is one loop */
    bool has_phase;
    int detail_columns;
} Table;

static uint64_t identify_stall(const void *item)
{
    const SeenStall *seen = item;
    return seen->stall->start_ns ^ (uint64_t)seen->loop_key << 44;
}

const SeenStall *selected_stall(State *state)
{
    return cursor_place(&state->stall_cursor, scene_stalls(state->scene), identify_stall);
}

void open_stall(State *state, const SeenStall *seen)
{
    seen_stall_unref(state->opened);
    state->opened = seen_stall_ref(seen);
    state->page_top = 0;
}

static void draw_titles(Area line, const Table *table)
{
    put_cell(&line, -TIME_COLUMNS, ROLE_FAINT, "TIME");
    put_cell(&line, LENGTH_COLUMNS, ROLE_FAINT, "LENGTH");
    if (table->loop_columns)
        put_cell(&line, table->loop_columns, ROLE_FAINT, "PID");
    put_cell(&line, -CAUSE_COLUMNS, ROLE_FAINT, "CAUSE");
    if (table->has_phase)
        put_cell(&line, -PHASE_COLUMNS, ROLE_FAINT, "PHASE");
    Area detail = take_right(&line, table->detail_columns);
    put(&line, ROLE_FAINT, "CULPRIT");
    put(&detail, ROLE_FAINT, "  DETAIL");
}

static void draw_row(Area line, const void *item, void *context)
{
    const Table *table = context;
    const SeenStall *seen = item;
    const Stall *stall = seen->stall;
    put_cell(&line, -TIME_COLUMNS, stall->ongoing ? ROLE_BLOCKED : ROLE_FAINT,
             stall->ongoing ? "ongoing" : clock_label(seen->wall_ns).text);
    put_cell(&line, LENGTH_COLUMNS, delay_role(stall->duration_ns),
             stall_length_label(table->state, line.theme, stall).text);
    if (table->loop_columns)
        put_cell(&line, table->loop_columns, ROLE_PLAIN, loop_id_label(seen->loop).text);
    put_cell(&line, -CAUSE_COLUMNS, cause_role(stall->cause), cause_names[stall->cause]);
    if (table->has_phase)
        put_cell(&line, -PHASE_COLUMNS, ROLE_FAINT,
                 stall->phase == PHASE_UNKNOWN ? "-" : phase_names[stall->phase]);
    Area detail = take_right(&line, table->detail_columns);
    put_stall_blame(&line, seen);
    if (stall->detail || stall_api(stall))
        putf(&detail, ROLE_FAINT, "  %s", stall->detail ? stall->detail : stall_api(stall));
}

const SeenStall *draw_stall_table(State *state, Area area, const GPtrArray *stalls, Cursor *cursor)
{
    if (stalls->len == 0) {
        put_no_stalls(state, area);
        return NULL;
    }
    Table table = {.state = state, .loop_columns = cursor ? loop_id_columns(state) : 0};
    int width = area.width - table.loop_columns;
    table.has_phase = width >= LEAST_COLUMNS_FOR_PHASE;
    table.detail_columns = width >= LEAST_COLUMNS_FOR_DETAIL ? (width - 50) / 3 : 0;
    if (area.height > 2)
        draw_titles(take_line(&area), &table);
    if (!cursor) {
        for (guint i = 0; i < stalls->len && area.height > 0; i++)
            draw_row(take_line(&area), stalls->pdata[i], &table);
        return stalls->pdata[0];
    }
    const SeenStall *selected = cursor_place(cursor, stalls, identify_stall);
    cursor_draw(cursor, area, stalls, draw_row, &table);
    return selected;
}
