/* Folded stacks, for flamegraph.pl and speedscope: "outer;inner MICROSECONDS". */
#include <inttypes.h>

#include "model/duration.h"
#include "report/exports.h"
#include "summary/whole_profile.h"

/* The format has no escapes, so a semicolon in a name becomes the fullwidth one. */
static const char *label_of(GHashTable *labels, const Frame *frame)
{
    char *label = g_hash_table_lookup(labels, frame);
    if (!label) {
        g_autofree char *plain = frame_label(frame);
        GString *text = g_string_new(plain);
        g_string_replace(text, ";", "\uFF1B", 0);
        label = g_string_free(text, FALSE);
        g_hash_table_insert(labels, (Frame *)frame, label);
    }
    return label;
}

bool report_folded(const Summary *summary, FILE *out, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GArray) profile = whole_widest_profile(summary);
    g_autoptr(GHashTable) labels = g_hash_table_new_full(frame_hash, frame_equal, NULL, g_free);
    g_autoptr(GString) line = g_string_new(NULL);
    /* Rounding the running total, not each weight, keeps the sum right. */
    uint64_t total_ns = NS_PER_US / 2, written_us = 0;
    for (guint i = 0; i < profile->len; i++) {
        const WeightedStack *entry = &g_array_index(profile, WeightedStack, i);
        total_ns += entry->weight_ns;
        uint64_t weight_us = total_ns / NS_PER_US - written_us;
        if (weight_us == 0)
            continue;
        for (guint depth = entry->stack->depth; depth > 0; depth--) {
            g_string_append(line, label_of(labels, entry->stack->frames[depth - 1]));
            g_string_append_c(line, depth > 1 ? ';' : ' ');
        }
        fprintf(out, "%s%" PRIu64 "\n", line->str, weight_us);
        g_string_truncate(line, 0);
        written_us += weight_us;
    }
    return true;
}
