/* Which stalls a summary keeps, and where it counts them. */
#include "summary/state.h"

void tracked_set_ongoing(TrackedLoop *tracked, const SeenStall *seen)
{
    seen_stall_unref((SeenStall *)tracked->seen.ongoing);
    tracked->seen.ongoing = seen_stall_ref(seen);
}

void summary_count_stall(Summary *summary, TrackedLoop *tracked, const SeenStall *seen)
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
    bool is_cold = options->warmup_ns > 0 && !stall->ongoing && !stall->startup &&
                   (!summary_is_warm(summary, tracked->seen.loop, end_ns) ||
                    summary_time(summary, end_ns) <= options->from_ns);
    if ((excused || is_cold) && !tracked->excused)
        tracked->excused = g_ptr_array_new_with_free_func(stall_unref);
    if (excused || is_cold)
        g_ptr_array_add(tracked->excused, stall_ref(stall));

    if (!summary_is_in_range(summary, stall->start_ns, end_ns) ||
        (options->causes && !(options->causes & 1U << stall->cause)) ||
        (!stall->startup && !summary_is_warm(summary, tracked->seen.loop, end_ns)))
        return NULL;
    return seen_stall_new(&(SeenStall){
        .stall = stall,
        .loop = tracked->seen.loop,
        .loop_key = tracked->seen.key,
        .at_ns = summary_time(summary, stall->start_ns),
        .wall_ns = summary_wall_time(summary, stall->start_ns),
        .over_in_own_time = stall_own_ns(stall) > summary->run.run->threshold_ns,
        .excused = excused,
    });
}

void summary_add_stall(Summary *summary, const Stall *stall)
{
    TrackedLoop *tracked = summary_find_loop(summary, stall->loop_id);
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
        summary_count_stall(summary, tracked, ongoing);
    if (!ongoing || ongoing->stall->start_ns <= stall->start_ns)
        tracked_set_ongoing(tracked, stall->ongoing ? seen : NULL);
    if (seen && !stall->ongoing)
        summary_count_stall(summary, tracked, seen);
}

void tracked_remove_excused_turns(TrackedLoop *tracked, const Interval *interval, Slice *slice)
{
    GPtrArray *excused = tracked->excused;
    guint done = 0;
    for (; excused && done < excused->len; done++) {
        const Stall *stall = excused->pdata[done];
        bool is_carried = stall->start_ns < interval->start_ns && slice->carried.wall_ns > 0;
        bool is_here = is_carried || slice_has_turn(slice, stall->duration_ns);
        /* The bins are read a moment after the interval's end, and may hold a turn that ended in between. */
        if (stall->start_ns + stall->duration_ns > interval->end_ns && (!is_here || slice->open.wall_ns > 0))
            break;
        if (stall->start_ns < interval->start_ns)
            window_sum_drop_tail(&tracked->all);
        if (is_carried)
            slice->carried = (TurnLength){0};
        else if (is_here)
            slice_remove_turn(slice, (TurnLength){stall->duration_ns, stall_own_ns(stall)});
    }
    if (done > 0)
        g_ptr_array_remove_range(excused, 0, done);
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
    summary_count_stall(summary, tracked, excused);
    tracked_set_ongoing(tracked, NULL);
    window_sum_drop_tail(&tracked->all);
}

void summary_excuse_ongoing(Summary *summary)
{
    if (summary->options.excuse_stall)
        g_hash_table_foreach(summary->loops_by_id, excuse_ongoing, summary);
}
