#include "summary/comparison.h"

#include <math.h>
#include <string.h>

#include "model/duration.h"

#define LEAST_SHIFT_NS NS_PER_MS
#define LEAST_RATIO 1.5
#define LEAST_DEVIATIONS 3.5
/* In thresholds. Turns near the threshold are stalls in one run and not in the next. */
#define TELLING_ALONE 5
#define TELLING_WHEN_REPEATED 1.5
#define LEAST_REPEATS 4

const char *const change_names[] = {"new", "worse", "better", "gone", "within noise", "cannot tell"};

static void count_change(Comparison *comparison, Change change)
{
    comparison->worse += change == CHANGE_NEW || change == CHANGE_WORSE;
    comparison->better += change == CHANGE_GONE || change == CHANGE_BETTER;
}

static void compare_percentiles(Comparison *comparison, ProgramChange *program, const Evidence *old_run,
                                const Evidence *new_run)
{
    g_autoptr(Figures) before = evidence_program_figures(old_run, program->old_label);
    g_autoptr(Figures) after = evidence_program_figures(new_run, program->new_label);
    const Spread *old_spread = g_hash_table_lookup(old_run->spreads, program->old_label);
    const Spread *new_spread = g_hash_table_lookup(new_run->spreads, program->new_label);
    Measure measure = evidence_measure(new_run);
    for (Rank rank = 0; rank < COMPARED_RANKS; rank++) {
        PercentileChange *row = &program->percentiles[rank];
        row->old_ns = figures_percentile(before, measure, rank_ppm[rank]);
        row->new_ns = figures_percentile(after, measure, rank_ppm[rank]);
        if (!spread_range(old_spread, before, measure, rank_ppm[rank], &row->old_range) ||
            !spread_range(new_spread, after, measure, rank_ppm[rank], &row->new_range))
            row->change = CHANGE_UNKNOWN;
        else if (row->new_range.low_ns > row->old_range.high_ns + LEAST_SHIFT_NS)
            row->change = CHANGE_WORSE;
        else if (row->old_range.low_ns > row->new_range.high_ns + LEAST_SHIFT_NS)
            row->change = CHANGE_BETTER;
        else
            row->change = CHANGE_NONE;
        comparison->has_percentiles |= row->change != CHANGE_UNKNOWN;
        count_change(comparison, row->change);
    }
}

static GList *sorted_labels(const Evidence *evidence)
{
    return g_list_sort(g_hash_table_get_keys(evidence->spreads), (GCompareFunc)g_strcmp0);
}

static void compare_programs(Comparison *comparison, const Evidence *old_run, const Evidence *new_run)
{
    g_autoptr(GList) old_labels = sorted_labels(old_run);
    g_autoptr(GList) new_labels = sorted_labels(new_run);
    /* With one program in each there is no doubt, whatever they are called. */
    bool is_pair = g_hash_table_size(old_run->spreads) == 1 && g_hash_table_size(new_run->spreads) == 1;
    for (const GList *label = new_labels; label; label = label->next) {
        ProgramChange program = {.new_label = g_strdup(label->data)};
        if (is_pair || g_hash_table_contains(old_run->spreads, label->data)) {
            program.old_label = g_strdup(is_pair ? old_labels->data : label->data);
            compare_percentiles(comparison, &program, old_run, new_run);
        }
        g_array_append_val(comparison->programs, program);
    }
    for (const GList *label = old_labels; label && !is_pair; label = label->next)
        if (!g_hash_table_contains(new_run->spreads, label->data))
            g_array_append_vals(comparison->programs, &(ProgramChange){.old_label = g_strdup(label->data)},
                                1);
}

/* The end of a path, which stays the same when the checkout moves. */
static const char *file_tail(const char *file)
{
    const char *slash = strrchr(file, '/');
    if (!slash)
        return file;
    bool is_generic = g_str_has_prefix(slash, "/index.") || g_str_has_prefix(slash, "/__init__.");
    const char *parent = is_generic ? memrchr(file, '/', (size_t)(slash - file)) : slash;
    return parent ? parent + 1 : file;
}

static char *function_key(const Culprit *culprit, bool by_tail)
{
    /* A collection strikes whichever line happens to allocate. */
    if (!culprit->frame || culprit->cause == CAUSE_GC)
        return g_strdup(cause_names[culprit->cause]);
    const char *file = culprit->frame->file;
    return g_strconcat(culprit->frame->function, "\n", by_tail ? file_tail(file) : file, NULL);
}

/* Of FunctionStalls, heaviest line first. */
static GArray *group_by_function(const GPtrArray *culprits, bool wall)
{
    GArray *functions = g_array_new(FALSE, TRUE, sizeof(FunctionStalls));
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < culprits->len; i++) {
        const Culprit *culprit = culprits->pdata[i];
        const StallTally *tally = &culprit->tally;
        if (culprit->excused || (wall ? tally->count : tally->own_count) == 0)
            continue;
        char *key = function_key(culprit, false);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
        if (place == 0)
            place = g_array_append_vals(functions, &(FunctionStalls){.heaviest = culprit}, 1)->len;
        g_hash_table_insert(places, key, GUINT_TO_POINTER(place));
        FunctionStalls *function = &g_array_index(functions, FunctionStalls, place - 1);
        double total_ns = (double)function->mean_ns * (double)function->count +
                          (double)(wall ? tally->blocked_ns : tally->own_ns);
        function->count += tally->count;
        function->mean_ns = (uint64_t)MIN(total_ns / (double)function->count, 0x1p63);
        function->longest_ns = MAX(function->longest_ns, wall ? tally->longest_ns : tally->longest_own_ns);
    }
    return functions;
}

/* Moves each of `old_functions` that has a partner into that partner's row. */
static void match_functions(GArray *rows, GArray *old_functions, bool by_tail)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = old_functions->len; i-- > 0;) {
        FunctionStalls *function = &g_array_index(old_functions, FunctionStalls, i);
        if (function->heaviest)
            g_hash_table_insert(unmatched, function_key(function->heaviest, by_tail), function);
    }
    for (guint i = 0; i < rows->len; i++) {
        CulpritChange *row = &g_array_index(rows, CulpritChange, i);
        g_autofree char *key = function_key(row->after.heaviest, by_tail);
        FunctionStalls *partner = g_hash_table_lookup(unmatched, key);
        if (partner && partner->heaviest && !row->before.heaviest) {
            row->before = *partner;
            partner->heaviest = NULL;
        }
    }
}

static bool is_telling(const FunctionStalls *function, uint64_t threshold_ns)
{
    return (double)function->longest_ns >= TELLING_ALONE * (double)threshold_ns ||
           (function->count >= LEAST_REPEATS &&
            (double)function->mean_ns >= TELLING_WHEN_REPEATED * (double)threshold_ns);
}

/* `share` is a's part of the two runs' time: at equal rates, each stall falls in a with that probability. */
static bool exceeds(const FunctionStalls *a, const FunctionStalls *b, double share, uint64_t threshold_ns)
{
    double stalls = (double)a->count + (double)b->count;
    bool is_longer = (double)a->mean_ns > LEAST_RATIO * (double)b->mean_ns &&
                     (double)a->mean_ns > MACHINE_SLACK * (double)b->longest_ns;
    bool is_more_frequent =
        (double)a->count / share > LEAST_RATIO * (double)b->count / (1 - share) &&
        (double)a->count - stalls * share > LEAST_DEVIATIONS * sqrt(stalls * share * (1 - share));
    return is_telling(a, threshold_ns) && (is_longer || is_more_frequent);
}

static Change change_of(const CulpritChange *row, double new_share, uint64_t threshold_ns)
{
    if (!row->before.heaviest)
        return is_telling(&row->after, threshold_ns) ? CHANGE_NEW : CHANGE_UNKNOWN;
    if (!row->after.heaviest)
        return is_telling(&row->before, threshold_ns) ? CHANGE_GONE : CHANGE_UNKNOWN;
    if (exceeds(&row->after, &row->before, new_share, threshold_ns))
        return CHANGE_WORSE;
    return exceeds(&row->before, &row->after, 1 - new_share, threshold_ns) ? CHANGE_BETTER : CHANGE_NONE;
}

static gint by_change(gconstpointer a, gconstpointer b)
{
    return (int)((const CulpritChange *)a)->change - (int)((const CulpritChange *)b)->change;
}

static void compare_culprits(Comparison *comparison, uint64_t threshold_ns)
{
    g_autoptr(GArray) before = group_by_function(comparison->old_culprits, comparison->wall);
    g_autoptr(GArray) after = group_by_function(comparison->new_culprits, comparison->wall);
    GArray *rows = comparison->culprits;
    for (guint i = 0; i < after->len; i++)
        g_array_append_vals(rows, &(CulpritChange){.after = g_array_index(after, FunctionStalls, i)}, 1);
    match_functions(rows, before, false);
    match_functions(rows, before, true);
    for (guint i = 0; i < before->len; i++)
        if (g_array_index(before, FunctionStalls, i).heaviest)
            g_array_append_vals(rows, &(CulpritChange){.before = g_array_index(before, FunctionStalls, i)},
                                1);

    double new_ns = (double)comparison->new_length_ns + 1, old_ns = (double)comparison->old_length_ns + 1;
    for (guint i = 0; i < rows->len; i++) {
        CulpritChange *row = &g_array_index(rows, CulpritChange, i);
        row->change = change_of(row, new_ns / (new_ns + old_ns), threshold_ns);
        count_change(comparison, row->change);
    }
    g_array_sort(rows, by_change);
}

static void program_change_clear(gpointer data)
{
    ProgramChange *program = data;
    g_free(program->old_label);
    g_free(program->new_label);
}

Comparison *comparison_new(const Evidence *old_run, const Evidence *new_run)
{
    const Overview *before = summary_overview(old_run->summary), *after = summary_overview(new_run->summary);
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){
        .wall = new_run->rules->wall,
        .old_length_ns = before->to_ns - before->from_ns,
        .new_length_ns = after->to_ns - after->from_ns,
        .programs = g_array_new(FALSE, FALSE, sizeof(ProgramChange)),
        .culprits = g_array_new(FALSE, FALSE, sizeof(CulpritChange)),
        .old_culprits = summary_culprits(old_run->summary, WINDOW_ALL),
        .new_culprits = summary_culprits(new_run->summary, WINDOW_ALL),
    };
    g_array_set_clear_func(comparison->programs, program_change_clear);
    compare_programs(comparison, old_run, new_run);
    compare_culprits(comparison, MAX(before->run->threshold_ns, after->run->threshold_ns));
    return comparison;
}

void comparison_free(Comparison *comparison)
{
    if (!comparison)
        return;
    g_array_unref(comparison->programs);
    g_array_unref(comparison->culprits);
    g_ptr_array_unref(comparison->old_culprits);
    g_ptr_array_unref(comparison->new_culprits);
    g_free(comparison);
}
