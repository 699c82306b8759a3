/* looplag watch: the dashboard on a terminal, and otherwise lines. */
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/invoker.h"
#include "cmd/stream.h"
#include "cmd/tui/live.h"
#include "target/descriptor.h"

static int open_command_log(char **path, GError **error)
{
    g_auto(Rights) rights = {0};
    return invoker_borrow_rights(&rights, error) ? g_file_open_tmp("looplag-XXXXXX.log", path, error) : -1;
}

static bool run_dashboard(const SessionOptions *options, GError **error)
{
    g_autoptr(Session) session = session_new(options, error);
    g_autoptr(Summary) summary = summary_new(&(SummaryOptions){.reader = READER_TEXT, .endless = true});
    bool is_done = session && tui_run_session(session, summary_add, summary, error);
    stream_print_summary(summary, stdout);
    return is_done;
}

static bool show_dashboard(SessionOptions *options, GError **error)
{
    if (!session_options_have_target(options)) {
        int32_t pid = 0;
        if (!tui_pick_process(&pid, error))
            return false;
        if (pid == 0)
            return true;
        g_array_append_val(options->pids, pid);
    }
    if (!options->command)
        return run_dashboard(options, error);

    g_autofree char *log_path = NULL;
    g_auto(Descriptor) log = open_command_log(&log_path, error);
    if (log < 0)
        return false;
    options->command_output_fd = log;
    options->command_gets_stdin = false;
    bool is_done = run_dashboard(options, error);
    if (lseek(log, 0, SEEK_END) > 0) {
        printf("\nThe output of %s is in %s\n", options->command[0], log_path);
    } else {
        g_auto(Rights) rights = {0};
        if (invoker_borrow_rights(&rights, NULL))
            unlink(log_path);
    }
    fflush(stdout);
    return is_done;
}

static bool print_stream(const SessionOptions *options, bool json, GError **error)
{
    g_autoptr(Output) output = output_open("-", OUTPUT_APPEND, error);
    g_autoptr(Session) session = output ? session_new(options, error) : NULL;
    return session && stream_session(session, output, json ? STREAM_JSON : STREAM_LINES,
                                     json ? NULL : output->file, error);
}

Status command_watch(char **argv, GError **error)
{
    gboolean json = FALSE, plain = FALSE;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON Lines: the same stream as a recording", NULL},
        {"plain", 0, 0, G_OPTION_ARG_NONE, &plain, "Print plain lines, even on a terminal", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[TARGET]");
    g_option_context_set_summary(context,
                                 "Shows the dashboard; with no target, a list of processes to pick from.\n"
                                 "Piped, it prints one line a second and one for each stall.");
    g_option_context_set_description(context,
                                     "Examples:\n  sudo looplag 4242\n  sudo looplag -- node server.js\n"
                                     "  sudo looplag 4242 --json -d 1m | jq 'select(.type == \"stall\")'\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(SessionOptions) options = {0};
    if (!session_options_parse(&options, context, argv, NULL, error))
        return STATUS_CANNOT;
    bool has_terminal =
        isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    bool is_done = has_terminal && !json && !plain ? show_dashboard(&options, error)
                                                   : print_stream(&options, json, error);
    return is_done ? STATUS_DONE : STATUS_CANNOT;
}
