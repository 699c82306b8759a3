#include "summary/summary.h"

#include "summary/state.h"

static GArray *points_new(void)
{
    return g_array_sized_new(FALSE, FALSE, sizeof(Point), 1);
}

static Totals totals_new(void)
{
    return (Totals){
        .forgotten = figures_new(),
        .stalls = stall_store_new(SUMMARY_LATEST_STALLS, SUMMARY_LONGEST_STALLS),
        .culprits = culprits_new(),
        .stall_profile = profile_sum_new(),
        .busy_profile = profile_sum_new(),
        .timeline = timeline_new(),
        .recent = points_new(),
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

static void set_ongoing(TrackedLoop *tracked, const SeenStall *seen)
{
    seen_stall_unref((SeenStall *)tracked->seen.ongoing);
    tracked->seen.ongoing = seen_stall_ref(seen);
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
    set_ongoing(tracked, NULL);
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
    summary->totals = totals_new();
    summary->loops = g_ptr_array_new_with_free_func(tracked_loop_free);
    summary->processes = g_ptr_array_new_with_free_func(g_free);
    summary->notices = g_ptr_array_new_with_free_func(notice_unref);
    summary->startups = stall_store_new(0, SUMMARY_STARTUPS);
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
    summary->totals = totals_new();
    summary->overview.lost = (Lost){0};
    summary->overview.from_ns = summary->overview.to_ns = from_ns;
    for (guint i = 0; i < summary->loops->len; i++) {
        TrackedLoop *tracked = summary->loops->pdata[i];
        const SeenStall *ongoing = tracked->seen.ongoing;
        forget_figures(tracked);
        if (ongoing && ongoing->at_ns + ongoing->stall->duration_ns <= from_ns)
            set_ongoing(tracked, NULL);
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

static int64_t wall_time(const Summary *summary, uint64_t monotonic_ns)
{
    return (int64_t)(monotonic_ns + (uint64_t)summary->wall_offset_ns);
}

/* Both are times of the current run. */
static bool is_in_range(const Summary *summary, uint64_t start_ns, uint64_t end_ns)
{
    const SummaryOptions *options = &summary->options;
    return (options->from_ns == 0 || summary_time(summary, end_ns) > options->from_ns) &&
           (options->to_ns == 0 || summary_time(summary, start_ns) < options->to_ns);
}

static bool is_warm(const Summary *summary, const Loop *loop, uint64_t end_ns)
{
    uint64_t warmup_ns = summary->options.warmup_ns;
    return warmup_ns == 0 || end_ns > loop->start_ns + loop->startup_ns + warmup_ns;
}

static bool keeps_pid(const Summary *summary, int32_t pid)
{
    const GArray *pids = summary->options.pids;
    for (guint i = 0; pids && i < pids->len; i++)
        if (g_array_index(pids, int32_t, i) == pid)
            return true;
    return !pids || pids->len == 0;
}

static TrackedLoop *find_loop(const Summary *summary, uint32_t id)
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
    TrackedLoop *tracked = find_loop(summary, loop->id);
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

static void count_stall(Summary *summary, TrackedLoop *tracked, const SeenStall *seen)
{
    Totals *totals = &summary->totals;
    stall_store_add(totals->stalls, seen);
    culprits_add(totals->culprits, seen);
    profile_sum_add(totals->stall_profile, seen->stall->profile);
    if (seen->excused)
        return;
    stall_tally_add(&totals->tally, seen);
    stall_tally_add(&tracked->seen.ended_stalls, seen);
}

static SeenStall *see_stall(Summary *summary, TrackedLoop *tracked, const Stall *stall)
{
    const SummaryOptions *options = &summary->options;
    bool excused = !stall->ongoing && !stall->startup && options->excuse_stall &&
                   options->excuse_stall(stall, options->context);
    uint64_t end_ns = stall->start_ns + stall->duration_ns;
    /* The interval in which a warm-up ends is kept, but not the stalls of its first part. */
    bool is_cold =
        options->warmup_ns > 0 && !stall->ongoing && !stall->startup &&
        (!is_warm(summary, tracked->seen.loop, end_ns) || summary_time(summary, end_ns) <= options->from_ns);
    if ((excused || is_cold) && !tracked->excused)
        tracked->excused = g_ptr_array_new_with_free_func(stall_unref);
    if (excused || is_cold)
        g_ptr_array_add(tracked->excused, stall_ref(stall));

    if (!is_in_range(summary, stall->start_ns, end_ns) ||
        (options->causes && !(options->causes & 1U << stall->cause)) ||
        (!stall->startup && !is_warm(summary, tracked->seen.loop, end_ns)))
        return NULL;
    return seen_stall_new(&(SeenStall){
        .stall = stall,
        .loop = tracked->seen.loop,
        .loop_key = tracked->seen.key,
        .at_ns = summary_time(summary, stall->start_ns),
        .wall_ns = wall_time(summary, stall->start_ns),
        .over_in_own_time = stall_own_ns(stall) > summary->run.run->threshold_ns,
        .excused = excused,
    });
}

static void add_stall(Summary *summary, const Stall *stall)
{
    TrackedLoop *tracked = find_loop(summary, stall->loop_id);
    if (!tracked)
        return;
    g_autoptr(SeenStall) seen = see_stall(summary, tracked, stall);
    if (stall->startup) {
        seen_stall_unref(tracked->starting);
        tracked->starting = stall->ongoing ? seen_stall_ref(seen) : NULL;
        if (seen && !stall->ongoing)
            stall_store_add(summary->startups, seen);
        return;
    }
    const SeenStall *ongoing = tracked->seen.ongoing;
    /* Where an earlier stall's end was lost, the last word on it stands. */
    if (ongoing && ongoing->stall->start_ns < stall->start_ns)
        count_stall(summary, tracked, ongoing);
    if (!ongoing || ongoing->stall->start_ns <= stall->start_ns)
        set_ongoing(tracked, stall->ongoing ? seen : NULL);
    if (seen && !stall->ongoing)
        count_stall(summary, tracked, seen);
}

static void remove_excused_turns(TrackedLoop *tracked, const Interval *interval, Slice *slice)
{
    GPtrArray *excused = tracked->excused;
    guint done = 0;
    for (; excused && done < excused->len; done++) {
        const Stall *stall = excused->pdata[done];
        if (stall->start_ns + stall->duration_ns > interval->end_ns)
            break;
        if (stall->start_ns < interval->start_ns)
            window_sum_drop_tail(&tracked->all);
        if (stall->start_ns < interval->start_ns && slice->carried.wall_ns > 0)
            slice->carried = (TurnLength){0};
        else
            slice_remove_turn(slice, (TurnLength){stall->duration_ns, stall_own_ns(stall)});
    }
    if (done > 0)
        g_ptr_array_remove_range(excused, 0, done);
}

static void add_recent(Summary *summary, TrackedLoop *tracked)
{
    if (!tracked->rolling) {
        tracked->rolling = rolling_new();
        tracked->recent = points_new();
    }
    rolling_add(tracked->rolling, &summary->slice, summary->now_ns);
    const PointSum *merged = &summary->merged_point;
    point_sum_begin(&summary->loop_point, merged->from_ns, merged->to_ns, merged->wall_ns);
    point_sum_add_slice(&summary->loop_point, &summary->slice);
    if (tracked->process->interval_number == summary->interval_number)
        point_sum_add_process(&summary->loop_point, &tracked->process->seen.latest);
    point_sum_push(&summary->loop_point, tracked->recent);
}

static void add_loop_interval(Summary *summary, const Interval *interval, const LoopInterval *entry,
                              bool is_kept)
{
    TrackedLoop *tracked = find_loop(summary, entry->loop_id);
    if (!tracked || tracked->seen.ended)
        return;
    TurnLength before = tracked->seen.open;
    tracked->seen.open = entry->open;
    tracked->seen.ended = entry->ended;
    summary->ended_loops += entry->ended;
    slice_set(&summary->slice, entry, before);
    remove_excused_turns(tracked, interval, &summary->slice);
    if (!is_kept || !is_warm(summary, tracked->seen.loop, interval->end_ns)) {
        window_sum_follow(&tracked->all, &summary->slice);
        return;
    }
    window_sum_add(&tracked->all, &summary->slice);
    point_sum_add_slice(&summary->merged_point, &summary->slice);
    if (summary->options.live)
        add_recent(summary, tracked);
}

static void add_process_interval(Summary *summary, const ProcessInterval *entry, uint64_t length_ns)
{
    TrackedProcess *process = g_hash_table_lookup(summary->processes_by_pid, GINT_TO_POINTER(entry->pid));
    if (!process)
        return;
    process->interval_number = summary->interval_number;
    process->seen.latest = *entry;
    process->seen.latest_ns = length_ns;
    process->seen.observed_ns += length_ns;
    ProcessInterval *total = &process->seen.total;
    total->cpu_ns += entry->cpu_ns;
    total->rss_bytes = MAX(total->rss_bytes, entry->rss_bytes);
    total->pool_threads = MAX(total->pool_threads, entry->pool_threads);
    total->pool_saturated_ns += entry->pool_saturated_ns;
    for (PoolWork work = 0; work < POOL_WORK_COUNT; work++)
        total->pool_busy_ns[work] += entry->pool_busy_ns[work];
    point_sum_add_process(&summary->merged_point, entry);
}

static void remove_if_mapped(GHashTable *table, guint key, gconstpointer value)
{
    if (g_hash_table_lookup(table, GUINT_TO_POINTER(key)) == value)
        g_hash_table_remove(table, GUINT_TO_POINTER(key));
}

static void forget_ended_loops(Summary *summary)
{
    for (guint i = 0; summary->ended_loops > SUMMARY_ENDED_LOOPS; i++) {
        TrackedLoop *tracked = summary->loops->pdata[i];
        if (!tracked->seen.ended)
            continue;
        if (tracked->seen.ongoing)
            count_stall(summary, tracked, tracked->seen.ongoing);
        window_sum_merge_into(&tracked->all, summary->totals.forgotten);
        if (--tracked->process->loops == 0) {
            remove_if_mapped(summary->processes_by_pid, (guint)tracked->process->seen.pid, tracked->process);
            g_ptr_array_remove(summary->processes, tracked->process);
        }
        remove_if_mapped(summary->loops_by_id, tracked->seen.loop->id, tracked);
        g_ptr_array_remove_index(summary->loops, i--);
        summary->ended_loops--;
        summary->overview.forgotten_loops++;
    }
}

static void extend_overview(Summary *summary, const Interval *interval)
{
    Overview *overview = &summary->overview;
    const PointSum *point = &summary->merged_point;
    if (!summary->totals.has_interval || point->from_ns < overview->from_ns) {
        overview->from_ns = point->from_ns;
        overview->from_wall_ns = point->wall_ns;
    }
    if (!summary->totals.has_interval || point->to_ns > overview->to_ns) {
        overview->to_ns = point->to_ns;
        overview->to_wall_ns = interval->end_wall_ns;
    }
    summary->totals.has_interval = true;
    overview->lost.stalls += interval->lost.stalls;
    overview->lost.samples += interval->lost.samples;
    overview->lost.loops += interval->lost.loops;
}

static void add_interval(Summary *summary, const Interval *interval)
{
    uint64_t from_ns = summary_time(summary, interval->start_ns),
             to_ns = summary_time(summary, interval->end_ns);
    bool is_kept = is_in_range(summary, interval->start_ns, interval->end_ns);
    summary->interval_number++;
    summary->wall_offset_ns = interval->end_wall_ns - (int64_t)interval->end_ns;
    point_sum_begin(&summary->merged_point, from_ns, to_ns, wall_time(summary, interval->start_ns));
    if (is_kept)
        summary->now_ns = from_ns + (to_ns - from_ns) / 2;
    for (guint i = 0; is_kept && i < interval->processes->len; i++)
        add_process_interval(summary, &g_array_index(interval->processes, ProcessInterval, i),
                             to_ns - from_ns);
    for (guint i = 0; i < interval->loops->len; i++)
        add_loop_interval(summary, interval, &g_array_index(interval->loops, LoopInterval, i), is_kept);
    if (!is_kept)
        return;
    extend_overview(summary, interval);
    timeline_add(summary->totals.timeline, &summary->merged_point);
    if (summary->options.live) {
        point_sum_push(&summary->merged_point, summary->totals.recent);
        forget_ended_loops(summary);
    }
}

static void add_profile(Summary *summary, const BusyProfile *busy)
{
    const TrackedLoop *tracked = find_loop(summary, busy->loop_id);
    if (tracked && !summary->options.causes && is_in_range(summary, busy->start_ns, busy->end_ns) &&
        is_warm(summary, tracked->seen.loop, busy->end_ns))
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

/* A run may end at any moment, so also in the middle of a stall that would have been excused. */
static void excuse_ongoing(G_GNUC_UNUSED gpointer id, gpointer loop, gpointer data)
{
    Summary *summary = data;
    TrackedLoop *tracked = loop;
    const SeenStall *ongoing = tracked->seen.ongoing;
    if (!ongoing || ongoing->stall->duration_ns >= SUMMARY_EXCUSED_ONGOING_NS ||
        !summary->options.excuse_stall(ongoing->stall, summary->options.context))
        return;
    g_autoptr(SeenStall) excused = seen_stall_new(ongoing);
    excused->excused = true;
    count_stall(summary, tracked, excused);
    set_ongoing(tracked, NULL);
    window_sum_drop_tail(&tracked->all);
}

static void add_end(Summary *summary, const End *end)
{
    if (summary->options.excuse_stall)
        g_hash_table_foreach(summary->loops_by_id, excuse_ongoing, summary);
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
        add_interval(summary, event->interval);
        break;
    case EVENT_STALL:
        add_stall(summary, event->stall);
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
