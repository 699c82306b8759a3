/* The percentiles, and the delay as a histogram beside a heat map over time: the two share their rows. */
#include "cmd/tui/chart.h"
#include "cmd/tui/labels.h"
#include "cmd/tui/view.h"
#include "model/duration.h"

#define BAND_COLUMNS 10
#define SHARE_COLUMNS 5
#define LEAST_TOP_BAND 7
#define LEAST_ROWS_FOR_PERCENTILES 13

/* The least share of time for each shade. */
static const float shade_floors[SHADE_STEPS] = {0, 0.01F, 0.1F, 0.3F};

static void draw_percentiles(Area *area, const Figures *figures)
{
    static const struct {
        const char *name, *meaning;
    } measures[MEASURE_COUNT] = {
        [MEASURE_DELAY] = {"Delay", "how long arriving work waits for the loop"},
        [MEASURE_OWN_DELAY] = {"Own delay", "the same, less the time that the machine took"},
        [MEASURE_TURN] = {"Turn length", "by count of turns"},
        [MEASURE_TIMER_LATE] = {"Timers late", "by count of deadlines"},
    };
    Area line = take_line(area);
    put_cell(&line, -12, ROLE_FAINT, "");
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        put_cell(&line, 8, ROLE_FAINT, rank == RANK_P999 ? "p99.9" : rank_names[rank]);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        line = take_line(area);
        put_cell(&line, -12, measure == MEASURE_DELAY ? ROLE_STRONG : ROLE_PLAIN, measures[measure].name);
        bool is_empty = measure >= MEASURE_TURN && looplag_histogram_count(figures->histograms[measure]) == 0;
        for (Rank rank = 0; rank < RANK_COUNT; rank++) {
            uint64_t value_ns = figures_percentile(figures, measure, rank_ppm[rank]);
            put_cell(&line, 8, measure == MEASURE_DELAY ? delay_role(value_ns) : ROLE_PLAIN,
                     is_empty ? "-" : duration_text(value_ns).text);
        }
        if (line.width > 46)
            putf(&line, ROLE_FAINT, "  %s", measures[measure].meaning);
    }
}

/* The bands from `low` up to and including `high`. */
typedef struct {
    int low, high;
} Bands;

static double share_in(const Figures *figures, Bands bands)
{
    const looplag_histogram *delay = figures->histograms[MEASURE_DELAY];
    uint64_t above_ns = looplag_histogram_time_above(delay, delay_band_floor_ns[bands.low]);
    uint64_t beyond_ns = bands.high + 1 < DELAY_BAND_COUNT
                             ? looplag_histogram_time_above(delay, delay_band_floor_ns[bands.high + 1])
                             : 0;
    return share_of(above_ns - MIN(beyond_ns, above_ns), figures->observed_ns);
}

static Label band_label(Bands bands)
{
    uint64_t low_ns = delay_band_floor_ns[bands.low];
    if (bands.high + 1 == DELAY_BAND_COUNT)
        return label_printf("> %s", round_label(low_ns).text);
    uint64_t high_ns = delay_band_floor_ns[bands.high + 1];
    double low = ns_to_ms(low_ns) / (high_ns < NS_PER_S ? 1 : 1000);
    return label_printf("%g-%s", low, round_label(high_ns).text);
}

static void draw_heat(Area area, const Strip *strip, Bands bands, Role role)
{
    for (guint i = 0; i < strip->slots->len; i++) {
        float share = 0;
        for (int band = bands.low; band <= bands.high; band++)
            share += g_array_index(strip->slots, Point, i).band_share[band];
        int shade = 0;
        while (shade + 1 < SHADE_STEPS && share >= shade_floors[shade + 1])
            shade++;
        fill(take_slot(&area, strip, i), role, share > 0 ? area.theme->glyphs->shade[shade] : " ");
    }
}

static void draw_legend(Area line)
{
    for (int shade = SHADE_STEPS - 1; shade >= 0 && line.width > 7; shade--) {
        put_right(&line, ROLE_FAINT, label_printf(" >%.0f%%", 100.0 * shade_floors[shade]).text);
        put_right(&line, ROLE_PLAIN, label_printf(" %s", line.theme->glyphs->shade[shade]).text);
    }
}

static int top_band(const Figures *figures, const Strip *strip)
{
    uint64_t max_ns = figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_MAX]);
    for (guint i = 0; i < strip->slots->len; i++)
        max_ns = MAX(max_ns, g_array_index(strip->slots, Point, i).max_ns);
    int band = LEAST_TOP_BAND;
    while (band + 1 < DELAY_BAND_COUNT && max_ns > delay_band_floor_ns[band + 1])
        band++;
    return band;
}

/* Into at most `room` rows, the longest delays first. Returns how many. */
static int group_bands(int top, int room, Bands rows[DELAY_BAND_COUNT])
{
    /* The edges between the healths come first, then the powers of ten. */
    static const int edges_by_worth[DELAY_BAND_COUNT] = {0, 7,  9, 4,  13, 11, 10, 1,
                                                         8, 12, 6, 15, 14, 5,  3,  2};
    bool is_edge[DELAY_BAND_COUNT] = {false};
    for (int i = 0; i < DELAY_BAND_COUNT && room > 0; i++) {
        is_edge[edges_by_worth[i]] = true;
        room -= edges_by_worth[i] <= top;
    }
    int count = 0;
    for (int low = top, high = top; low >= 0; low--)
        if (is_edge[low]) {
            rows[count++] = (Bands){low, high};
            high = low - 1;
        }
    return count;
}

static void draw_bands(Area histogram, Area heat, const Figures *figures, const Strip *strip)
{

    Bands rows[DELAY_BAND_COUNT];
    int count = group_bands(top_band(figures, strip), histogram.height, rows);
    double largest = 1e-9;
    for (int i = 0; i < count; i++)
        largest = MAX(largest, share_in(figures, rows[i]));
    int band_rows = histogram.height / MAX(count, 1);
    for (int i = 0; i < count; i++) {
        Role role = delay_role(delay_band_floor_ns[rows[i].high] + 1);
        double share = share_in(figures, rows[i]);
        Area line = take_top(&histogram, band_rows), cells = take_top(&heat, band_rows);
        take_left(&line, 1);
        take_right(&line, 1);
        take_bottom(&line, band_rows > 1);
        put_cell(&line, BAND_COLUMNS, ROLE_PLAIN, band_label(rows[i]).text);
        put_cell(&line, SHARE_COLUMNS, share > 0 ? ROLE_PLAIN : ROLE_FAINT, percent_label(share).text);
        put_bar(line, role, share / largest);
        fill(take_left(&cells, 1), ROLE_RULE, heat.theme->glyphs->axis);
        draw_heat(cells, strip, rows[i], role);
    }
    Area times = heat;
    times.height = 1;
    draw_time_axis(times, strip);
}

static void draw(State *state, Area area)
{
    const SeenLoop *loop = scene_find_loop(state->scene, state->lens.loop_key);
    const Figures *figures = scene_figures(state->scene);
    if (figures->observed_ns == 0)
        return;
    const char *whose = scene_loops(state->scene)->len > 1 ? "of all the loops together" : NULL;
    if (area.height >= LEAST_ROWS_FOR_PERCENTILES) {
        put_heading(&area, "Percentiles", whose);
        draw_percentiles(&area, figures);
        take_top(&area, area.height > 20);
    }
    if (area.height < 3)
        return;
    Area histogram = take_left(&area, MAX(area.width / 4, 31)), heading = area;
    put_heading(&histogram, "Time by delay",
                label_printf("idle %s", percent_label(1 - figures_utilization(figures)).text).text);
    Area legend = take_right(&heading, heading.width >= 48 ? 26 : 0);
    put_heading(&heading, "Over time", NULL);
    take_right(&legend, 1);
    draw_legend(legend);
    take_top(&area, 1);
    take_right(&area, 1);
    take_bottom(&histogram, 1);
    g_auto(Strip) strip =
        strip_new_stretched(scene_points(state->scene, loop), state->lens.window, area.width - 1);
    draw_bands(histogram, area, figures, &strip);
}

const View distribution_view = {.name = "Distribution", .draw = draw};
