#include "cmd/gate_rules.h"

#include <string.h>

#include "cmd/load.h"
#include "model/error.h"
#include "model/text.h"
#include "summary/judgement.h"

/* Settings are kept as name, value, name, value..., so that the file can be read first wherever it is named.
 */
static gboolean collect(const char *option, const char *value, gpointer settings,
                        G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(settings, g_strdup(option));
    g_ptr_array_add(settings, g_strdup(value ? value : "true"));
    return TRUE;
}

#define RULE(name, argument, help)                                                      \
    {                                                                                   \
        name, 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, collect, help, argument \
    }

static const GOptionEntry budget_entries[] = {
    RULE("p50", "DURATION", "Budget for the median delay"),
    RULE("p90", "DURATION", "Budget for the p90 delay"),
    RULE("p95", "DURATION", "Budget for the p95 delay"),
    RULE("p99", "DURATION", "Budget for the p99 delay (10ms if no budget is given)"),
    RULE("p999", "DURATION", "Budget for the p99.9 delay"),
    RULE("percentile", "P=DURATION", "Budget for any percentile, such as 99.5=20ms"),
    RULE("max", "DURATION", "Budget for the longest turn"),
    RULE("stalls", "N", "Budget for the number of stalls"),
    RULE("utilization", "PERCENT", "Budget for the share of time in turns, such as 70%"),
    G_OPTION_ENTRY_NULL,
};

static const GOptionEntry scope_entries[] = {
    RULE("budgets", "FILE", "Read settings from FILE; the command line overrides them"),
    {"wall", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, collect,
     "Go by wall time, which includes waiting for a CPU", NULL},
    RULE("warmup", "DURATION", "Leave out this much after start-up, and of the load"),
    RULE("ignore", "PATTERN", "Accept the stalls of this function or file; repeatable"),
    RULE("only", "PATTERN", "Take only this program or script; repeatable"),
    G_OPTION_ENTRY_NULL,
};

GPtrArray *rule_options_add(GOptionContext *context, bool budgets)
{
    GPtrArray *settings = g_ptr_array_new_with_free_func(g_free);
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, settings, (GDestroyNotify)g_ptr_array_unref);
    if (budgets)
        g_option_group_add_entries(group, budget_entries);
    g_option_group_add_entries(group, scope_entries);
    g_option_context_set_main_group(context, group);
    return settings;
}

static bool apply_option(Rules *rules, const char *option, const char *value, GError **error)
{
    if (!g_str_equal(option, "--percentile"))
        return rules_set(rules, option + strlen("--"), value, error);
    g_auto(GStrv) parts = g_strsplit(value + (g_ascii_tolower(*value) == 'p'), "=", 2);
    if (g_strv_length(parts) != 2)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "it needs a percentile and a duration. Write it as 99.5=20ms.");
    g_autofree char *key = g_strconcat("p", parts[0], NULL);
    return rules_set(rules, key, parts[1], error);
}

Rules *rules_from_options(const GPtrArray *settings, GError **error)
{
    g_autoptr(Rules) rules = rules_new();
    char **words = (char **)settings->pdata;
    for (guint i = 0; i < settings->len; i += 2)
        if (g_str_equal(words[i], "--budgets") && !rules_read_file(rules, words[i + 1], error))
            return NULL;
    for (guint i = 0; i < settings->len; i += 2)
        if (!g_str_equal(words[i], "--budgets") && !apply_option(rules, words[i], words[i + 1], error)) {
            g_prefix_error(error, "%s: ", words[i]);
            return NULL;
        }
    return g_steal_pointer(&rules);
}

Evidence *evidence_load(const char *path, const Rules *rules, GError **error)
{
    g_autoptr(Evidence) evidence = evidence_new(rules);
    if (!load_recordings((const char *[]){path, NULL}, evidence_add, evidence, error))
        return NULL;
    if (summary_overview(evidence->summary)->runs != 1) {
        g_autofree char *shown = text_printable(path);
        fail(error, LOOPLAG_ERROR_INPUT, "%s holds several runs. Give each a file of its own.", shown);
        return NULL;
    }
    return g_steal_pointer(&evidence);
}

Evidence *evidence_load_whole(const char *path, const Rules *rules, GError **error)
{
    g_autoptr(Evidence) evidence = evidence_load(path, rules, error);
    if (!evidence)
        return NULL;
    g_autoptr(GPtrArray) gaps = evidence_gaps(evidence);
    if (gaps->len == 0)
        return g_steal_pointer(&evidence);
    g_autofree char *shown = text_printable(path);
    fail(error, LOOPLAG_ERROR_NO_VERDICT, "cannot compare with %s. %s", shown, (const char *)gaps->pdata[0]);
    return NULL;
}
