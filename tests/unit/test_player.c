/* What the dashboard keeps of a live run: pausing loses nothing, and what is saved reads back. */
#include <glib/gstdio.h>

#include "cmd/tui/player.h"
#include "model/duration.h"
#include "recording/reader.h"
#include "recording/writer.h"

#define START_NS (1000 * NS_PER_S)
#define STALL_NS (600 * NS_PER_MS)
#define HALF_AN_HOUR_S 1800

static uint64_t read_clock(void *context G_GNUC_UNUSED)
{
    return START_NS;
}

static void add_loop(Player *player, uint32_t id)
{
    g_auto(Event) event = event_new(EVENT_LOOP);
    *event.loop = (Loop){
        .id = id,
        .pid = (int32_t)id,
        .tid = (int32_t)id,
        .start_ns = START_NS,
        .program = g_strdup("node"),
        .script = g_strdup(""),
        .runtime = g_strdup("native"),
        .wait = g_strdup("epoll"),
    };
    player_add(player, &event);
}

static Player *start_run(void)
{
    Player *player = player_new_live(read_clock, NULL);
    g_auto(Event) event = event_new(EVENT_RUN);
    *event.run = (Run){.start_ns = START_NS,
                       .threshold_ns = 10 * NS_PER_MS,
                       .kernel = g_strdup("6.1"),
                       .hook = g_strdup("raw")};
    player_add(player, &event);
    add_loop(player, 1);
    add_loop(player, 2);
    return player;
}

/* Loop 1 has a stall across every edge between seconds, and loop 2 ends in the first second. */
static void add_second(Player *player, uint64_t second, guint more_bins)
{
    g_auto(Event) event = event_new(EVENT_INTERVAL);
    Interval *interval = event.interval;
    interval->start_ns = START_NS + second * NS_PER_S;
    interval->end_ns = interval->start_ns + NS_PER_S;
    LoopInterval *entry = interval_add_loop(interval, 1);
    entry->observed_ns = NS_PER_S;
    entry->open = (TurnLength){STALL_NS / 2, STALL_NS / 2};
    for (guint i = 0; i < more_bins; i++)
        g_array_append_vals(entry->bins[SERIES_TIMER_LATE], &(Bin){NS_PER_MS + i, 1}, 1);
    if (second == 0) {
        interval_add_loop(interval, 2)->ended = true;
    } else {
        entry->carried = (TurnLength){STALL_NS, STALL_NS};
        g_array_append_vals(entry->bins[SERIES_TURN], &(Bin){STALL_NS, 1}, 1);
        g_array_append_vals(entry->bins[SERIES_OWN_TURN], &(Bin){STALL_NS, 1}, 1);
        g_auto(Event) stall = event_new(EVENT_STALL);
        stall.stall->loop_id = 1;
        stall.stall->start_ns = interval->start_ns - STALL_NS / 2;
        stall.stall->duration_ns = stall.stall->time_ns[CAUSE_CPU] = STALL_NS;
        player_add(player, &stall);
    }
    player_add(player, &event);
}

static uint64_t stalls_shown(const Player *player)
{
    while (g_main_context_iteration(NULL, FALSE))
        continue;
    return summary_tally(player_summary(player), NULL).count;
}

static Summary *save_and_read(const Tape *tape)
{
    g_autofree char *path = NULL;
    FILE *file = fdopen(g_file_open_tmp(NULL, &path, NULL), "w");
    g_assert_nonnull(file);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) events = tape_copy(tape);
    RecordingWriter *writer = recording_writer_new(file, path);
    for (guint i = 0; i < events->len; i++)
        g_assert_true(recording_writer_add(writer, &g_array_index(events, Event, i), NULL));
    recording_writer_free(writer);
    fclose(file);
    Summary *summary = summary_new(NULL);
    recordings_read((const char *[]){path, NULL}, summary_add, summary, NULL, NULL, &error);
    g_unlink(path);
    g_assert_no_error(error);
    return summary;
}

static void test_a_long_run_saves_its_last_half_hour(void)
{
    Player *player = start_run();
    for (uint64_t second = 0; second < HALF_AN_HOUR_S + 100; second++)
        add_second(player, second, 0);
    g_assert_cmpuint(stalls_shown(player), ==, HALF_AN_HOUR_S + 99);

    g_autoptr(Summary) saved = save_and_read(player_tape(player));
    g_autoptr(Figures) figures = summary_figures(saved, NULL, WINDOW_ALL);
    g_assert_cmpuint(summary_loops(saved)->len, ==, 1);
    g_assert_cmpuint(figures->observed_ns, ==, HALF_AN_HOUR_S * NS_PER_S);
    g_assert_cmpuint(summary_tally(saved, NULL).count, ==, HALF_AN_HOUR_S);
    g_assert_cmpfloat_with_epsilon(figures_utilization(figures), 0.6, 0.001);
    player_free(player);
}

static void test_a_long_pause_loses_nothing(void)
{
    Player *player = start_run();
    add_second(player, 0, 0);
    add_second(player, 1, 0);
    player_toggle_pause(player);
    for (uint64_t second = 2; second <= 2 * HALF_AN_HOUR_S; second++)
        add_second(player, second, 0);
    g_assert_cmpuint(stalls_shown(player), ==, 1);
    player_toggle_pause(player);
    g_assert_cmpuint(stalls_shown(player), ==, 2 * HALF_AN_HOUR_S);
    player_free(player);
}

static void test_a_pause_ends_when_memory_is_full(void)
{
    Player *player = start_run();
    player_toggle_pause(player);
    uint64_t second = 0;
    for (; player_playback(player).is_paused; second++) {
        g_assert_cmpuint(tape_bytes(player_tape(player)), <=, 48 << 20);
        add_second(player, second, 10000);
    }
    g_assert_cmpuint(stalls_shown(player), ==, second - 1);
    add_second(player, second, 10000);
    g_assert_cmpuint(tape_bytes(player_tape(player)), <=, 48 << 20);
    player_free(player);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/player/a-long-run-saves-its-last-half-hour", test_a_long_run_saves_its_last_half_hour);
    g_test_add_func("/player/a-long-pause-loses-nothing", test_a_long_pause_loses_nothing);
    g_test_add_func("/player/a-pause-ends-when-memory-is-full", test_a_pause_ends_when_memory_is_full);
    return g_test_run();
}
