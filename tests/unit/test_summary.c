#include <string.h>

#include "model/duration.h"
#include "summary/call_tree.h"
#include "summary/verdict.h"
#include "tests/bench/scenes.h"

enum { LOAD_MENU, PARSE_ORDER, CLONE_DEEP, RUNQUEUE = 7 }; /* scenes */

static void feed(Summary *summary, Event event)
{
    summary_add(&event, summary);
    event_clear(&event);
}

static void add_loop(Summary *summary, uint32_t id)
{
    Event event = event_new(EVENT_LOOP);
    *event.loop =
        (Loop){.id = id, .pid = 100 + (int32_t)id, .program = g_strdup("node"), .script = g_strdup("")};
    event.loop->startup_ns = 2 * NS_PER_S; /* which lies before start_ns */
    feed(summary, event);
}

static Summary *begin(SummaryOptions options)
{
    Summary *summary = summary_new(&options);
    Event event = event_new(EVENT_RUN);
    event.run->threshold_ns = 10 * NS_PER_MS;
    feed(summary, event);
    add_loop(summary, 1);
    return summary;
}

static Event stall_at(uint64_t start_ms, uint64_t duration_ms, guint scene)
{
    Stall *stall = scene_stall(RUNTIME_NODE, scene, 0, duration_ms * NS_PER_MS);
    stall->loop_id = 1;
    stall->start_ns = start_ms * NS_PER_MS;
    return (Event){.kind = EVENT_STALL, .stall = stall};
}

/* With one turn, which lies inside it. */
static Event interval_at(guint second, uint32_t loop_id, uint64_t turn_ms)
{
    Event event = event_new(EVENT_INTERVAL);
    event.interval->start_ns = second * NS_PER_S;
    event.interval->end_ns = (second + 1) * NS_PER_S;
    event.interval->end_wall_ns = (int64_t)event.interval->end_ns;
    LoopInterval *entry = interval_add_loop(event.interval, loop_id);
    entry->observed_ns = NS_PER_S;
    g_array_append_vals(entry->bins[SERIES_TURN], &(Bin){turn_ms * NS_PER_MS, 1}, 1);
    g_array_append_vals(entry->bins[SERIES_OWN_TURN], &(Bin){turn_ms * NS_PER_MS, 1}, 1);
    return event;
}

static uint64_t longest_delay_ms(const Summary *summary, Window window)
{
    g_autoptr(Figures) figures = summary_figures(summary, NULL, window);
    return figures_percentile(figures, MEASURE_DELAY, LOOPLAG_PPM) / NS_PER_MS;
}

static const Culprit *culprit_at(const GPtrArray *culprits, guint place)
{
    g_assert_cmpuint(place, <, culprits->len);
    return culprits->pdata[place];
}

static void test_an_ongoing_stall_is_replaced(void)
{
    g_autoptr(Summary) summary = begin((SummaryOptions){0});
    Event event = stall_at(100, 200, LOAD_MENU);
    event.stall->ongoing = true;
    feed(summary, event);
    g_autoptr(GPtrArray) during = summary_culprits(summary, WINDOW_ALL);
    g_assert_cmpuint(summary_tally(summary, NULL).blocked_ns, ==, 200 * NS_PER_MS);

    feed(summary, stall_at(100, 700, PARSE_ORDER));
    g_autoptr(GPtrArray) after = summary_culprits(summary, WINDOW_ALL);
    g_autoptr(GPtrArray) stalls = summary_stalls(summary, WINDOW_ALL);
    g_assert_cmpstr(culprit_at(during, 0)->frame->function, ==, "loadMenu");
    g_assert_cmpstr(culprit_at(after, 0)->frame->function, ==, "parseOrder");
    g_assert_cmpuint(after->len, ==, 1);
    g_assert_cmpuint(stalls->len, ==, 1);
    g_assert_cmpuint(summary_tally(summary, NULL).blocked_ns, ==, 700 * NS_PER_MS);
}

static void test_stalls_are_bounded_and_totals_exact(void)
{
    const guint count = SUMMARY_LONGEST_STALLS + SUMMARY_LATEST_STALLS + 500;
    g_autoptr(Summary) summary = begin((SummaryOptions){0});
    g_auto(Event) model = stall_at(0, 20, CLONE_DEEP);
    feed(summary, stall_at(0, 900, RUNQUEUE));
    for (guint i = 1; i <= count; i++) {
        Event event = event_new(EVENT_STALL);
        g_array_unref(event.stall->profile);
        *event.stall = *model.stall;
        g_array_ref(event.stall->profile);
        event.stall->start_ns = i * NS_PER_S;
        feed(summary, event);
    }
    g_autoptr(GPtrArray) stalls = summary_stalls(summary, WINDOW_ALL);
    g_assert_cmpuint(stalls->len, ==, SUMMARY_LONGEST_STALLS + SUMMARY_LATEST_STALLS);
    g_assert_cmpuint(((SeenStall *)stalls->pdata[0])->at_ns, ==, 0);
    g_assert_cmpuint(((SeenStall *)stalls->pdata[stalls->len - 1])->at_ns, ==, count * NS_PER_S);

    g_autoptr(GPtrArray) culprits = summary_culprits(summary, WINDOW_ALL);
    g_assert_cmpuint(culprit_at(culprits, 0)->tally.count, ==, count);
    g_assert_cmpstr(culprit_at(culprits, 0)->caller->function, ==, "priceCart");
    g_assert_null(culprit_at(culprits, 1)->frame);
    g_assert_cmpint(culprit_at(culprits, 1)->cause, ==, CAUSE_RUNQUEUE);

    g_autoptr(GArray) profile = summary_stall_profile(summary, WINDOW_ALL);
    g_autoptr(CallNode) root = call_tree_new(profile, CALL_TREE_BY_FUNCTION);
    g_assert_cmpuint(profile->len, ==, 2);
    g_assert_cmpuint(root->total_ns, ==, count * stall_own_ns(model.stall));
    const CallNode *leaf = root;
    while (leaf->children->len > 0)
        leaf = leaf->children->pdata[0];
    g_assert_cmpstr(leaf->frame->function, ==, "baseClone");
    g_assert_cmpuint(leaf->self_ns, ==, g_array_index(profile, WeightedStack, 0).weight_ns);
}

static bool is_file_stall(const Stall *stall, G_GNUC_UNUSED void *context)
{
    return stall->cause == CAUSE_FILE;
}

static void test_an_excused_stall_is_listed_but_not_counted(void)
{
    g_autoptr(Summary) summary = begin((SummaryOptions){.excuse_stall = is_file_stall});
    feed(summary, stall_at(100, 300, LOAD_MENU));
    feed(summary, interval_at(0, 1, 300));
    Event open = interval_at(1, 1, 2);
    g_array_index(open.interval->loops, LoopInterval, 0).open =
        (TurnLength){100 * NS_PER_MS, 100 * NS_PER_MS};
    feed(summary, open);
    g_assert_cmpuint(longest_delay_ms(summary, WINDOW_ALL), ==, 100);

    feed(summary, stall_at(1900, 400, LOAD_MENU));
    Event ending = interval_at(2, 1, 400);
    g_array_index(ending.interval->loops, LoopInterval, 0).carried =
        (TurnLength){400 * NS_PER_MS, 400 * NS_PER_MS};
    feed(summary, ending);
    g_autoptr(GPtrArray) culprits = summary_culprits(summary, WINDOW_ALL);
    g_assert_cmpuint(longest_delay_ms(summary, WINDOW_ALL), ==, 2);
    g_assert_cmpuint(summary_tally(summary, NULL).count, ==, 0);
    g_assert_true(culprit_at(culprits, 0)->excused);
    g_assert_cmpuint(culprit_at(culprits, 0)->tally.count, ==, 2);
}

static void test_an_excused_turn_leaves_the_bins_that_hold_it(void)
{
    g_autoptr(Summary) summary = begin((SummaryOptions){.excuse_stall = is_file_stall});
    feed(summary, stall_at(702, 300, LOAD_MENU));
    feed(summary, interval_at(0, 1, 300));
    feed(summary, stall_at(2001, 200, LOAD_MENU));
    feed(summary, interval_at(1, 1, 7));
    feed(summary, interval_at(2, 1, 200));
    g_assert_cmpuint(longest_delay_ms(summary, WINDOW_ALL), ==, 7);
}

static void test_restart_warmup_and_stop(void)
{
    g_autoptr(Summary) summary = begin((SummaryOptions){.warmup_ns = NS_PER_S});
    for (guint second = 0; second < 6; second++) {
        uint64_t turn_ms = second == 5 ? 900 : 600 - 100 * second;
        if (second == 3) {
            g_assert_cmpuint(longest_delay_ms(summary, WINDOW_ALL), ==, 500);
            summary_restart(summary, 3 * NS_PER_S);
            summary_stop(summary, 5 * NS_PER_S);
        }
        feed(summary, stall_at(1000 * second + 1, turn_ms, LOAD_MENU));
        feed(summary, interval_at(second, 1, turn_ms));
    }
    g_assert_cmpuint(longest_delay_ms(summary, WINDOW_ALL), ==, 300);
    g_assert_cmpuint(summary_tally(summary, summary_loops(summary)->pdata[0]).blocked_ns, ==,
                     500 * NS_PER_MS);
    g_assert_cmpuint(summary_overview(summary)->to_ns - summary_overview(summary)->from_ns, ==, 2 * NS_PER_S);
}

static void test_a_live_summary_stays_flat(void)
{
    const guint seconds = 3000;
    g_autoptr(Summary) summary = begin((SummaryOptions){.endless = true, .rolling = true});
    feed(summary, stall_at(1, 800, LOAD_MENU));
    for (guint second = 0; second < seconds; second++) {
        add_loop(summary, second + 1);
        Event event = interval_at(second, second + 1, second == 0 ? 800 : 3);
        g_array_index(event.interval->loops, LoopInterval, 0).ended = true;
        feed(summary, event);
    }
    g_autoptr(Figures) all = summary_figures(summary, NULL, WINDOW_ALL);
    g_autoptr(GArray) timeline = summary_timeline(summary), recent = summary_recent(summary, NULL);
    g_autoptr(GPtrArray) lately = summary_culprits(summary, WINDOW_5MIN);
    g_assert_cmpuint(summary_loops(summary)->len, ==, SUMMARY_ENDED_LOOPS);
    g_assert_cmpuint(summary_processes(summary)->len, ==, SUMMARY_ENDED_LOOPS);
    g_assert_cmpuint(all->turns, ==, seconds);
    g_assert_cmpuint(longest_delay_ms(summary, WINDOW_ALL), ==, 800);
    g_assert_cmpuint(longest_delay_ms(summary, WINDOW_1MIN), ==, 3);
    g_assert_cmpuint(lately->len, ==, 0);
    g_assert_cmpuint(recent->len, ==, SUMMARY_RECENT_POINTS);
    g_assert_cmpuint(timeline->len, ==, seconds / 8);
    g_assert_cmpuint(g_array_index(timeline, Point, 0).max_ns, ==, 800 * NS_PER_MS);
}

static void assert_verdict(const Summary *summary, Health health, const char *words)
{
    g_autoptr(Verdict) verdict = verdict_new(summary);
    bool is_said = strstr(verdict->headline, words) != NULL;
    for (guint i = 0; i < verdict->findings->len; i++)
        is_said |= strstr(verdict->findings->pdata[i], words) != NULL;
    g_assert_cmpint(verdict->health, ==, health);
    g_assert_true(is_said);
}

static void test_verdicts(void)
{
    g_autoptr(Summary) summary = begin((SummaryOptions){0});
    assert_verdict(summary, HEALTH_UNKNOWN, "no event loop");

    Event event = interval_at(0, 1, 2);
    ProcessInterval process = {101, .pool_threads = 4, .pool_saturated_ns = NS_PER_S,
                               .pool_busy_ns[POOL_DNS] = 1};
    g_array_append_val(event.interval->processes, process);
    feed(summary, event);
    assert_verdict(summary, HEALTH_HEALTHY, "4 threads could take no more for 100% of the time, mostly dns");

    Event notice = event_new(EVENT_NOTICE);
    *notice.notice = (Notice){NOTICE_NOT_MEASURED, 7, g_strdup("it is a 32-bit process.")};
    feed(summary, notice);
    assert_verdict(summary, HEALTH_UNKNOWN, "32-bit");

    event = interval_at(1, 1, 50);
    g_array_index(g_array_index(event.interval->loops, LoopInterval, 0).bins[SERIES_OWN_TURN], Bin, 0)
        .value_ns = 9;
    feed(summary, event);
    assert_verdict(summary, HEALTH_DEGRADED, "The machine is to blame");

    feed(summary, stall_at(2001, 500, LOAD_MENU));
    feed(summary, interval_at(2, 1, 500));
    assert_verdict(summary, HEALTH_BLOCKED, "loadMenu (/srv/app/menu.js:41), 500 ms in 1 stall");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/summary/ongoing", test_an_ongoing_stall_is_replaced);
    g_test_add_func("/summary/bounded", test_stalls_are_bounded_and_totals_exact);
    g_test_add_func("/summary/excused-late", test_an_excused_turn_leaves_the_bins_that_hold_it);
    g_test_add_func("/summary/excused", test_an_excused_stall_is_listed_but_not_counted);
    g_test_add_func("/summary/restart", test_restart_warmup_and_stop);
    g_test_add_func("/summary/flat", test_a_live_summary_stays_flat);
    g_test_add_func("/summary/verdicts", test_verdicts);
    return g_test_run();
}
