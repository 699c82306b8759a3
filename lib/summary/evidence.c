#include "summary/evidence.h"

static bool keep_loop(const Loop *loop, void *rules)
{
    return !rules_exemption(rules, loop);
}

static bool excuse_stall(const Stall *stall, void *rules)
{
    return rules_ignore_stall(rules, stall);
}

static gint compare_ids(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer context)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) - (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

static void loop_state_free(gpointer data)
{
    LoopState *state = data;
    event_clear(&state->announcement);
    stall_unref(state->ongoing);
    g_free(state);
}

Evidence *evidence_new(const Rules *rules)
{
    Evidence *evidence = g_new0(Evidence, 1);
    evidence->rules = rules;
    evidence->summary = summary_new(&(SummaryOptions){
        .warmup_ns = rules->warmup_ns,
        .keep_loop = keep_loop,
        .excuse_stall = excuse_stall,
        .context = (void *)rules,
    });
    evidence->loops = g_tree_new_full(compare_ids, NULL, NULL, loop_state_free);
    evidence->spreads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, spread_free);
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    if (!evidence)
        return;
    summary_free(evidence->summary);
    g_tree_unref(evidence->loops);
    g_hash_table_unref(evidence->spreads);
    g_free(evidence);
}

static LoopState *state_of(const Evidence *evidence, uint32_t loop_id)
{
    return g_tree_lookup(evidence->loops, GUINT_TO_POINTER(loop_id));
}

static void add_loop(Evidence *evidence, const Event *event)
{
    LoopState *state = state_of(evidence, event->loop->id);
    if (state) {
        event_clear(&state->announcement);
    } else {
        state = g_new0(LoopState, 1);
        g_tree_insert(evidence->loops, GUINT_TO_POINTER(event->loop->id), state);
    }
    state->announcement = event_copy(event);
    state->exemption = rules_exemption(evidence->rules, event->loop);
}

static void add_stall(Evidence *evidence, const Stall *stall)
{
    LoopState *state = state_of(evidence, stall->loop_id);
    if (!state || (!stall->ongoing && state->ongoing && state->ongoing->start_ns > stall->start_ns))
        return;
    stall_unref(state->ongoing);
    state->ongoing = stall->ongoing ? stall_ref(stall) : NULL;
}

Figures *evidence_program_figures(const Evidence *evidence, const char *label)
{
    Figures *merged = figures_new();
    const GPtrArray *loops = summary_loops(evidence->summary);
    for (guint i = 0; i < loops->len; i++) {
        const SeenLoop *seen = loops->pdata[i];
        g_autofree char *own_label = loop_label(seen->loop);
        if (!g_str_equal(own_label, label))
            continue;
        g_autoptr(Figures) figures = summary_figures(evidence->summary, seen, WINDOW_ALL);
        figures_merge(merged, figures);
    }
    return merged;
}

static void advance_spread(gpointer label, G_GNUC_UNUSED gpointer value, gpointer data)
{
    Evidence *evidence = data;
    Spread *spread = g_hash_table_lookup(evidence->spreads, label);
    if (!spread) {
        spread = spread_new();
        g_hash_table_insert(evidence->spreads, g_strdup(label), spread);
    }
    g_autoptr(Figures) so_far = spread_tick(spread) ? evidence_program_figures(evidence, label) : NULL;
    if (so_far && so_far->observed_ns > 0)
        spread_add(spread, g_steal_pointer(&so_far));
}

static void add_interval(Evidence *evidence, const Interval *interval)
{
    evidence->latest_ns = interval->end_ns;
    evidence->lost_loops += interval->lost.loops;
    g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < interval->loops->len; i++) {
        const LoopInterval *entry = &g_array_index(interval->loops, LoopInterval, i);
        LoopState *state = state_of(evidence, entry->loop_id);
        if (!state)
            continue;
        state->ended = entry->ended;
        state->open_ns = entry->ended ? 0 : entry->open.wall_ns;
        if (!state->exemption && entry->observed_ns > 0)
            g_hash_table_add(labels, loop_label(state->announcement.loop));
    }
    bool was_kept =
        summary_overview(evidence->summary)->to_ns == summary_time(evidence->summary, interval->end_ns);
    if (was_kept)
        g_hash_table_foreach(labels, advance_spread, evidence);
}

static void add_mark(Evidence *evidence, Mark mark)
{
    evidence->mark_ns[mark.kind] = mark.time_ns;
    uint64_t at_ns = summary_time(evidence->summary, mark.time_ns);
    if (mark.kind == MARK_LOAD_START) {
        summary_restart(evidence->summary, at_ns + evidence->rules->warmup_ns);
        g_hash_table_remove_all(evidence->spreads);
    } else {
        summary_stop(evidence->summary, at_ns);
    }
}

/* On a crowded runner a 100 ms spin spends most of its wall time waiting for a CPU, and so has no culprit.
 * The gate must still name, and be able to ignore, the line that spent the own time. NULL where nothing
 * changes. */
static Stall *explained_by_own_time(const Evidence *evidence, const Stall *stall)
{
    if (!cause_is_machine(stall->cause) ||
        stall_own_ns(stall) <= summary_overview(evidence->summary)->run->threshold_ns ||
        evidence->rules->wall)
        return NULL;
    Stall *copy = stall_copy(stall);
    g_clear_pointer(&copy->detail, g_free);
    copy->cause = CAUSE_CPU;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (!cause_is_machine(cause) && stall->time_ns[cause] > stall->time_ns[copy->cause])
            copy->cause = cause;
    return copy;
}

void evidence_add(const Event *event, void *data)
{
    Evidence *evidence = data;
    g_autoptr(Stall) explained =
        event->kind == EVENT_STALL ? explained_by_own_time(evidence, event->stall) : NULL;
    const Event replacement = {.kind = EVENT_STALL, .stall = explained};
    if (explained)
        event = &replacement;
    summary_add(event, evidence->summary);
    if (event->kind == EVENT_LOOP)
        add_loop(evidence, event);
    else if (event->kind == EVENT_STALL)
        add_stall(evidence, event->stall);
    else if (event->kind == EVENT_INTERVAL)
        add_interval(evidence, event->interval);
    else if (event->kind == EVENT_MARK)
        add_mark(evidence, event->mark);
}

GPtrArray *evidence_loops(const Evidence *evidence)
{
    GPtrArray *loops = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(evidence->loops); node; node = g_tree_node_next(node))
        g_ptr_array_add(loops, g_tree_node_value(node));
    return loops;
}

bool evidence_has_polling_loop(const Evidence *evidence)
{
    g_autoptr(GPtrArray) loops = evidence_loops(evidence);
    for (guint i = 0; i < loops->len; i++) {
        const LoopState *state = loops->pdata[i];
        if (!state->exemption && !state->ended && *state->announcement.loop->wait)
            return true;
    }
    return false;
}

uint64_t evidence_stall_ns(const Evidence *evidence, const Stall *stall)
{
    return evidence->rules->wall ? stall->duration_ns : stall_own_ns(stall);
}

Measure evidence_measure(const Evidence *evidence)
{
    return evidence->rules->wall ? MEASURE_DELAY : MEASURE_OWN_DELAY;
}
