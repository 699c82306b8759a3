/* looplag diff: what changed between two recordings by more than noise. */
#include "cmd/command.h"
#include "cmd/gate_rules.h"
#include "model/error.h"
#include "report/gate.h"

Status command_diff(char **argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new("OLD NEW");
    g_option_context_set_summary(context,
                                 "Says which percentiles of delay moved by more than noise between two\n"
                                 "recordings, and which culprits are new, worse or gone.");
    g_option_context_set_description(context,
                                     "Examples:\n"
                                     "  looplag diff before.jsonl after.jsonl\n"
                                     "  looplag diff --wall --only server.js main.jsonl branch.jsonl\n");
    const GPtrArray *settings = rule_options_add(context, false);
    g_auto(GStrv) files = NULL;
    const GOptionEntry entries[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) arguments = g_strdupv(argv);
    if (!g_option_context_parse_strv(context, &arguments, error))
        return STATUS_CANNOT;
    if (!files || g_strv_length(files) != 2) {
        fail(error, LOOPLAG_ERROR_INPUT, "diff needs two recordings. Write 'looplag diff OLD NEW'.");
        return STATUS_CANNOT;
    }

    g_autoptr(Rules) rules = rules_from_options(settings, error);
    g_autoptr(Evidence) old_run = rules ? evidence_load_whole(files[0], rules, error) : NULL;
    g_autoptr(Evidence) new_run = old_run ? evidence_load_whole(files[1], rules, error) : NULL;
    if (!new_run)
        return STATUS_CANNOT;
    g_autoptr(Comparison) comparison = comparison_new(old_run, new_run);
    g_autofree char *root = g_get_current_dir();
    diff_write_text(comparison, root, stdout);
    return comparison->has_percentiles || comparison->worse || comparison->better ? STATUS_DONE
                                                                                  : STATUS_NO_VERDICT;
}
