#include "summary/judgement.h"

#include <inttypes.h>

#include "model/duration.h"

#define FROZEN_NS (2 * NS_PER_S)
#define STUCK_NS (10 * NS_PER_S)

static double measure(const Budget *budget, const Figures *figures, const StallTally *tally, bool wall)
{
    Measure delay = wall ? MEASURE_DELAY : MEASURE_OWN_DELAY;
    switch (budget->kind) {
    case BUDGET_DELAY:
        return (double)figures_percentile(figures, delay, (uint32_t)(budget->percentile * 1e4 + 0.25));
    case BUDGET_MAX:
        /* The histogram has the turns below the threshold; the tally has whole stalls that an edge cuts. */
        return (double)MAX(figures_percentile(figures, delay, LOOPLAG_PPM),
                           wall ? tally->longest_ns : tally->longest_own_ns);
    case BUDGET_STALLS:
        return (double)(wall ? tally->count : tally->own_count);
    default:
        return wall ? figures_utilization(figures) : figures_own_utilization(figures);
    }
}

/* One that began after the load ended, while the run was winding down, is not the gate's business. */
static const Stall *unended_stall(const Evidence *evidence, const LoopState *state)
{
    uint64_t load_end_ns = evidence->mark_ns[MARK_LOAD_END];
    bool counts =
        !state->exemption && state->ongoing && (load_end_ns == 0 || state->ongoing->start_ns < load_end_ns);
    return counts ? state->ongoing : NULL;
}

static const Stall *hang_of(const Evidence *evidence, const LoopState *state)
{
    const Stall *stall = unended_stall(evidence, state);
    if (!stall)
        return NULL;
    if (stall->startup) {
        /* A worker that was forked just before the end has not hung. */
        uint64_t run_ns = summary_time(evidence->summary, evidence->latest_ns);
        return !state->ended && stall->duration_ns > MIN(STUCK_NS, run_ns / 2) ? stall : NULL;
    }
    if (stall->duration_ns < SUMMARY_EXCUSED_ONGOING_NS && rules_ignore_stall(evidence->rules, stall))
        return NULL;
    return evidence_stall_ns(evidence, stall) > rules_hang_ns(evidence->rules) ? stall : NULL;
}

static void judge_loop(Judgement *judgement, const Evidence *evidence, const SeenLoop *seen)
{
    const LoopState *state = g_tree_lookup(evidence->loops, GUINT_TO_POINTER(seen->loop->id));
    g_autoptr(Figures) figures = summary_figures(evidence->summary, seen, WINDOW_ALL);
    JudgedLoop judged = {.loop = seen->loop, .hang = hang_of(evidence, state)};
    if (state->exemption || (figures->observed_ns == 0 && !judged.hang))
        return;
    StallTally tally = summary_tally(evidence->summary, seen);
    judged.checks = g_array_new(FALSE, FALSE, sizeof(Check));
    judged.failed = judged.hang;
    for (guint i = 0; i < evidence->rules->budgets->len && figures->observed_ns > 0; i++) {
        const Budget *budget = &g_array_index(evidence->rules->budgets, Budget, i);
        Check check = {budget, measure(budget, figures, &tally, false),
                       measure(budget, figures, &tally, true), false};
        check.over = (judgement->wall ? check.wall : check.own) > budget->limit;
        judged.failed |= check.over;
        g_array_append_val(judged.checks, check);
    }
    g_array_append_val(judgement->loops, judged);
}

static void list_exempt(Judgement *judgement, const Evidence *evidence)
{
    g_autoptr(GPtrArray) loops = evidence_loops(evidence);
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < loops->len; i++) {
        const LoopState *state = loops->pdata[i];
        if (!state->exemption)
            continue;
        g_autofree char *label = loop_label(state->announcement.loop);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, label));
        if (place == 0) {
            Exempt exempt = {g_steal_pointer(&label), state->exemption, 0};
            place = g_array_append_val(judgement->exempt, exempt)->len;
            g_hash_table_insert(places, exempt.label, GUINT_TO_POINTER(place));
        }
        g_array_index(judgement->exempt, Exempt, place - 1).loops++;
    }
}

static bool is_regression(const Comparison *comparison, const Culprit *culprit)
{
    for (guint i = 0; comparison && i < comparison->culprits->len; i++) {
        const CulpritChange *row = &g_array_index(comparison->culprits, CulpritChange, i);
        if (row->change > CHANGE_WORSE)
            break;
        if (row->after.heaviest->longest == culprit->longest)
            return true;
    }
    return false;
}

static bool broke_budget(const Judgement *judgement, const Suspect *suspect)
{
    const Stall *longest = suspect->culprit->longest->stall;
    for (guint i = 0; i < judgement->loops->len; i++) {
        const JudgedLoop *judged = &g_array_index(judgement->loops, JudgedLoop, i);
        if (!judged->failed)
            break;
        if (judged->loop->id != longest->loop_id)
            continue;
        for (guint j = 0; j < judged->checks->len; j++) {
            const Check *check = &g_array_index(judged->checks, Check, j);
            bool is_duration = check->budget->kind == BUDGET_DELAY || check->budget->kind == BUDGET_MAX;
            if (check->over && (!is_duration || (double)suspect->longest_ns > check->budget->limit))
                return true;
        }
    }
    return false;
}

static gint by_guilt(gconstpointer a, gconstpointer b)
{
    const Suspect *left = a, *right = b;
    if (left->guilty != right->guilty)
        return right->guilty - left->guilty;
    if (left->culprit->excused != right->culprit->excused)
        return left->culprit->excused - right->culprit->excused;
    return (left->total_ns < right->total_ns) - (left->total_ns > right->total_ns);
}

static void list_suspects(Judgement *judgement)
{
    for (guint i = 0; i < judgement->culprits->len; i++) {
        const Culprit *culprit = judgement->culprits->pdata[i];
        const StallTally *tally = &culprit->tally;
        Suspect suspect = {culprit, tally->own_count, tally->own_ns, tally->longest_own_ns, false};
        if (judgement->wall)
            suspect = (Suspect){culprit, tally->count, tally->blocked_ns, tally->longest_ns, false};
        if (suspect.count == 0)
            continue;
        suspect.guilty = !culprit->excused &&
                         (broke_budget(judgement, &suspect) || is_regression(judgement->comparison, culprit));
        g_array_append_val(judgement->suspects, suspect);
    }
    g_array_sort(judgement->suspects, by_guilt);
}

static void G_GNUC_PRINTF(2, 3) add_gap(GPtrArray *gaps, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(gaps, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void find_loop_gaps(GPtrArray *gaps, const Evidence *evidence)
{
    g_autoptr(GPtrArray) loops = evidence_loops(evidence);
    guint selected = 0, polled = 0;
    for (guint i = 0; i < loops->len; i++) {
        const LoopState *state = loops->pdata[i];
        const Stall *stall = unended_stall(evidence, state);
        selected += !state->exemption;
        polled += !state->exemption && *state->announcement.loop->wait;
        if (stall && stall->duration_ns - stall_own_ns(stall) > FROZEN_NS && !hang_of(evidence, state))
            add_gap(
                gaps,
                "Process %d had been kept off the CPU for %s when the run ended. Run again when it can work.",
                state->announcement.loop->pid, duration_text(stall->duration_ns - stall_own_ns(stall)).text);
    }
    g_autoptr(Figures) figures = summary_figures(evidence->summary, NULL, WINDOW_ALL);
    g_autoptr(GPtrArray) stalls = summary_stalls(evidence->summary, WINDOW_ALL);
    if (loops->len > 0 && selected == 0 && evidence->rules->only->len > 0)
        add_gap(gaps, "No program or script matches --only. Use one of the names that are listed.");
    else if (loops->len > 0 && selected == 0)
        add_gap(gaps, "Only a package manager was seen. Check that its script starts the program to judge.");
    else if (polled == 0)
        add_gap(gaps, "No event loop was seen. Check that the program gets as far as waiting for events.");
    else if (figures->observed_ns == 0)
        add_gap(gaps, "No loop ran in the time that is judged. Shorten --warmup, or run for longer.");
    else if (evidence->mark_ns[MARK_LOAD_START] && figures->turns == 0 && stalls->len == 0)
        add_gap(gaps, "No judged loop had any work. Check that the load reaches the server.");
}

GPtrArray *evidence_gaps(const Evidence *evidence)
{
    GPtrArray *gaps = g_ptr_array_new_with_free_func(g_free);
    const Overview *overview = summary_overview(evidence->summary);
    const GPtrArray *notices = summary_notices(evidence->summary);
    for (guint i = 0; i < notices->len; i++) {
        const Notice *notice = notices->pdata[i];
        if (notice->kind == NOTICE_NOT_MEASURED)
            add_gap(gaps, "%s", notice->text);
    }
    if (overview->end.command_status != 0)
        add_gap(gaps, "The %s failed with status %d. See its output.",
                evidence->mark_ns[MARK_LOAD_END] ? "load command" : "command", overview->end.command_status);
    else if (overview->unfinished)
        add_gap(gaps, "The recording was cut short. Record again, and let looplag end by itself.");
    else if (evidence->mark_ns[MARK_LOAD_START] && !evidence->mark_ns[MARK_LOAD_END])
        add_gap(gaps, "The run ended before the load did. Keep the server up, and do not interrupt looplag.");
    find_loop_gaps(gaps, evidence);
    if (overview->lost.stalls > 0)
        add_gap(gaps, "%" PRIu64 " stalls were lost. Raise --threshold, so that there are fewer.",
                overview->lost.stalls);
    if (evidence->lost_loops > 0)
        add_gap(gaps, "%" PRIu64 " threads found no room and were not measured. Watch fewer processes.",
                evidence->lost_loops);
    return gaps;
}

static gint failed_first(gconstpointer a, gconstpointer b)
{
    return ((const JudgedLoop *)b)->failed - ((const JudgedLoop *)a)->failed;
}

static Outcome outcome_of(const Judgement *judgement, const Overview *overview)
{
    if (overview->end.command_status != 0)
        return OUTCOME_COMMAND_FAILED;
    /* What was measured over budget stays so, whatever else is missing. */
    if ((judgement->loops->len > 0 && g_array_index(judgement->loops, JudgedLoop, 0).failed) ||
        (judgement->comparison && judgement->comparison->worse > 0))
        return OUTCOME_FAILED;
    return judgement->gaps->len > 0 ? OUTCOME_NO_VERDICT : OUTCOME_PASSED;
}

static void judged_loop_clear(gpointer judged)
{
    g_array_unref(((JudgedLoop *)judged)->checks);
}

static void exempt_clear(gpointer exempt)
{
    g_free(((Exempt *)exempt)->label);
}

Judgement *judgement_new(const Evidence *evidence, const Evidence *baseline)
{
    const Overview *overview = summary_overview(evidence->summary);
    Judgement *judgement = g_new(Judgement, 1);
    *judgement = (Judgement){
        .wall = evidence->rules->wall,
        .under_load = evidence->mark_ns[MARK_LOAD_START] != 0,
        .length_ns = overview->to_ns - overview->from_ns,
        .threshold_ns = overview->run->threshold_ns,
        .loops = g_array_new(FALSE, FALSE, sizeof(JudgedLoop)),
        .exempt = g_array_new(FALSE, FALSE, sizeof(Exempt)),
        .suspects = g_array_new(FALSE, FALSE, sizeof(Suspect)),
        .gaps = evidence_gaps(evidence),
        .culprits = summary_culprits(evidence->summary, WINDOW_ALL),
        .startups = summary_startups(evidence->summary),
    };
    g_array_set_clear_func(judgement->loops, judged_loop_clear);
    g_array_set_clear_func(judgement->exempt, exempt_clear);
    const GPtrArray *loops = summary_loops(evidence->summary);
    for (guint i = 0; i < loops->len; i++)
        judge_loop(judgement, evidence, loops->pdata[i]);
    g_array_sort(judgement->loops, failed_first);
    for (guint i = 0; i < judgement->startups->len; i++) {
        const SeenStall *seen = judgement->startups->pdata[i], *longest = judgement->longest_startup;
        if (!seen->stall->ongoing && (!longest || seen->stall->duration_ns > longest->stall->duration_ns))
            judgement->longest_startup = seen;
    }
    if (baseline && judgement->loops->len > 0) {
        judgement->comparison = comparison_new(baseline, evidence);
        if (!judgement->comparison->has_percentiles)
            add_gap(judgement->gaps,
                    "No program is in both runs for long enough to compare. Run each for 5 s or more.");
    }
    list_exempt(judgement, evidence);
    list_suspects(judgement);
    judgement->outcome = outcome_of(judgement, overview);
    return judgement;
}

void judgement_free(Judgement *judgement)
{
    if (!judgement)
        return;
    g_array_unref(judgement->loops);
    g_array_unref(judgement->exempt);
    g_array_unref(judgement->suspects);
    g_ptr_array_unref(judgement->gaps);
    comparison_free(judgement->comparison);
    g_ptr_array_unref(judgement->culprits);
    g_ptr_array_unref(judgement->startups);
    g_free(judgement);
}
