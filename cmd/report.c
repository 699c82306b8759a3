#include <string.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/load.h"
#include "cmd/output.h"
#include "model/duration.h"
#include "model/error.h"
#include "model/text.h"
#include "report/report.h"

typedef struct {
    char *format, *output, *from, *to;
    char **pids, **causes, **files;
    gboolean force, stalls_only;
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    g_free(arguments->format);
    g_free(arguments->output);
    g_free(arguments->from);
    g_free(arguments->to);
    g_strfreev(arguments->pids);
    g_strfreev(arguments->causes);
    g_strfreev(arguments->files);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool parse_arguments(char **argv, Arguments *arguments, GError **error)
{
    g_autofree char *formats = report_format_names();
    const GOptionEntry entries[] = {
        {"format", 'f', 0, G_OPTION_ARG_STRING, &arguments->format, formats, "NAME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments->output,
         "Write to FILE, whose ending can imply the format", "FILE"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &arguments->force, "Replace FILE even if it is a recording", NULL},
        {"from", 0, 0, G_OPTION_ARG_STRING, &arguments->from, "Begin this long into the recording",
         "DURATION"},
        {"to", 0, 0, G_OPTION_ARG_STRING, &arguments->to, "End this long into the recording", "DURATION"},
        {"pid", 'p', 0, G_OPTION_ARG_STRING_ARRAY, &arguments->pids, "Only these processes", "PID,..."},
        {"cause", 0, 0, G_OPTION_ARG_STRING_ARRAY, &arguments->causes, "Only stalls with these causes",
         "CAUSE,..."},
        {"stalls-only", 0, 0, G_OPTION_ARG_NONE, &arguments->stalls_only,
         "Export stall time even if all busy time was sampled", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments->files, NULL, "RECORDING..."},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context,
                                 "Reports on recordings, merged. A RECORDING of - is standard input.");
    g_option_context_set_description(context,
                                     "Examples:\n"
                                     "  looplag report slow.jsonl\n"
                                     "  looplag report slow.jsonl --from 30s --to 2m --cause file,child\n"
                                     "  looplag report web1.jsonl web2.jsonl.gz -o slow.html\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) words = g_strdupv(argv);
    if (!g_option_context_parse_strv(context, &words, error))
        return false;
    if (!arguments->files)
        return fail(error, LOOPLAG_ERROR_INPUT, "report needs a recording. Make one with 'looplag record'.");
    return true;
}

/* The items of an option that may be repeated, each time with a list. */
static char **list_items(char **lists)
{
    g_autofree char *joined = lists ? g_strjoinv(",", lists) : NULL;
    char **items = g_strsplit(joined && !*joined ? "," : joined ? joined : "", ",", -1);
    for (char **item = items; *item; item++)
        g_strstrip(*item);
    return items;
}

static bool parse_pids(char **lists, GArray *pids, GError **error)
{
    g_auto(GStrv) items = list_items(lists);
    for (char **item = items; *item; item++) {
        guint64 number = 0;
        g_autofree char *shown = text_printable(*item);
        if (!g_ascii_string_to_unsigned(*item, 10, 1, INT32_MAX, &number, NULL))
            return fail(error, LOOPLAG_ERROR_INPUT, "'%s' is not a PID. Give a number, such as 4242.", shown);
        int32_t pid = (int32_t)number;
        g_array_append_val(pids, pid);
    }
    return true;
}

static bool parse_causes(char **lists, uint32_t *causes, GError **error)
{
    g_auto(GStrv) items = list_items(lists);
    for (char **item = items; *item; item++) {
        g_autoptr(GString) known = g_string_new(NULL);
        Cause cause = 0;
        for (; cause < CAUSE_COUNT && g_ascii_strcasecmp(*item, cause_names[cause]) != 0; cause++)
            g_string_append_printf(known, "%s%s", cause ? ", " : "", cause_names[cause]);
        g_autofree char *shown = text_printable(*item);
        if (cause == CAUSE_COUNT)
            return fail(error, LOOPLAG_ERROR_INPUT, "'%s' is not a cause. Choose from: %s.", shown,
                        known->str);
        *causes |= 1U << cause;
    }
    return true;
}

static bool parse_range(const Arguments *arguments, SummaryOptions *options, GError **error)
{
    if ((arguments->from && !duration_parse(arguments->from, &options->from_ns, error)) ||
        (arguments->to && !duration_parse(arguments->to, &options->to_ns, error)))
        return false;
    if (arguments->to && options->to_ns <= options->from_ns)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "the time range is empty. Give a --to that is later than --from.");
    return true;
}

static const ReportFormat *choose_format(const Arguments *arguments, GError **error)
{
    const ReportFormat *implied = arguments->output ? report_format_of_path(arguments->output) : NULL;
    if (implied && !arguments->format)
        return implied;
    /* A flame graph is expected there, and would silently be text. */
    if (arguments->output && !arguments->format && g_str_has_suffix(arguments->output, ".svg")) {
        fail(error, LOOPLAG_ERROR_INPUT, "there is no SVG report. For a flame graph, write to a .html file.");
        return NULL;
    }
    return report_format_named(arguments->format ? arguments->format : "text", error);
}

/* An empty report would read as good news. */
static bool check_selection(const Summary *summary, const SummaryOptions *options, GError **error)
{
    const GPtrArray *processes = summary_processes(summary), *notices = summary_notices(summary);
    for (guint i = 0; i < options->pids->len; i++) {
        int32_t pid = g_array_index(options->pids, int32_t, i);
        bool is_known = false;
        for (guint j = 0; j < processes->len; j++)
            is_known |= ((const SeenProcess *)processes->pdata[j])->pid == pid;
        for (guint j = 0; j < notices->len; j++)
            is_known |= ((const Notice *)notices->pdata[j])->pid == pid;
        if (!is_known)
            return fail(error, LOOPLAG_ERROR_INPUT,
                        "no loop of pid %d was recorded. Leave out --pid to see which were.", pid);
    }
    const Overview *overview = summary_overview(summary);
    if (options->from_ns > 0 && overview->to_ns == overview->from_ns)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "nothing was recorded in that time range. Leave out --from and --to to see how long the "
                    "recording is.");
    return true;
}

static bool run_report(char **argv, GError **error)
{
    g_auto(Arguments) arguments = {0};
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    SummaryOptions options = {.pids = pids};
    if (!parse_arguments(argv, &arguments, error) || !parse_pids(arguments.pids, pids, error) ||
        !parse_causes(arguments.causes, &options.causes, error) || !parse_range(&arguments, &options, error))
        return false;
    if (arguments.stalls_only && !options.causes)
        options.causes = (1U << CAUSE_COUNT) - 1;
    const ReportFormat *format = choose_format(&arguments, error);
    g_autoptr(Output) output =
        format ? output_open(arguments.output, arguments.force ? OUTPUT_REPLACE : OUTPUT_REPORT, error)
               : NULL;
    if (!output)
        return false;
    if (format->binary && output->file == stdout && isatty(STDOUT_FILENO))
        return fail(error, LOOPLAG_ERROR_INPUT, "%s is a binary format. Write it to a file with -o.",
                    format->name);

    g_autoptr(Summary) summary = summary_new(&options);
    return load_recordings((const char *const *)arguments.files, summary_add, summary, error) &&
           check_selection(summary, &options, error) && format->write(summary, output->file, error) &&
           output_finish(output, error);
}

Status command_report(char **argv, GError **error)
{
    return run_report(argv, error) ? STATUS_DONE : STATUS_CANNOT;
}
