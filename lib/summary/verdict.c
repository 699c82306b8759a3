#include "summary/verdict.h"

#include <inttypes.h>

#include "model/duration.h"
#include "summary/advice.h"

#define MOST_OF_A_KIND 3

typedef struct {
    const SeenLoop *loop; /* NULL where none was observed */
    uint64_t p99_ns, own_p99_ns;
    uint64_t max_ns; /* of any loop */
    guint observed, unhealthy;
    uint64_t turns; /* of all loops */
} WorstLoop;

static WorstLoop find_worst_loop(const Summary *summary)
{
    WorstLoop worst = {0};
    const GPtrArray *loops = summary_loops(summary);
    for (guint i = 0; i < loops->len; i++) {
        g_autoptr(Figures) figures = summary_figures(summary, loops->pdata[i], WINDOW_ALL);
        if (figures->observed_ns == 0)
            continue;
        uint64_t p99_ns = figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_P99]);
        worst.observed++;
        worst.turns += figures->turns;
        worst.unhealthy += health_of_delay(p99_ns) != HEALTH_HEALTHY;
        worst.max_ns = MAX(worst.max_ns, figures_percentile(figures, MEASURE_DELAY, LOOPLAG_PPM));
        if (!worst.loop || p99_ns > worst.p99_ns) {
            worst.loop = loops->pdata[i];
            worst.p99_ns = p99_ns;
            worst.own_p99_ns = figures_percentile(figures, MEASURE_OWN_DELAY, rank_ppm[RANK_P99]);
        }
    }
    return worst;
}

static char *headline(Health health, const WorstLoop *worst)
{
    if (!worst->loop)
        return g_strdup("No verdict: no event loop was measured.");
    if (health == HEALTH_UNKNOWN)
        return g_strdup("No verdict: part of the target was not measured. The loops that were are healthy.");
    g_autofree char *label = loop_label(worst->loop->loop);
    g_autoptr(GString) text = g_string_new(health_names[health]);
    text->str[0] = g_ascii_toupper(text->str[0]);
    g_string_append(text, ": ");
    if (worst->observed > 1 && health == HEALTH_HEALTHY)
        g_string_append_printf(text, "on all %u loops, ", worst->observed);
    else if (worst->observed > 1)
        g_string_append_printf(text, "%u of %u loops %s behind. On the worst, %s (pid %d), ",
                               worst->unhealthy, worst->observed, worst->unhealthy == 1 ? "falls" : "fall",
                               label, worst->loop->loop->pid);
    if (health != HEALTH_HEALTHY)
        g_string_append_printf(text, "1 in 100 arrivals waits %s or more", duration_text(worst->p99_ns).text);
    else if (worst->p99_ns < NS_PER_MS / 100)
        g_string_append(text, "99 in 100 arrivals do not wait");
    else
        g_string_append_printf(text, "99 in 100 arrivals wait %s or less", duration_text(worst->p99_ns).text);
    g_string_append(text, worst->observed > 1 ? "." : " for the event loop.");
    if (worst->max_ns >= NS_PER_MS / 100)
        g_string_append_printf(text, " The longest wait was %s.", duration_text(worst->max_ns).text);
    return g_strdup(text->str);
}

static G_GNUC_PRINTF(2, 3) void add_finding(Verdict *verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(verdict->findings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* A busy loop's recording often ends inside one of its usual stalls, which is no news. */
static bool may_hang(const Summary *summary, const SeenLoop *loop)
{
    return loop->ongoing &&
           loop->ongoing->stall->duration_ns >= MIN(summary_tally(summary, loop).longest_ns, NS_PER_S);
}

/* A healthy day can end in a hang that is still too short to move p99. */
static void find_hangs(Verdict *verdict, const Summary *summary)
{
    const GPtrArray *loops = summary_loops(summary);
    for (guint i = 0, found = 0; i < loops->len && found < MOST_OF_A_KIND; i++) {
        const SeenLoop *loop = loops->pdata[i];
        if (!may_hang(summary, loop))
            continue;
        found++;
        const Stall *stall = loop->ongoing->stall;
        g_autofree char *label = loop_label(loop->loop);
        g_autofree char *place = stall_culprit(stall) ? frame_label(stall_culprit(stall)) : NULL;
        add_finding(verdict, "%s (pid %d) was still blocked at the end, after %s%s%s%s: %s.", label,
                    loop->loop->pid, stall->lower_bound ? "at least " : "",
                    duration_text(stall->duration_ns).text, place ? " in " : "", place ? place : "",
                    cause_phrase(stall->cause));
    }
}

/* The machine made it worse, but it would have been a stall on an idle one too. */
static void find_own_work(Verdict *verdict, const SeenStall *seen)
{
    const Stall *stall = seen->stall;
    const Frame *frame = stall->blamed && stall_stack(stall) ? stack_culprit(stall_stack(stall)) : NULL;
    if (!frame || !cause_is_machine(stall->cause) || !seen->over_in_own_time)
        return;
    g_autofree char *label = frame_label(frame);
    add_finding(verdict, "Even so, the longest of them did %s of work of its own, most of all in %s.",
                duration_text(stall_own_ns(stall)).text, label);
}

static void find_worst_culprit(Verdict *verdict, const Summary *summary)
{
    g_autoptr(GPtrArray) culprits = summary_culprits(summary, WINDOW_ALL);
    if (culprits->len == 0)
        return;
    const Culprit *culprit = culprits->pdata[0];
    const Stall *example = culprit->longest->stall;
    g_autofree char *label = culprit_label(culprit);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Most blocked time: %s", label);
    if (culprit->caller) {
        g_autofree char *caller = frame_label(culprit->caller);
        g_string_append_printf(text, ", called from %s", caller);
    }
    g_string_append_printf(text, ", %s in %" PRIu64 " stall%s.",
                           duration_text(culprit->tally.blocked_ns).text, culprit->tally.count,
                           culprit->tally.count == 1 ? "" : "s");
    /* The longest stall speaks for the group only if it has the group's cause. */
    bool is_typical = example->cause == culprit->cause;
    const char *detail = example->detail ? example->detail : stall_api(example);
    if (culprit->frame)
        g_string_append_printf(text, " The cause is %s", cause_phrase(culprit->cause));
    if (culprit->frame && is_typical && detail)
        g_string_append_printf(text, " (%s)", detail);
    add_finding(verdict, "%s%s", text->str, culprit->frame ? "." : "");
    if (is_typical && stall_advice(example))
        add_finding(verdict, "%s", stall_advice(example));
    find_own_work(verdict, culprit->longest);
}

static void find_saturated_pools(Verdict *verdict, const Summary *summary)
{
    const GPtrArray *processes = summary_processes(summary);
    for (guint i = 0, found = 0; i < processes->len && found < MOST_OF_A_KIND; i++) {
        const SeenProcess *process = processes->pdata[i];
        if (!process_pool_is_saturated(process))
            continue;
        found++;
        add_finding(verdict,
                    "The thread pool of pid %d is saturated: its %u threads could take no more for %.0f%% of "
                    "the time, mostly "
                    "%s work. File, DNS, crypto and zlib calls queue for it, however healthy the loop is. "
                    "Do less of that work, or raise UV_THREADPOOL_SIZE.",
                    process->pid, process->total.pool_threads, 100 * process_pool_saturation(process),
                    pool_work_names[process_pool_main_work(process)]);
    }
}

/* Else a report that lists a few stalls would seem to list them all. */
static void find_selection(Verdict *verdict, const Summary *summary)
{
    uint32_t causes = summary_overview(summary)->causes;
    g_autoptr(GString) names = g_string_new(NULL);
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (causes & 1U << cause)
            g_string_append_printf(names, "%s%s", names->len ? " or " : "", cause_names[cause]);
    if (causes != 0 && causes != (1U << CAUSE_COUNT) - 1)
        add_finding(verdict, "Only stalls whose cause is %s are listed. The delay counts every turn.",
                    names->str);
}

static void find_gaps(Verdict *verdict, const Summary *summary)
{
    const GPtrArray *notices = summary_notices(summary);
    for (guint i = 0, found = 0; i < notices->len && found < MOST_OF_A_KIND; i++) {
        const Notice *notice = notices->pdata[i];
        if (notice->kind != NOTICE_NOT_MEASURED)
            continue;
        found++;
        add_finding(verdict, "Not measured, pid %d: %s", notice->pid, notice->text);
    }
    const Lost *lost = &summary_overview(summary)->lost;
    if (lost->loops > 0)
        add_finding(verdict, "Threads or loops that found no room and were not measured: %" PRIu64 ".",
                    lost->loops);
    if (lost->stalls > 0)
        add_finding(verdict,
                    "Stall records lost: %" PRIu64
                    ". The delay counts those stalls, but the culprits do not.",
                    lost->stalls);
}

Verdict *verdict_new(const Summary *summary)
{
    WorstLoop worst = find_worst_loop(summary);
    Verdict *verdict = g_new(Verdict, 1);
    verdict->health = worst.loop ? health_of_delay(worst.p99_ns) : HEALTH_UNKNOWN;
    if (verdict->health == HEALTH_HEALTHY && summary_has_unmeasured(summary))
        verdict->health = HEALTH_UNKNOWN;
    verdict->headline = headline(verdict->health, &worst);
    verdict->findings = g_ptr_array_new_with_free_func(g_free);

    find_selection(verdict, summary);
    if (worst.loop && worst.turns == 0 && worst.max_ns == 0)
        add_finding(verdict,
                    "No loop had any work. Check that this is the right process, and measure it under load.");
    find_hangs(verdict, summary);
    if (worst.unhealthy > 0 && health_of_delay(worst.own_p99_ns) == HEALTH_HEALTHY)
        add_finding(
            verdict,
            "The machine is to blame, not the code: without the time that the loop was kept off the CPU, "
            "that wait would be %s.",
            duration_text(worst.own_p99_ns).text);
    find_worst_culprit(verdict, summary);
    find_saturated_pools(verdict, summary);
    find_gaps(verdict, summary);
    return verdict;
}

void verdict_free(Verdict *verdict)
{
    if (!verdict)
        return;
    g_free(verdict->headline);
    g_ptr_array_unref(verdict->findings);
    g_free(verdict);
}
