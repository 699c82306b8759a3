/* An interval goes into each window and chart that it belongs to. */
#include "summary/state.h"

static void add_recent(Summary *summary, TrackedLoop *tracked)
{
    if (!tracked->rolling) {
        tracked->rolling = rolling_new();
        tracked->recent = g_array_new(FALSE, FALSE, sizeof(Point));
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
    TrackedLoop *tracked = summary_find_loop(summary, entry->loop_id);
    if (!tracked || tracked->seen.ended)
        return;
    TurnLength before = tracked->seen.open;
    tracked->seen.open = entry->open;
    tracked->seen.ended = entry->ended;
    summary->ended_loops += entry->ended;
    slice_set(&summary->slice, entry, before);
    tracked_remove_excused_turns(tracked, interval, &summary->slice);
    if (!is_kept || !summary_is_warm(summary, tracked->seen.loop, interval->end_ns)) {
        window_sum_follow(&tracked->all, &summary->slice);
        return;
    }
    window_sum_add(&tracked->all, &summary->slice);
    point_sum_add_slice(&summary->merged_point, &summary->slice);
    if (summary->options.rolling)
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
            summary_count_stall(summary, tracked, tracked->seen.ongoing);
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

void summary_add_interval(Summary *summary, const Interval *interval)
{
    uint64_t from_ns = summary_time(summary, interval->start_ns),
             to_ns = summary_time(summary, interval->end_ns);
    bool is_kept = summary_is_in_range(summary, interval->start_ns, interval->end_ns);
    summary->interval_number++;
    summary->wall_offset_ns = interval->end_wall_ns - (int64_t)interval->end_ns;
    point_sum_begin(&summary->merged_point, from_ns, to_ns, summary_wall_time(summary, interval->start_ns));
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
    if (summary->totals.timeline)
        timeline_add(summary->totals.timeline, &summary->merged_point);
    if (summary->options.rolling)
        point_sum_push(&summary->merged_point, summary->totals.recent);
    if (summary->options.endless)
        forget_ended_loops(summary);
}
