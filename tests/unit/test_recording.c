/* What the writer is given, the reader gives back. tests/live/test_report.py has the damaged files. */
#include <string.h>
#include <sys/mman.h>

#include "model/duration.h"
#include "model/error.h"
#include "model/json.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "tests/bench/scenes.h"

static GArray *events_new(void)
{
    GArray *events = g_array_new(FALSE, FALSE, sizeof(Event));
    g_array_set_clear_func(events, (GDestroyNotify)event_clear);
    return events;
}

static void keep(const Event *event, void *events)
{
    Event copy = event_copy(event);
    g_array_append_val(events, copy);
}

/* Adds a run and a loop in front, and returns only what came back for `events`. */
static GArray *round_trip(const GArray *events)
{
    FILE *file = fdopen(memfd_create("recording", 0), "w");
    g_autoptr(RecordingWriter) writer = recording_writer_new(file, "memory");
    g_assert_true(recording_writer_add(writer, &(Event){.kind = EVENT_RUN, .run = &(Run){0}}, NULL));
    g_assert_true(recording_writer_add(writer, &(Event){.kind = EVENT_LOOP, .loop = &(Loop){.id = 1}}, NULL));
    for (guint i = 0; i < events->len; i++)
        g_assert_true(recording_writer_add(writer, &g_array_index(events, Event, i), NULL));

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(file));
    g_autoptr(GError) error = NULL;
    GArray *read = events_new();
    recordings_read((const char *[]){path, NULL}, keep, read, NULL, NULL, &error);
    g_assert_no_error(error);
    fclose(file);
    return g_array_remove_range(read, 0, 2);
}

static void assert_same_stacks(const GArray *written, guint first, const GArray *read)
{
    for (guint i = 0; i < read->len; i++) {
        const WeightedStack *left = &g_array_index(written, WeightedStack, first + i);
        g_assert_true(stack_equal(left->stack, g_array_index(read, WeightedStack, i).stack));
        g_assert_cmpuint(left->weight_ns, ==, g_array_index(read, WeightedStack, i).weight_ns);
    }
}

static void test_stalls(void)
{
    g_autoptr(GArray) events = events_new();
    for (guint i = 0; i < 12 * RUNTIME_COUNT; i++) {
        Stall *stall =
            scene_stall(i % RUNTIME_COUNT, i / RUNTIME_COUNT, 0, 10000001 + i * UINT64_C(987654321987));
        stall->loop_id = 1;
        stall->start_ns = (UINT64_C(1) << 60) + i;
        stall->ongoing = i % 2;
        stall->lower_bound = i % 3;
        stall->startup = i % 5;
        g_array_append_vals(events, &(Event){.kind = EVENT_STALL, .stall = stall}, 1);
    }
    g_autoptr(GArray) read = round_trip(events);
    g_assert_cmpuint(read->len, ==, events->len);
    for (guint i = 0; i < read->len; i++) {
        const Stall *left = g_array_index(events, Event, i).stall,
                    *right = g_array_index(read, Event, i).stall;
        g_autoptr(json_t) expected = stall_json(left, 0, 0), actual = stall_json(right, 0, 0);
        g_assert_true(json_equal(expected, actual));
        g_assert_true(left->startup == right->startup && left->profile->len == right->profile->len);
        assert_same_stacks(left->profile, 0, right->profile);
    }
}

/* More distinct frames and stacks than the writer's tables hold, so that ids are used again. */
static void test_a_large_profile(void)
{
    g_autoptr(GArray) events = events_new();
    Event event = event_new(EVENT_PROFILE);
    event.profile->loop_id = 1;
    g_autoptr(Frame) root = frame_new(&(Frame){.function = "main", .file = "main.c"});
    for (guint32 line = 1; line <= 17000; line++) {
        g_autoptr(Frame) leaf = frame_new(&(Frame){.function = "work", .file = "main.c", .line = line});
        WeightedStack entry = {stack_new((Frame *[]){leaf, root}, 2), line};
        g_array_append_val(event.profile->profile, entry);
    }
    g_array_append_val(events, event);
    g_autoptr(GArray) read = round_trip(events);
    guint total = 0;
    for (guint i = 0; i < read->len; i++) {
        const GArray *part = g_array_index(read, Event, i).profile->profile;
        assert_same_stacks(event.profile->profile, total, part);
        total += part->len;
    }
    g_assert_cmpuint(total, ==, 17000);
}

static void test_an_interval(void)
{
    const uint64_t long_ns = 400 * 86400 * NS_PER_S + 1;
    g_autoptr(GArray) events = events_new();
    Event event = event_new(EVENT_INTERVAL);
    Interval *interval = event.interval;
    interval->start_ns = 2 * long_ns;
    interval->end_ns = interval->start_ns + NS_PER_S;
    interval->end_wall_ns = 1767268800123456789;
    interval->lost = (Lost){1, 2, 3};
    LoopInterval *entry = interval_add_loop(interval, 1);
    entry->observed_ns = 999;
    entry->ended = true;
    entry->open = (TurnLength){7, 5};
    entry->carried = (TurnLength){long_ns, 1};
    Bin bins[] = {{1500, 100000}, {long_ns, 1}};
    g_array_append_vals(entry->bins[SERIES_TURN], bins, 2);
    ProcessInterval process = {42, 1, 2, 4, 3, {0, 5}};
    g_array_append_val(interval->processes, process);
    g_array_append_val(events, event);

    g_autoptr(GArray) read = round_trip(events);
    const Interval *actual = g_array_index(read, Event, 0).interval;
    const LoopInterval *loop = &g_array_index(actual->loops, LoopInterval, 0);
    const ProcessInterval *read_process = &g_array_index(actual->processes, ProcessInterval, 0);
    g_assert_cmpint(actual->end_wall_ns, ==, interval->end_wall_ns);
    g_assert_true(memcmp(&actual->lost, &interval->lost, sizeof(Lost)) == 0);
    g_assert_true(loop->ended && loop->observed_ns == 999 && loop->open.own_ns == 5);
    g_assert_true(loop->carried.wall_ns == long_ns && loop->carried.own_ns == 1);
    g_assert_cmpuint(loop->bins[SERIES_TURN]->len, ==, 2);
    g_assert_true(memcmp(loop->bins[SERIES_TURN]->data, bins, sizeof bins) == 0);
    g_assert_true(read_process->pool_threads == 4 && read_process->pool_saturated_ns == 3);
    g_assert_cmpuint(read_process->pool_busy_ns[POOL_DNS], ==, 5);
}

static void test_a_full_disk(void)
{
    FILE *file = fopen("/dev/full", "we");
    g_autoptr(RecordingWriter) writer = recording_writer_new(file, "slow.jsonl");
    for (guint attempt = 0; attempt < 2; attempt++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(recording_writer_add(writer, &(Event){.kind = EVENT_RUN, .run = &(Run){0}}, &error));
        g_assert_error(error, LOOPLAG_ERROR, LOOPLAG_ERROR_ENVIRONMENT);
        g_assert_nonnull(strstr(error->message, "slow.jsonl: No space left"));
    }
    fclose(file);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/recording/stalls", test_stalls);
    g_test_add_func("/recording/large-profile", test_a_large_profile);
    g_test_add_func("/recording/interval", test_an_interval);
    g_test_add_func("/recording/full-disk", test_a_full_disk);
    return g_test_run();
}
