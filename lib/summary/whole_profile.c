#include "summary/whole_profile.h"

uint64_t profile_total_ns(const GArray *profile)
{
    uint64_t total_ns = 0;
    for (guint i = 0; i < profile->len; i++)
        total_ns += g_array_index(profile, WeightedStack, i).weight_ns;
    return total_ns;
}

static void add_made_up_frame(GArray *profile, const char *words, uint64_t weight_ns)
{
    if (weight_ns == 0)
        return;
    g_autofree char *name = g_strdup_printf("(%s)", words);
    g_autoptr(Frame) frame = frame_new(
        &(Frame){.function = name, .file = "", .kind = FRAME_NATIVE, .precision = PRECISION_FUNCTION});
    WeightedStack entry = {stack_new(&frame, 1), weight_ns};
    g_array_append_val(profile, entry);
}

static GArray *fill_up(GArray *profile, const StallTally *tally, uint64_t total_ns)
{
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (cause_is_machine(cause))
            add_made_up_frame(profile, cause_phrase(cause), tally->time_ns[cause]);
    uint64_t covered_ns = profile_total_ns(profile);
    add_made_up_frame(profile, "not sampled", total_ns - MIN(covered_ns, total_ns));
    return profile;
}

GArray *whole_stall_profile(const Summary *summary)
{
    StallTally tally = summary_tally(summary, NULL);
    return fill_up(summary_stall_profile(summary, WINDOW_ALL), &tally, tally.blocked_ns);
}

GArray *whole_busy_profile(const Summary *summary)
{
    g_autoptr(GArray) profile = summary_busy_profile(summary);
    if (profile->len == 0)
        return NULL;
    StallTally tally = summary_tally(summary, NULL);
    g_autoptr(Figures) figures = summary_figures(summary, NULL, WINDOW_ALL);
    return fill_up(g_steal_pointer(&profile), &tally,
                   looplag_histogram_time_above(figures->histograms[MEASURE_DELAY], 0));
}

GArray *whole_widest_profile(const Summary *summary)
{
    GArray *busy = whole_busy_profile(summary);
    return busy ? busy : whole_stall_profile(summary);
}
