/* Turns whose times are known exactly go through intervals, a recording and a summary. The figures must match
 * those worked out from the turns themselves. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/duration.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "summary/summary.h"

#define SECONDS 70
#define SEEDS 8

typedef struct {
    uint64_t start_ns, end_ns;
} Turn;

/* Own time is half of wall time throughout. */
static TurnLength length_of(uint64_t wall_ns)
{
    return (TurnLength){wall_ns, wall_ns / 2};
}

static GArray *draw_turns(guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    GArray *turns = g_array_new(FALSE, FALSE, sizeof(Turn));
    double shortest_ns = seed % 2 ? 2e4 : 1e6, long_share = seed % 4 < 2 ? 0.004 : 0;
    for (uint64_t now_ns = 1; now_ns < SECONDS * NS_PER_S;) {
        bool is_long = g_rand_double(random) < long_share;
        double length_ns = (is_long ? 3e7 : shortest_ns) * pow(200, g_rand_double(random));
        Turn turn = {now_ns, now_ns + (uint64_t)length_ns};
        g_array_append_val(turns, turn);
        now_ns = turn.end_ns + (uint64_t)g_rand_int_range(random, 1, 8000000);
    }
    return turns;
}

static int ascending(gconstpointer a, gconstpointer b)
{
    uint64_t left = ((const Bin *)a)->value_ns, right = ((const Bin *)b)->value_ns;
    return (left > right) - (left < right);
}

static Event interval_of(const GArray *turns, guint second)
{
    Event event = event_new(EVENT_INTERVAL);
    uint64_t start_ns = event.interval->start_ns = second * NS_PER_S;
    uint64_t end_ns = event.interval->end_ns = start_ns + NS_PER_S;
    LoopInterval *entry = interval_add_loop(event.interval, 1);
    event.interval->end_wall_ns = (int64_t)end_ns;
    entry->observed_ns = NS_PER_S;
    for (guint i = 0; i < turns->len && g_array_index(turns, Turn, i).start_ns < end_ns; i++) {
        Turn turn = g_array_index(turns, Turn, i);
        TurnLength length = length_of(MIN(turn.end_ns, end_ns) - turn.start_ns);
        if (turn.end_ns > end_ns) {
            entry->open = length;
        } else if (turn.end_ns > start_ns) {
            g_array_append_vals(entry->bins[SERIES_TURN], &(Bin){length.wall_ns, 1}, 1);
            g_array_append_vals(entry->bins[SERIES_OWN_TURN], &(Bin){length.own_ns, 1}, 1);
            entry->carried = turn.start_ns < start_ns ? length : entry->carried;
        }
    }
    g_array_sort(entry->bins[SERIES_TURN], ascending);
    g_array_sort(entry->bins[SERIES_OWN_TURN], ascending);
    return event;
}

static void write_event(RecordingWriter *writer, Event event)
{
    g_assert_true(recording_writer_add(writer, &event, NULL));
    event_clear(&event);
}

static FILE *record(const GArray *turns)
{
    FILE *file = fdopen(memfd_create("recording", 0), "w");
    g_autoptr(RecordingWriter) writer = recording_writer_new(file, "memory");
    write_event(writer, event_new(EVENT_RUN));
    Event loop = event_new(EVENT_LOOP);
    loop.loop->id = 1;
    write_event(writer, loop);
    for (guint second = 0; second < SECONDS; second++)
        write_event(writer, interval_of(turns, second));
    return file;
}

static Summary *summarize(FILE *file, SummaryOptions options)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(file));
    Summary *summary = summary_new(&options);
    g_autoptr(GError) error = NULL;
    recordings_read((const char *[]){path, NULL}, summary_add, summary, NULL, NULL, &error);
    g_assert_no_error(error);
    return summary;
}

/* The time in the window at which arriving work would have waited longer than `delay_ns`. */
static double exact_time_above(const GArray *turns, Turn window, double delay_ns)
{
    double total_ns = 0;
    for (guint i = 0; i < turns->len; i++) {
        Turn turn = g_array_index(turns, Turn, i);
        double last_ns = MIN((double)MIN(turn.end_ns, SECONDS * NS_PER_S) - delay_ns, (double)window.end_ns);
        total_ns += MAX(last_ns - (double)MAX(turn.start_ns, window.start_ns), 0);
    }
    return total_ns;
}

static double exact_delay(const GArray *turns, Turn window, uint32_t ppm)
{
    double allowed_ns = (double)(window.end_ns - window.start_ns) * (LOOPLAG_PPM - ppm) / LOOPLAG_PPM;
    double low_ns = 0, high_ns = 1e11;
    while (high_ns - low_ns > 100) {
        double middle_ns = (low_ns + high_ns) / 2;
        *(exact_time_above(turns, window, middle_ns) > allowed_ns ? &low_ns : &high_ns) = middle_ns;
    }
    return low_ns;
}

static void check_window(const Summary *summary, Window window, const GArray *turns, guint from_s, guint to_s)
{
    Turn span = {from_s * NS_PER_S, to_s * NS_PER_S};
    double share = window == WINDOW_ALL ? 0.01 : 0.03;
    g_autoptr(Figures) figures = summary_figures(summary, NULL, window);
    g_assert_cmpuint(figures->observed_ns, ==, span.end_ns - span.start_ns);
    double busy = exact_time_above(turns, span, 0) / (double)figures->observed_ns;
    g_assert_cmpfloat_with_epsilon(figures_utilization(figures), busy, 1e-4);
    g_assert_cmpfloat_with_epsilon(figures_own_utilization(figures), busy / 2, 1e-4);

    g_autoptr(GArray) ended = g_array_new(FALSE, FALSE, sizeof(Bin));
    for (guint i = 0; i < turns->len; i++) {
        Turn turn = g_array_index(turns, Turn, i);
        if (turn.end_ns > span.start_ns && turn.end_ns <= span.end_ns)
            g_array_append_vals(ended, &(Bin){turn.end_ns - turn.start_ns, 1}, 1);
    }
    g_array_sort(ended, ascending);
    g_assert_cmpuint(figures->turns, ==, ended->len);
    for (Rank rank = 0; rank < RANK_COUNT; rank++) {
        uint32_t ppm = rank_ppm[rank];
        double delay_ns = exact_delay(turns, span, ppm);
        g_assert_cmpfloat_with_epsilon((double)figures_percentile(figures, MEASURE_DELAY, ppm), delay_ns,
                                       delay_ns * share + 50000);
        uint64_t place = ((uint64_t)ended->len * ppm + LOOPLAG_PPM - 1) / LOOPLAG_PPM;
        double turn_ns = place ? (double)g_array_index(ended, Bin, place - 1).value_ns : 0;
        g_assert_cmpfloat_with_epsilon((double)figures_percentile(figures, MEASURE_TURN, ppm), turn_ns,
                                       turn_ns * (share + 0.01) + 50000);
    }
}

static void test_whole_and_rolling_windows(void)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GArray) turns = draw_turns(seed);
        FILE *file = record(turns);
        g_autoptr(Summary) summary = summarize(file, (SummaryOptions){.endless = true, .rolling = true});
        fclose(file);
        check_window(summary, WINDOW_ALL, turns, 0, SECONDS);
        check_window(summary, WINDOW_5MIN, turns, 0, SECONDS);
        check_window(summary, WINDOW_1MIN, turns, SECONDS - 60, SECONDS);
        check_window(summary, WINDOW_10S, turns, SECONDS - 10, SECONDS);

        g_autoptr(GArray) points = summary_timeline(summary);
        g_assert_cmpuint(points->len, ==, SECONDS);
        for (guint i = 0; i < points->len; i++) {
            const Point *point = &g_array_index(points, Point, i);
            double busy = exact_time_above(turns, (Turn){point->from_ns, point->to_ns}, 0) / NS_PER_S,
                   banded = 0;
            for (guint band = 0; band < DELAY_BAND_COUNT; band++)
                banded += point->band_share[band];
            g_assert_cmpfloat_with_epsilon(point->utilization, busy, 2e-3);
            g_assert_cmpfloat_with_epsilon(banded, point->utilization, 1e-4);
        }
    }
}

static void test_time_ranges(void)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GArray) turns = draw_turns(seed);
        FILE *file = record(turns);
        for (guint from_s = seed; from_s < SECONDS - 10; from_s += 9) {
            guint to_s = from_s + 1 + from_s % 4 * 3;
            g_autoptr(Summary) summary =
                summarize(file, (SummaryOptions){.from_ns = from_s * NS_PER_S, .to_ns = to_s * NS_PER_S});
            check_window(summary, WINDOW_ALL, turns, from_s, to_s);
        }
        fclose(file);
    }
}

static void test_a_hang(void)
{
    g_autoptr(GArray) turns = g_array_new(FALSE, FALSE, sizeof(Turn));
    g_array_append_vals(turns, &(Turn){2500 * NS_PER_MS, 1000 * NS_PER_S}, 1);
    FILE *file = record(turns);
    g_autoptr(Summary) live = summarize(file, (SummaryOptions){.endless = true, .rolling = true});
    g_autoptr(Summary) cut =
        summarize(file, (SummaryOptions){.from_ns = 5 * NS_PER_S, .to_ns = 8 * NS_PER_S});
    fclose(file);
    check_window(live, WINDOW_ALL, turns, 0, SECONDS);
    check_window(live, WINDOW_1MIN, turns, SECONDS - 60, SECONDS);
    check_window(cut, WINDOW_ALL, turns, 5, 8);
    g_autoptr(GArray) recent = summary_recent(live, summary_loops(live)->pdata[0]);
    g_assert_cmpuint(g_array_index(recent, Point, SECONDS - 1).max_ns, ==, 67500 * NS_PER_MS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/delay/whole-and-rolling-windows", test_whole_and_rolling_windows);
    g_test_add_func("/delay/time-ranges", test_time_ranges);
    g_test_add_func("/delay/a-hang", test_a_hang);
    return g_test_run();
}
