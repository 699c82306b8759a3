#include <string.h>

#include "model/duration.h"
#include "report/metrics.h"

#define LABELS "program=\"node\",script=\"a.js\",thread=\"main\""

/* A run that is fed one second at a time. */
typedef struct {
    Metrics *metrics;
    uint64_t now_ns;
    GHashTable *series; /* of the latest text: a series to its value's text */
} Fixture;

static void set_up(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    fixture->metrics = metrics_new();
    fixture->series = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(Event) event = event_new(EVENT_RUN);
    event.run->threshold_ns = 10 * NS_PER_MS;
    metrics_add(fixture->metrics, &event);
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    metrics_free(fixture->metrics);
    g_hash_table_unref(fixture->series);
}

static double value_in(GHashTable *series, const char *name)
{
    const char *text = g_hash_table_lookup(series, name);
    if (!text)
        g_error("there is no series %s", name);
    return g_ascii_strtod(text, NULL);
}

/* Reads the text again, and checks that each series is unique and that no counter fell or vanished. */
static void scrape(Fixture *fixture)
{
    g_autoptr(GHashTable) before = fixture->series;
    fixture->series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *text = metrics_text(fixture->metrics, METRICS_OPENMETRICS);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_ascii_isalpha(**line)) {
            char *name = g_strdup(*line), *space = strrchr(name, ' ');
            *space = '\0';
            g_assert_true(g_hash_table_insert(fixture->series, name, space + 1));
        }
    g_autoptr(GRegex) counter = g_regex_new("^\\w+_(total|bucket|count|sum)\\b", 0, 0, NULL);
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(before, NULL);
    for (const char **name = names; *name; name++)
        if (g_regex_match(counter, *name, 0, NULL))
            g_assert_cmpfloat(value_in(fixture->series, *name), >=, value_in(before, *name));
}

static void add_loop(const Fixture *fixture, uint32_t id, const char *script)
{
    g_auto(Event) event = event_new(EVENT_LOOP);
    *event.loop = (Loop){.id = id,
                         .pid = (int32_t)id,
                         .tid = (int32_t)id,
                         .start_ns = fixture->now_ns,
                         .program = g_strdup("node"),
                         .script = g_strdup(script),
                         .runtime = g_strdup("node"),
                         .wait = g_strdup("epoll")};
    metrics_add(fixture->metrics, &event);
}

typedef struct {
    uint64_t turn_ms, open_ms;
    bool carried, ended;
} Second;

static void add_second(Fixture *fixture, uint32_t loop_id, Second second)
{
    g_auto(Event) event = event_new(EVENT_INTERVAL);
    event.interval->start_ns = fixture->now_ns;
    event.interval->end_ns = fixture->now_ns += NS_PER_S;
    LoopInterval *entry = interval_add_loop(event.interval, loop_id);
    entry->observed_ns = NS_PER_S;
    entry->ended = second.ended;
    entry->open = (TurnLength){second.open_ms * NS_PER_MS, second.open_ms * NS_PER_MS};
    Bin turn = {second.turn_ms * NS_PER_MS, 1};
    if (second.carried)
        entry->carried = (TurnLength){turn.value_ns, turn.value_ns};
    for (Series series = SERIES_TURN; second.turn_ms && series <= SERIES_OWN_TURN; series++)
        g_array_append_val(entry->bins[series], turn);
    metrics_add(fixture->metrics, &event);
}

static void add_stall(const Fixture *fixture, uint32_t loop_id, const Frame *fields, bool ongoing)
{
    g_auto(Event) event = event_new(EVENT_STALL);
    Stall *stall = event.stall;
    stall->loop_id = loop_id;
    stall->start_ns = fixture->now_ns;
    stall->duration_ns = stall->time_ns[CAUSE_FILE] = 100 * NS_PER_MS;
    stall->cause = CAUSE_FILE;
    stall->ongoing = ongoing;
    stall->blamed = true;
    g_autoptr(Frame) frame = frame_new(fields);
    WeightedStack entry = {stack_new(&frame, 1), stall->duration_ns};
    g_array_append_val(stall->profile, entry);
    metrics_add(fixture->metrics, &event);
}

static void assert_value(const Fixture *fixture, const char *series, double expected)
{
    g_autofree char *name = g_strconcat("looplag_", series, NULL);
    g_assert_cmpfloat_with_epsilon(value_in(fixture->series, name), expected, 1e-6);
}

/* Each of the four buckets with a bound that is not a whole millisecond may round one observation away. */
static void assert_bucket(const Fixture *fixture, const char *bound, double expected_ms)
{
    g_autofree char *name = g_strdup_printf("looplag_delay_seconds_bucket{" LABELS ",le=\"%s\"}", bound);
    g_assert_cmpfloat_with_epsilon(value_in(fixture->series, name), expected_ms, 4);
}

static void test_delay_is_weighted_by_time(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    add_loop(fixture, 1, "a.js");
    add_second(fixture, 1, (Second){0});
    scrape(fixture);
    assert_bucket(fixture, "0.0", 1000);
    assert_value(fixture, "delay_seconds_count{" LABELS "}", 1000);

    add_second(fixture, 1, (Second){.turn_ms = 400});
    scrape(fixture);
    assert_bucket(fixture, "0.0", 1600);
    assert_bucket(fixture, "0.3", 1900);
    assert_bucket(fixture, "+Inf", 2000);
    assert_value(fixture, "delay_seconds_sum{" LABELS "}", 400 * 0.2);
    assert_value(fixture, "busy_seconds_total{" LABELS "}", 0.4);
}

static void test_a_hang_counts_as_it_grows(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    add_loop(fixture, 1, "a.js");
    for (uint64_t open_ms = 500; open_ms <= 2500; open_ms += 1000) {
        add_second(fixture, 1, (Second){.open_ms = open_ms});
        scrape(fixture);
    }
    assert_value(fixture, "stall_age_seconds{" LABELS "}", 2.5);
    assert_bucket(fixture, "2.0", 2500);
    assert_bucket(fixture, "3.0", 3000);

    add_second(fixture, 1, (Second){.turn_ms = 3200, .carried = true});
    scrape(fixture);
    assert_value(fixture, "stall_age_seconds{" LABELS "}", 0);
    assert_value(fixture, "busy_seconds_total{" LABELS "}", 3.2);
    assert_value(fixture, "delay_seconds_sum{" LABELS "}", 3200 * 1.6);
    assert_bucket(fixture, "+Inf", 4000);
}

/* More workers than the summary remembers, each killed in the middle of a stall. */
static void test_respawns_add_up_in_one_series(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    guint first_size = 0;
    for (uint32_t id = 1; id <= 300; id++) {
        add_loop(fixture, id, "a.js");
        add_stall(fixture, id, &(Frame){.function = "f", .file = "a.js", .owner = OWNER_APP}, true);
        add_second(fixture, id, (Second){.open_ms = 100, .ended = true});
        if (id % 50 == 0 || id == 1)
            scrape(fixture);
        first_size = first_size ? first_size : g_hash_table_size(fixture->series);
    }
    g_assert_cmpuint(g_hash_table_size(fixture->series), ==, first_size);
    assert_value(fixture, "stalls_total{" LABELS ",cause=\"file\"}", 300);
    assert_value(fixture, "blocked_seconds_total{" LABELS ",cause=\"file\"}", 30);
    assert_value(fixture, "observed_seconds_total{" LABELS "}", 300);
    assert_value(fixture, "stall_age_seconds{" LABELS "}", 0);
}

static void test_labels_are_bounded(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    for (uint32_t id = 1; id <= METRICS_MAX_SERVICES + 8; id++) {
        g_autofree char *script = g_strdup_printf("job-%u.js", id);
        add_loop(fixture, id, script);
        add_stall(fixture, id, &(Frame){.function = "f", .file = script, .owner = OWNER_APP}, false);
        add_second(fixture, id, (Second){.turn_ms = 100, .ended = true});
    }
    scrape(fixture);
    assert_value(fixture, "observed_seconds_total{program=\"(other)\",thread=\"main\"}", 8);
    g_autofree char *text = metrics_text(fixture->metrics, METRICS_CLASSIC);
    g_auto(GStrv) around_culprits = g_strsplit(text, "{culprit=", -1);
    g_assert_cmpuint(g_strv_length(around_culprits), ==, METRICS_MAX_CULPRITS + 1);
}

static void test_names_stay_text(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    add_loop(fixture, 1, "a\"} 1\\");
    /* Two culprits that read the same. */
    for (FrameKind kind = FRAME_NATIVE; kind <= FRAME_JS; kind++) {
        add_stall(fixture, 1, &(Frame){.function = "x\"\n#", .file = "", .kind = kind, .owner = OWNER_APP},
                  false);
        add_second(fixture, 1, (Second){.turn_ms = 100});
    }
    scrape(fixture);
    assert_value(fixture, "loops{program=\"node\",script=\"a\\\"} 1\\\\\",thread=\"main\"}", 1);
    assert_value(fixture, "culprit_blocked_seconds{culprit=\"x\\\"\uFFFD#\",cause=\"file\"}", 0.2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/metrics/delay", Fixture, NULL, set_up, test_delay_is_weighted_by_time, tear_down);
    g_test_add("/metrics/hang", Fixture, NULL, set_up, test_a_hang_counts_as_it_grows, tear_down);
    g_test_add("/metrics/respawns", Fixture, NULL, set_up, test_respawns_add_up_in_one_series, tear_down);
    g_test_add("/metrics/bounded", Fixture, NULL, set_up, test_labels_are_bounded, tear_down);
    g_test_add("/metrics/names", Fixture, NULL, set_up, test_names_stay_text, tear_down);
    return g_test_run();
}
