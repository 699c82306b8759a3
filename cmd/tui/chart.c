#include "cmd/tui/chart.h"

#include "cmd/tui/labels.h"
#include "model/duration.h"

#define AXIS_COLUMNS 8
#define CLOCK_COLUMNS 8
#define CLOCK_SPACING_COLUMNS 15
#define LEAST_SLOTS 20
#define LEAST_TOP_NS (10 * NS_PER_MS)
/* A sparkline's rows cannot be labelled, so all share one scale: a step for each band from this one up. */
#define FIRST_SPARK_BAND 5

static Point merge_points(const Point *points, guint count)
{
    Point slot = {
        .from_ns = points[0].from_ns, .to_ns = points[count - 1].to_ns, .wall_ns = points[0].wall_ns};
    for (guint i = 0; i < count; i++) {
        slot.max_ns = MAX(slot.max_ns, points[i].max_ns);
        for (int band = 0; band < DELAY_BAND_COUNT; band++)
            slot.band_share[band] += points[i].band_share[band] / (float)count;
    }
    return slot;
}

static Strip fit_points(const GArray *points, Window window, int columns, bool is_stretched)
{
    static const guint window_points[WINDOW_COUNT] = {10, 60, 300, G_MAXUINT};
    guint width = (guint)MAX(columns, 1), wanted = window_points[window];
    if (window >= WINDOW_5MIN)
        wanted = MAX(MIN(points->len, wanted), LEAST_SLOTS);
    else if (!is_stretched)
        wanted = MAX(wanted, LEAST_SLOTS);
    guint slot_points = (wanted + width - 1) / width, slot_columns = MAX(width / wanted, 1);
    Strip strip = {.slots = g_array_new(FALSE, FALSE, sizeof(Point)), .slot_ns = NS_PER_S};
    strip.capacity = is_stretched ? (wanted + slot_points - 1) / slot_points : width / slot_columns;
    strip.columns = (int)(is_stretched ? width : strip.capacity * slot_columns);
    for (guint end = points->len; end > 0 && strip.slots->len < strip.capacity;) {
        guint count = MIN(slot_points, end);
        end -= count;
        Point slot = merge_points(&g_array_index(points, Point, end), count);
        g_array_append_val(strip.slots, slot);
    }
    if (strip.slots->len > 2) {
        const Point *whole = &g_array_index(strip.slots, Point, 1);
        strip.slot_ns = MAX((whole->to_ns - whole->from_ns + NS_PER_S / 2) / NS_PER_S, 1) * NS_PER_S;
    }
    return strip;
}

Strip strip_new(const GArray *points, Window window, int columns)
{
    return fit_points(points, window, columns, false);
}

Strip strip_new_stretched(const GArray *points, Window window, int columns)
{
    return fit_points(points, window, columns, true);
}

static int columns_of(const Strip *strip, guint slots)
{
    return (int)(slots * (guint)strip->columns / strip->capacity);
}

Area take_slot(Area *area, const Strip *strip, guint slot)
{
    return take_right(area, columns_of(strip, slot + 1) - columns_of(strip, slot));
}

void strip_clear(Strip *strip)
{
    g_clear_pointer(&strip->slots, g_array_unref);
}

void draw_time_axis(Area line, const Strip *strip)
{
    guint step = 5;
    while (columns_of(strip, step) < CLOCK_SPACING_COLUMNS)
        step += 5;
    for (guint i = 0; i < strip->slots->len && line.width >= CLOCK_COLUMNS; i += step) {
        const Point *slot = &g_array_index(strip->slots, Point, i);
        Area piece = take_right(&line, columns_of(strip, i + step) - columns_of(strip, i));
        put_right(&piece, ROLE_FAINT,
                  clock_label(slot->wall_ns + (int64_t)(slot->to_ns - slot->from_ns)).text);
    }
}

/* The least round number that holds every slot. */
static uint64_t top_ns(const Strip *strip)
{
    static const uint64_t steps[] = {1, 2, 3, 4, 5, 6, 8};
    uint64_t max_ns = 0;
    for (guint i = 0; i < strip->slots->len; i++)
        max_ns = MAX(max_ns, g_array_index(strip->slots, Point, i).max_ns);
    for (uint64_t decade_ns = LEAST_TOP_NS; decade_ns < UINT64_MAX / 10; decade_ns *= 10)
        for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
            if (decade_ns * steps[i] >= max_ns)
                return decade_ns * steps[i];
    return max_ns;
}

static void draw_column(Area area, uint64_t value_ns, uint64_t full_ns)
{
    int steps = MAX((int)((double)value_ns / (double)full_ns * area.height * BAR_STEPS + 0.5), 1);
    for (; steps > 0 && area.height > 0; steps -= BAR_STEPS)
        fill(take_bottom(&area, 1), delay_role(value_ns), area.theme->glyphs->column[MIN(steps, BAR_STEPS)]);
}

static void draw_delay_axis(Area axis, uint64_t full_ns)
{
    int rows = axis.height;
    for (int row = 0; row < rows; row++) {
        Area line = take_top(&axis, 1);
        bool is_labelled = row == 0 || (rows >= 4 && rows % 2 == 0 && row == rows / 2);
        put_right(&line, ROLE_RULE, is_labelled ? line.theme->glyphs->tick : line.theme->glyphs->axis);
        if (is_labelled)
            put_right(&line, ROLE_FAINT, round_label(row ? full_ns / 2 : full_ns).text);
    }
}

void draw_delay_chart(Area area, const GArray *points, Window window, const char *whose)
{
    g_auto(Strip) strip = strip_new(points, window, area.width - AXIS_COLUMNS - 2);
    Label step = strip.slot_ns == NS_PER_S
                     ? label_printf("second")
                     : label_printf("%" G_GUINT64_FORMAT " s", strip.slot_ns / NS_PER_S);
    g_autofree char *note =
        g_strdup_printf("the longest in each %s%s%s", step.text, whose ? ", on " : "", whose ? whose : "");
    put_heading(&area, "Delay", note);
    take_left(&area, 1);
    take_right(&area, 1);
    Area times = take_bottom(&area, area.height > 2 ? 1 : 0);
    uint64_t full_ns = top_ns(&strip);
    draw_delay_axis(take_left(&area, AXIS_COLUMNS), full_ns);
    take_left(&times, AXIS_COLUMNS);
    draw_time_axis(times, &strip);
    for (guint i = 0; i < strip.slots->len; i++) {
        Area column = take_slot(&area, &strip, i);
        take_left(&column, column.width > 2);
        draw_column(column, g_array_index(strip.slots, Point, i).max_ns, full_ns);
    }
}

void draw_sparkline(Area line, const GArray *points, Window window)
{
    g_auto(Strip) strip = strip_new_stretched(points, window, line.width);
    for (guint i = 0; i < strip.slots->len; i++) {
        uint64_t max_ns = g_array_index(strip.slots, Point, i).max_ns;
        int steps = 1;
        /* The top step is left empty, to keep rows apart. */
        while (steps < BAR_STEPS - 1 && max_ns > delay_band_floor_ns[FIRST_SPARK_BAND + steps])
            steps++;
        fill(take_slot(&line, &strip, i), delay_role(max_ns), line.theme->glyphs->column[steps]);
    }
}
