/* Two runs side by side. */
#include <inttypes.h>

#include "model/duration.h"
#include "report/gate_words.h"

#define LISTED_CULPRITS 20

static void append_figure(GString *text, uint64_t value_ns, const Range *range)
{
    g_autofree char *noise = range ? g_strdup_printf("(%s to %s)", duration_text(range->low_ns).text,
                                                     duration_text(range->high_ns).text)
                                   : g_strdup("");
    g_string_append_printf(text, " %8s %-20s", duration_text(value_ns).text, noise);
}

static void append_program(GString *text, const ProgramChange *program, bool wall)
{
    if (!program->old_label || !program->new_label) {
        g_string_append_printf(text, "Only in the %s run: %s\n\n", program->old_label ? "old" : "new",
                               program->old_label ? program->old_label : program->new_label);
        return;
    }
    if (!g_str_equal(program->old_label, program->new_label))
        g_string_append_printf(text, "%s, then ", program->old_label);
    g_string_append_printf(text, "%s: delay in %s time\n", program->new_label, wall ? "wall" : "own");
    g_string_append_printf(text, "  %-5s %8s %-20s %8s %s\n", "", "old", "(noise)", "new", "(noise)");
    for (Rank rank = 0; rank < COMPARED_RANKS; rank++) {
        const PercentileChange *row = &program->percentiles[rank];
        bool has_ranges = row->change != CHANGE_UNKNOWN;
        g_string_append_printf(text, "  p%-4g", rank_ppm[rank] / 1e4);
        append_figure(text, row->old_ns, has_ranges ? &row->old_range : NULL);
        append_figure(text, row->new_ns, has_ranges ? &row->new_range : NULL);
        g_string_append_printf(text, " %s\n", change_names[row->change]);
    }
    g_string_append_c(text, '\n');
}

static void append_stalls(GString *text, const FunctionStalls *function, uint64_t length_ns)
{
    if (function->count == 0)
        g_string_append(text, "none");
    else
        g_string_append_printf(text, "%" PRIu64 " x %s", function->count,
                               duration_text(function->mean_ns).text);
    g_string_append_printf(text, " in %s", duration_text(length_ns).text);
}

static void append_culprits(GString *text, const Comparison *comparison, const char *root)
{
    const GArray *rows = comparison->culprits;
    if (rows->len == 0)
        return;
    g_string_append(text, "Culprits\n");
    for (guint i = 0; i < MIN(rows->len, LISTED_CULPRITS); i++) {
        const CulpritChange *row = &g_array_index(rows, CulpritChange, i);
        const Culprit *culprit = row->after.heaviest ? row->after.heaviest : row->before.heaviest;
        g_autofree char *label = culprit_label_within(culprit, root);
        g_string_append_printf(text, "  %-12s  %s\n  %-12s    %s: ", change_names[row->change], label, "",
                               cause_phrase(culprit->cause));
        append_stalls(text, &row->before, comparison->old_length_ns);
        g_string_append(text, ", then ");
        append_stalls(text, &row->after, comparison->new_length_ns);
        g_string_append_c(text, '\n');
    }
    if (rows->len > LISTED_CULPRITS)
        g_string_append_printf(text, "  and %u more\n", rows->len - LISTED_CULPRITS);
    g_string_append_c(text, '\n');
}

char *diff_text(const Comparison *comparison, const char *root)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < comparison->programs->len; i++)
        append_program(text, &g_array_index(comparison->programs, ProgramChange, i), comparison->wall);
    append_culprits(text, comparison, root);
    if (comparison->worse > 0 || comparison->better > 0)
        g_string_append_printf(text, "%s: %u worse or new, %u better or gone.\n",
                               !comparison->better  ? "Worse"
                               : !comparison->worse ? "Better"
                                                    : "Mixed",
                               comparison->worse, comparison->better);
    else if (comparison->has_percentiles)
        g_string_append(text, "No change beyond noise.\n");
    else
        g_string_append(text,
                        "Cannot tell: no program is in both runs for long enough. Record 5 s or more.\n");
    return g_string_free(text, FALSE);
}

void diff_write_text(const Comparison *comparison, const char *root, FILE *out)
{
    g_autofree char *text = diff_text(comparison, root);
    write_log_text(g_string_new(text), out);
}
