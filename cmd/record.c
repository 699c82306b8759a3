/* looplag record: a live run into a file. */
#include "cmd/command.h"
#include "cmd/stream.h"
#include "model/error.h"
#include "report/report.h"

Status command_record(char **argv, GError **error)
{
    g_autofree char *path = NULL;
    gboolean force = FALSE;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Write the recording here; - is standard output",
         "FILE"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Replace FILE if it exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("TARGET -o FILE");
    g_option_context_set_summary(
        context, "Records until the target exits, --duration ends or Ctrl-C, and then prints a summary.");
    g_option_context_set_description(context, "Examples:\n  sudo looplag record 4242 -d 30s -o slow.jsonl\n"
                                              "  sudo looplag record -o run.jsonl -- node server.js\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(SessionOptions) options = {0};
    if (!session_options_parse(&options, context, argv, NULL, error))
        return STATUS_CANNOT;
    if (!path) {
        fail(error, LOOPLAG_ERROR_INPUT, "record needs a file to write. Add -o FILE.");
        return STATUS_CANNOT;
    }
    const ReportFormat *format = report_format_of_path(path);
    if (format && !g_strv_contains((const char *[]){"text", "json", NULL}, format->name)) {
        fail(error, LOOPLAG_ERROR_INPUT,
             "record writes JSON Lines, not %s. Record to a .jsonl file, and convert it with 'looplag "
             "report'.",
             format->name);
        return STATUS_CANNOT;
    }
    g_autoptr(Output) output = output_open(path, force ? OUTPUT_REPLACE : OUTPUT_NEW, error);
    if (!output)
        return STATUS_CANNOT;
    if (g_strcmp0(path, "-") != 0 && g_strcmp0(path, "/dev/stdout") != 0)
        options.command_output_fd = -1;
    g_autoptr(Session) session = session_new(&options, error);
    return session && stream_session(session, output, STREAM_JSON, stderr, error) ? STATUS_DONE
                                                                                  : STATUS_CANNOT;
}
