/* The first screen: the loops, and the selected one's delay, latest stalls and stack. With one loop there is
 * no table of loops, and the arrows move through the stalls. */
#include "cmd/tui/chart.h"
#include "cmd/tui/labels.h"
#include "cmd/tui/stall_panes.h"
#include "cmd/tui/view.h"
#include "model/duration.h"

#define HEALTH_COLUMNS 8
#define LEAST_SPARK_COLUMNS 8
#define LEAST_ROWS_FOR_CHART 13
#define LEAST_ROWS_FOR_GAPS 30

static const struct {
    const char *title;
    int columns;
} figure_columns[ORDER_PID] = {
    [ORDER_P99] = {"P99", 7},   [ORDER_MAX] = {"MAX", 7}, [ORDER_BUSY] = {"UTIL", 5},
    [ORDER_POOL] = {"POOL", 5}, [ORDER_CPU] = {"CPU", 5}, [ORDER_MEMORY] = {"RSS", 7},
};

typedef struct {
    State *state;
    int id_columns, name_columns, runtime_columns, gap_columns;
} Table;

static bool has_table(State *state)
{
    return scene_loops(state->scene)->len > 1;
}

static uint64_t identify_loop(const void *row)
{
    return ((const LoopRow *)row)->seen->key;
}

static GPtrArray *matching_rows(State *state)
{
    const GPtrArray *rows = scene_loops(state->scene);
    GPtrArray *matching = g_ptr_array_new();
    /* A loop that is stalled right now comes first in any order. */
    for (int wants_stalled = 1; wants_stalled >= 0; wants_stalled--)
        for (guint i = 0; i < rows->len; i++) {
            LoopRow *row = rows->pdata[i];
            if (loop_is_stalled(row->seen) == wants_stalled &&
                loop_matches(row->seen->loop, state->lens.filter))
                g_ptr_array_add(matching, row);
        }
    return matching;
}

/* Sparklines need the room more than the columns need air. */
static void put_column(Area *line, const Table *table, int width, Role role, const char *text)
{
    Area cell = take_left(line, ABS(width) + table->gap_columns);
    put_cell(&cell, width, role, text);
}

static void put_title(Area *line, const Table *table, int width, const char *title, Order order)
{
    bool is_order = table->state->lens.order == order;
    const Glyphs *glyphs = line->theme->glyphs;
    const char *arrow = !is_order ? "" : order == ORDER_PID ? glyphs->up : glyphs->down;
    put_column(line, table, width, is_order ? ROLE_KEY : ROLE_FAINT, label_printf("%s%s", arrow, title).text);
}

static void draw_titles(Area line, const Table *table)
{
    put_title(&line, table, table->id_columns, "PID", ORDER_PID);
    put_column(&line, table, -table->name_columns, ROLE_FAINT, "PROGRAM");
    if (table->runtime_columns)
        put_column(&line, table, -table->runtime_columns, ROLE_FAINT, "RUNTIME");
    put_column(&line, table, -HEALTH_COLUMNS, ROLE_FAINT, "HEALTH");
    for (Order order = 0; order < ORDER_PID; order++)
        put_title(&line, table, figure_columns[order].columns, figure_columns[order].title, order);
    put_right(&line, ROLE_FAINT, "DELAY");
}

static void put_figures(Area *line, const Table *table, const LoopRow *row)
{
    bool has_pool = row->process.total.pool_threads > 0;
    const Label figures[ORDER_PID] = {
        [ORDER_P99] = label_printf("%s", duration_text(row->p99_ns).text),
        [ORDER_MAX] = label_printf("%s", duration_text(row->max_ns).text),
        [ORDER_BUSY] = percent_label(row->utilization),
        [ORDER_POOL] = has_pool ? percent_label(process_pool_saturation(&row->process)) : label_printf("-"),
        [ORDER_CPU] = percent_label(row->cpu_cores),
        [ORDER_MEMORY] = memory_label(row->process.total.rss_bytes),
    };
    const Role roles[ORDER_PID] = {
        [ORDER_P99] = health_role(row->health),
        [ORDER_POOL] = process_pool_is_saturated(&row->process) ? ROLE_DEGRADED : ROLE_PLAIN,
    };
    for (Order order = 0; order < ORDER_PID; order++)
        put_column(line, table, figure_columns[order].columns, roles[order],
                   row->health == HEALTH_UNKNOWN ? "-" : figures[order].text);
}

static void draw_row(Area line, const void *item, void *context)
{
    const Table *table = context;
    const LoopRow *row = item;
    const SeenLoop *seen = row->seen;
    g_autofree char *name = loop_label(seen->loop);
    bool shows_script_alone = text_columns(line.theme, name) > table->name_columns && *seen->loop->script;
    Role role = seen->ended ? ROLE_FAINT : ROLE_PLAIN;
    put_column(&line, table, table->id_columns, role, loop_id_label(seen->loop).text);
    put_column(&line, table, -table->name_columns, role, shows_script_alone ? seen->loop->script : name);
    if (table->runtime_columns)
        put_column(&line, table, -table->runtime_columns, ROLE_FAINT, seen->loop->runtime);
    if (loop_is_stalled(seen)) {
        put_column(&line, table, -HEALTH_COLUMNS, ROLE_BADGE_BLOCKED, "STALLED ");
    } else {
        put_column(&line, table, -HEALTH_COLUMNS, seen->ended ? ROLE_FAINT : health_role(row->health),
                   seen->ended ? "ended" : health_names[row->health]);
    }
    put_figures(&line, table, row);
    if (loop_is_stalled(seen)) {
        Label clock = stall_length_label(table->state, line.theme, seen->ongoing->stall);
        put_right(&line, ROLE_BADGE_BLOCKED, label_printf(" %s ", clock.text).text);
        if (line.width < LEAST_SPARK_COLUMNS)
            return;
    }
    draw_sparkline(line, scene_points(table->state->scene, seen), table->state->lens.window);
}

static Table lay_out_table(State *state, int width)
{
    Table table = {.state = state, .id_columns = loop_id_columns(state), .gap_columns = width >= 100 ? 2 : 1};
    int rest = width - 2 - table.id_columns - HEALTH_COLUMNS - 3 * table.gap_columns;
    for (Order order = 0; order < ORDER_PID; order++)
        rest -= figure_columns[order].columns + table.gap_columns;
    table.name_columns = CLAMP(rest / 2, 6, 28);
    table.runtime_columns = rest > 80 ? 14 : 0;
    return table;
}

static const LoopRow *draw_table(State *state, Area *area, int most_rows)
{
    g_autoptr(GPtrArray) rows = matching_rows(state);
    const LoopRow *selected = cursor_place(&state->loop_cursor, rows, identify_loop);
    Area table_area = take_top(area, MIN((int)MAX(rows->len, 1) + 2, most_rows));
    put_heading(&table_area, "Loops", position_label(&state->loop_cursor, rows).text);
    Table table = lay_out_table(state, area->width);
    if (selected)
        draw_titles(take_line(&table_area), &table);
    else
        put_paragraph(&table_area, ROLE_FAINT, "No loop matches the filter.");
    cursor_draw(&state->loop_cursor, table_area, rows, draw_row, &table);
    return selected;
}

static void draw_chart(State *state, Area *area, const SeenLoop *loop, const char *whose)
{
    if (area->height < LEAST_ROWS_FOR_CHART)
        return;
    /* An even number of rows, for a label at half height. */
    int rows = MIN(area->height * 3 / 20 * 2, 14) + 2;
    bool has_gap = area->height >= LEAST_ROWS_FOR_GAPS;
    draw_delay_chart(take_top(area, rows), scene_points(state->scene, loop), state->lens.window, whose);
    take_top(area, has_gap);
}

static void draw_one_of_many(State *state, Area area, const SeenLoop *loop)
{
    Label whose = label_printf("pid %s", loop_id_label(loop->loop).text);
    draw_chart(state, &area, loop, whose.text);
    g_autoptr(GPtrArray) stalls = g_ptr_array_new();
    const GPtrArray *all = scene_stalls(state->scene);
    for (guint i = 0; i < all->len && (int)stalls->len < area.height; i++)
        if (((const SeenStall *)all->pdata[i])->loop_key == loop->key)
            g_ptr_array_add(stalls, all->pdata[i]);
    Area preview = take_preview(
        &area, stalls->len ? area.height - CLAMP((int)stalls->len + 2, 2, MAX(area.height / 2, 3)) : 0);
    put_heading(&area, "Latest stalls", label_printf("on %s", whose.text).text);
    draw_stall_preview(state, preview, draw_stall_table(state, area, stalls, NULL));
}

static void draw(State *state, Area area)
{
    if (has_table(state)) {
        const LoopRow *selected = draw_table(state, &area, MAX(area.height * 11 / 20, MIN(area.height, 5)));
        take_top(&area, area.height >= LEAST_ROWS_FOR_GAPS / 2);
        if (selected && area.height > 1)
            draw_one_of_many(state, area, selected->seen);
    } else if (scene_worst_loop(state->scene)) {
        draw_chart(state, &area, scene_worst_loop(state->scene)->seen, NULL);
        draw_stall_browser(state, area, area.height / 2);
    }
}

static Situation situation(State *state)
{
    return has_table(state) ? IN_LOOP_TABLE : stalls_view.situation(state);
}

static void move_selection(State *state, int rows)
{
    cursor_move(has_table(state) ? &state->loop_cursor : &state->stall_cursor, rows);
}

static void open_selection(State *state)
{
    if (!has_table(state)) {
        stalls_view.open(state);
        return;
    }
    g_autoptr(GPtrArray) rows = matching_rows(state);
    const LoopRow *row = cursor_place(&state->loop_cursor, rows, identify_loop);
    if (!row)
        return;
    state->lens.loop_key = row->seen->key;
    state->stall_cursor = (Cursor){0};
    scene_scope_changed(state->scene);
}

const View loops_view = {"Loops", draw, situation, move_selection, open_selection};
