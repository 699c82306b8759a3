#include "summary/summary.h"

#include "summary/state.h"

/* A stall's stacks take several KB, so these set the memory of a run that goes on for ever. */
static const struct {
    guint latest_stalls, longest_stalls, startups, stacks;
    bool has_timeline;
} held[] = {
    [READER_REPORT] = {SUMMARY_LATEST_STALLS, SUMMARY_LONGEST_STALLS, 1000, 50000, true},
    [READER_DASHBOARD] = {SUMMARY_LATEST_STALLS, 1000, 20, 10000, true},
    [READER_METRICS] = {SUMMARY_LATEST_STALLS, 0, 0, 0, false},
    [READER_TEXT] = {0, 20, 20, 0, false},
};

static Totals totals_new(SummaryReader reader)
{
    return (Totals){
        .forgotten = figures_new(),
        .stalls = stall_store_new(held[reader].latest_stalls, held[reader].longest_stalls),
        .culprits = culprits_new(),
        .stall_profile = profile_sum_new(held[reader].stacks),
        .busy_profile = profile_sum_new(held[reader].stacks),
        .timeline = held[reader].has_timeline ? timeline_new() : NULL,
        .recent = g_array_new(FALSE, FALSE, sizeof(Point)),
    };
}

static void totals_clear(Totals *totals)
{
    figures_free(totals->forgotten);
    stall_store_free(totals->stalls);
    culprits_free(totals->culprits);
    profile_sum_free(totals->stall_profile);
    profile_sum_free(totals->busy_profile);
    timeline_free(totals->timeline);
    g_array_unref(totals->recent);
}

static void forget_figures(TrackedLoop *tracked)
{
    window_sum_clear(&tracked->all);
    g_clear_pointer(&tracked->rolling, rolling_free);
    g_clear_pointer(&tracked->recent, g_array_unref);
    tracked->seen.ended_stalls = (StallTally){0};
}

static void tracked_loop_free(gpointer data)
{
    TrackedLoop *tracked = data;
    forget_figures(tracked);
    tracked_set_ongoing(tracked, NULL);
    seen_stall_unref(tracked->starting);
    g_clear_pointer(&tracked->excused, g_ptr_array_unref);
    loop_unref(tracked->seen.loop);
    g_free(tracked);
}

static void notice_unref(gpointer notice)
{
    event_clear(&(Event){.kind = EVENT_NOTICE, .notice = notice});
}

Summary *summary_new(const SummaryOptions *options)
{
    Summary *summary = g_new0(Summary, 1);
    if (options)
        summary->options = *options;
    summary->overview.causes = summary->options.causes;
    summary->totals = totals_new(summary->options.reader);
    summary->loops = g_ptr_array_new_with_free_func(tracked_loop_free);
    summary->processes = g_ptr_array_new_with_free_func(g_free);
    summary->notices = g_ptr_array_new_with_free_func(notice_unref);
    summary->startups = stall_store_new(0, held[summary->options.reader].startups);
    summary->loops_by_id = g_hash_table_new(NULL, NULL);
    summary->processes_by_pid = g_hash_table_new(NULL, NULL);
    return summary;
}

void summary_free(Summary *summary)
{
    if (!summary)
        return;
    totals_clear(&summary->totals);
    g_ptr_array_unref(summary->loops);
    g_ptr_array_unref(summary->processes);
    g_ptr_array_unref(summary->notices);
    stall_store_free(summary->startups);
    event_clear(&summary->first_run);
    event_clear(&summary->run);
    g_hash_table_unref(summary->loops_by_id);
    g_hash_table_unref(summary->processes_by_pid);
    slice_clear(&summary->slice);
    point_sum_clear(&summary->merged_point);
    point_sum_clear(&summary->loop_point);
    g_free(summary);
}

void summary_restart(Summary *summary, uint64_t from_ns)
{
    summary->options.from_ns = from_ns;
    totals_clear(&summary->totals);
    summary->totals = totals_new(summary->options.reader);
    summary->overview.lost = (Lost){0};
    summary->overview.from_ns = summary->overview.to_ns = from_ns;
    for (guint i = 0; i < summary->loops->len; i++) {
        TrackedLoop *tracked = summary->loops->pdata[i];
        const SeenStall *ongoing = tracked->seen.ongoing;
        forget_figures(tracked);
        if (ongoing && ongoing->at_ns + ongoing->stall->duration_ns <= from_ns)
            tracked_set_ongoing(tracked, NULL);
    }
    for (guint i = 0; i < summary->processes->len; i++) {
        SeenProcess *process = summary->processes->pdata[i];
        process->observed_ns = 0;
        process->total = (ProcessInterval){.pid = process->pid};
    }
}

void summary_stop(Summary *summary, uint64_t to_ns)
{
    summary->options.to_ns = MAX(to_ns, 1);
}

uint64_t summary_time(const Summary *summary, uint64_t monotonic_ns)
{
    uint64_t start_ns = summary->run.run ? summary->run.run->start_ns : 0;
    return summary->run_at_ns + (monotonic_ns - MIN(start_ns, monotonic_ns));
}

int64_t summary_wall_time(const Summary *summary, uint64_t monotonic_ns)
{
    return (int64_t)(monotonic_ns + (uint64_t)summary->wall_offset_ns);
}

bool summary_is_in_range(const Summary *summary, uint64_t start_ns, uint64_t end_ns)
{
    const SummaryOptions *options = &summary->options;
    return (options->from_ns == 0 || summary_time(summary, end_ns) > options->from_ns) &&
           (options->to_ns == 0 || summary_time(summary, start_ns) < options->to_ns);
}

bool summary_is_warm(const Summary *summary, const Loop *loop, uint64_t end_ns)
{
    uint64_t warmup_ns = summary->options.warmup_ns;
    return warmup_ns == 0 || end_ns > loop->start_ns + warmup_ns;
}

static bool keeps_pid(const Summary *summary, int32_t pid)
{
    const GArray *pids = summary->options.pids;
    for (guint i = 0; pids && i < pids->len; i++)
        if (g_array_index(pids, int32_t, i) == pid)
            return true;
    return !pids || pids->len == 0;
}

TrackedLoop *summary_find_loop(const Summary *summary, uint32_t id)
{
    return g_hash_table_lookup(summary->loops_by_id, GUINT_TO_POINTER(id));
}

static void add_run(Summary *summary, const Event *event)
{
    if (summary->overview.runs++ == 0) {
        summary->first_run = event_copy(event);
        summary->overview.run = event->run;
        summary->overview.from_wall_ns = summary->overview.to_wall_ns = event->run->start_wall_ns;
    }
    event_clear(&summary->run);
    summary->run = event_copy(event);
    summary->run_at_ns = (uint64_t)MAX(event->run->start_wall_ns - summary->overview.run->start_wall_ns, 0);
    summary->wall_offset_ns = event->run->start_wall_ns - (int64_t)event->run->start_ns;
    summary->run_has_ended = false;
    summary->overview.unfinished = true;
    g_hash_table_remove_all(summary->loops_by_id);
    g_hash_table_remove_all(summary->processes_by_pid);
}

static TrackedProcess *track_process(Summary *summary, int32_t pid)
{
    TrackedProcess *process = g_hash_table_lookup(summary->processes_by_pid, GINT_TO_POINTER(pid));
    if (!process) {
        process = g_new0(TrackedProcess, 1);
        process->seen.pid = process->seen.total.pid = pid;
        g_hash_table_insert(summary->processes_by_pid, GINT_TO_POINTER(pid), process);
        g_ptr_array_add(summary->processes, process);
    }
    process->loops++;
    return process;
}

/* A loop is described again when more is known about it. */
static void add_loop(Summary *summary, const Loop *loop)
{
    const SummaryOptions *options = &summary->options;
    TrackedLoop *tracked = summary_find_loop(summary, loop->id);
    if (!tracked) {
        if (!keeps_pid(summary, loop->pid) ||
            (options->keep_loop && !options->keep_loop(loop, options->context)))
            return;
        tracked = g_new0(TrackedLoop, 1);
        tracked->seen.key = ++summary->last_key;
        tracked->process = track_process(summary, loop->pid);
        tracked->seen.process = &tracked->process->seen;
        g_ptr_array_add(summary->loops, tracked);
        g_hash_table_insert(summary->loops_by_id, GUINT_TO_POINTER(loop->id), tracked);
    }
    const Loop *old = tracked->seen.loop;
    tracked->seen.loop = loop_ref(loop);
    loop_unref(old);
}

static void add_profile(Summary *summary, const BusyProfile *busy)
{
    const TrackedLoop *tracked = summary_find_loop(summary, busy->loop_id);
    if (tracked && !summary->options.causes && summary_is_in_range(summary, busy->start_ns, busy->end_ns) &&
        summary_is_warm(summary, tracked->seen.loop, busy->end_ns))
        profile_sum_add(summary->totals.busy_profile, busy->profile);
}

/* Each kind has its own bound, so that many mild notices cannot crowd out one that withholds the verdict. */
static void add_notice(Summary *summary, const Event *event)
{
    guint *count = &summary->notices_by_kind[event->notice->kind];
    if (keeps_pid(summary, event->notice->pid) && *count < SUMMARY_NOTICES) {
        ++*count;
        g_ptr_array_add(summary->notices, event_copy(event).notice);
    }
}

static void add_end(Summary *summary, const End *end)
{
    summary_excuse_ongoing(summary);
    summary->ended_runs += !summary->run_has_ended;
    summary->run_has_ended = true;
    summary->overview.unfinished = summary->ended_runs < summary->overview.runs;
    summary->overview.end = *end;
}

void summary_add(const Event *event, void *summary)
{
    switch (event->kind) {
    case EVENT_RUN:
        add_run(summary, event);
        break;
    case EVENT_LOOP:
        add_loop(summary, event->loop);
        break;
    case EVENT_INTERVAL:
        summary_add_interval(summary, event->interval);
        break;
    case EVENT_STALL:
        summary_add_stall(summary, event->stall);
        break;
    case EVENT_PROFILE:
        add_profile(summary, event->profile);
        break;
    case EVENT_NOTICE:
        add_notice(summary, event);
        break;
    case EVENT_MARK:
        break;
    case EVENT_END:
        add_end(summary, &event->end);
        break;
    }
}
