/* What a summary is asked. An ongoing stall is in none of its totals, so it is added to each answer. */
#include "summary/state.h"

const Overview *summary_overview(const Summary *summary)
{
    return &summary->overview;
}

const GPtrArray *summary_loops(const Summary *summary)
{
    return summary->loops;
}

const GPtrArray *summary_processes(const Summary *summary)
{
    return summary->processes;
}

const GPtrArray *summary_notices(const Summary *summary)
{
    return summary->notices;
}

bool summary_has_unmeasured(const Summary *summary)
{
    const GPtrArray *notices = summary_notices(summary);
    for (guint i = 0; i < notices->len; i++)
        if (((const Notice *)notices->pdata[i])->kind == NOTICE_NOT_MEASURED)
            return true;
    return summary_overview(summary)->lost.loops > 0;
}

static bool is_rolling(const Summary *summary, Window window)
{
    return summary->options.rolling && window != WINDOW_ALL;
}

static void merge_loop(const Summary *summary, const TrackedLoop *tracked, Window window, Figures *figures)
{
    if (!is_rolling(summary, window))
        window_sum_merge_into(&tracked->all, figures);
    else if (tracked->rolling)
        rolling_merge_into(tracked->rolling, window, summary->now_ns, figures);
}

Figures *summary_figures(const Summary *summary, const SeenLoop *loop, Window window)
{
    Figures *figures = figures_new();
    if (loop) {
        merge_loop(summary, (const TrackedLoop *)loop, window, figures);
        return figures;
    }
    for (guint i = 0; i < summary->loops->len; i++)
        merge_loop(summary, summary->loops->pdata[i], window, figures);
    if (!is_rolling(summary, window))
        figures_merge(figures, summary->totals.forgotten);
    return figures;
}

static GPtrArray *ongoing_stalls(const Summary *summary, uint64_t from_ns)
{
    GPtrArray *stalls = g_ptr_array_new_with_free_func(seen_stall_unref);
    for (guint i = 0; i < summary->loops->len; i++) {
        const SeenStall *seen = ((const SeenLoop *)summary->loops->pdata[i])->ongoing;
        if (seen && seen->at_ns + seen->stall->duration_ns >= from_ns)
            g_ptr_array_add(stalls, seen_stall_ref(seen));
    }
    return stalls;
}

StallTally summary_tally(const Summary *summary, const SeenLoop *loop)
{
    StallTally tally = loop ? loop->ended_stalls : summary->totals.tally;
    if (loop) {
        if (loop->ongoing)
            stall_tally_add(&tally, loop->ongoing);
        return tally;
    }
    g_autoptr(GPtrArray) ongoing = ongoing_stalls(summary, 0);
    for (guint i = 0; i < ongoing->len; i++)
        stall_tally_add(&tally, ongoing->pdata[i]);
    return tally;
}

static int earlier_first(gconstpointer a, gconstpointer b)
{
    const SeenStall *left = *(SeenStall *const *)a, *right = *(SeenStall *const *)b;
    if (left->at_ns != right->at_ns)
        return left->at_ns < right->at_ns ? -1 : 1;
    return (left->loop_key > right->loop_key) - (left->loop_key < right->loop_key);
}

static GPtrArray *held_stalls(const Summary *summary, Window window)
{
    uint64_t from_ns = is_rolling(summary, window) ? rolling_start_ns(window, summary->now_ns) : 0;
    GPtrArray *stalls = ongoing_stalls(summary, from_ns);
    stall_store_collect(summary->totals.stalls, from_ns, stalls);
    return stalls;
}

GPtrArray *summary_stalls(const Summary *summary, Window window)
{
    GPtrArray *stalls = held_stalls(summary, window);
    g_ptr_array_sort(stalls, earlier_first);
    return stalls;
}

GPtrArray *summary_startups(const Summary *summary)
{
    GPtrArray *stalls = g_ptr_array_new_with_free_func(seen_stall_unref);
    stall_store_collect(summary->startups, 0, stalls);
    for (guint i = 0; i < summary->loops->len; i++) {
        const TrackedLoop *tracked = summary->loops->pdata[i];
        if (tracked->starting)
            g_ptr_array_add(stalls, seen_stall_ref(tracked->starting));
    }
    g_ptr_array_sort(stalls, earlier_first);
    return stalls;
}

/* For a rolling window, all its stalls; else those that the totals lack. */
static GPtrArray *uncounted_stalls(const Summary *summary, Window window)
{
    return is_rolling(summary, window) ? held_stalls(summary, window) : ongoing_stalls(summary, 0);
}

GPtrArray *summary_culprits(const Summary *summary, Window window)
{
    g_autoptr(Culprits) none = culprits_new();
    g_autoptr(GPtrArray) stalls = uncounted_stalls(summary, window);
    return culprits_ranked(is_rolling(summary, window) ? none : summary->totals.culprits, stalls);
}

GArray *summary_stall_profile(const Summary *summary, Window window)
{
    g_autoptr(ProfileSum) sum = profile_sum_new(G_MAXUINT);
    if (!is_rolling(summary, window))
        profile_sum_merge(sum, summary->totals.stall_profile);
    g_autoptr(GPtrArray) stalls = uncounted_stalls(summary, window);
    for (guint i = 0; i < stalls->len; i++)
        profile_sum_add(sum, ((const SeenStall *)stalls->pdata[i])->stall->profile);
    return profile_sum_ranked(sum);
}

GArray *summary_busy_profile(const Summary *summary)
{
    return profile_sum_ranked(summary->totals.busy_profile);
}

GArray *summary_timeline(const Summary *summary)
{
    return timeline_points(summary->totals.timeline);
}

GArray *summary_recent(const Summary *summary, const SeenLoop *loop)
{
    const GArray *recent = loop ? ((const TrackedLoop *)loop)->recent : summary->totals.recent;
    GArray *copy = g_array_new(FALSE, FALSE, sizeof(Point));
    return recent ? g_array_append_vals(copy, recent->data, recent->len) : copy;
}
