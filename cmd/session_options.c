/* The TARGET and the options that every live command takes. */
#include <string.h>
#include <unistd.h>

#include "cmd/session.h"
#include "model/duration.h"
#include "model/error.h"

#define DEFAULT_THRESHOLD_NS (10 * NS_PER_MS)
#define LEAST_THRESHOLD_NS (100 * NS_PER_US)

static bool add_pids(GArray *pids, const char *list, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(list, ", \n", -1);
    guint before = pids->len;
    for (char **word = words; *word; word++) {
        guint64 pid = 0;
        if (**word && !g_ascii_string_to_unsigned(*word, 10, 1, G_MAXINT32, &pid, NULL))
            return fail(
                error, LOOPLAG_ERROR_INPUT,
                "'%s' is neither a PID nor a command of looplag. To launch a program, put -- before it.",
                *word);
        if (**word)
            g_array_append_vals(pids, &(int32_t){(int32_t)pid}, 1);
    }
    return pids->len > before ||
           fail(error, LOOPLAG_ERROR_INPUT, "a PID is empty. Check that the process is running.");
}

static bool is_pid_list(const char *word)
{
    return word[strspn(word, "0123456789, \n")] == '\0';
}

static bool take_arguments(SessionOptions *options, char **pid_lists, char **arguments, char ***files,
                           GError **error)
{
    g_autoptr(GStrvBuilder) others = g_strv_builder_new();
    for (char **list = pid_lists; list && *list; list++)
        if (!add_pids(options->pids, *list, error))
            return false;
    for (char **argument = arguments; *argument; argument++) {
        if (files && !is_pid_list(*argument))
            g_strv_builder_add(others, *argument);
        else if (!add_pids(options->pids, *argument, error))
            return false;
    }
    if (files)
        *files = g_strv_builder_end(others);
    if (options->command && !options->command[0])
        return fail(error, LOOPLAG_ERROR_INPUT, "nothing follows --. Put the program to launch there.");
    if (options->command && (options->pids->len || options->cgroup))
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "both a running target and a program to launch were given. Give one of them.");
    return true;
}

static bool take_durations(SessionOptions *options, const char *duration, const char *threshold,
                           GError **error)
{
    if ((duration && !duration_parse(duration, &options->duration_ns, error)) ||
        (threshold && !duration_parse(threshold, &options->threshold_ns, error)))
        return false;
    if (duration && options->duration_ns == 0)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "--duration is zero. Give a longer one, or leave it out to run until stopped.");
    return options->threshold_ns >= LEAST_THRESHOLD_NS ||
           fail(error, LOOPLAG_ERROR_INPUT,
                "--threshold is too low. Give at least 100us; --profile samples every turn.");
}

SessionOptions session_options_default(void)
{
    return (SessionOptions){
        .pids = g_array_new(FALSE, FALSE, sizeof(int32_t)),
        .threshold_ns = DEFAULT_THRESHOLD_NS,
        .command_output_fd = STDERR_FILENO,
        .command_gets_stdin = true,
    };
}

bool session_options_parse(SessionOptions *options, GOptionContext *context, char **argv, char ***files,
                           GError **error)
{
    *options = session_options_default();
    g_auto(GStrv) pid_lists = NULL;
    g_autofree char *duration = NULL, *threshold = NULL;
    gboolean profile = FALSE;
    const GOptionEntry entries[] = {
        {"pid", 'p', 0, G_OPTION_ARG_STRING_ARRAY, &pid_lists, "Watch these processes and their descendants",
         "PID[,PID]"},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &options->cgroup, "Watch every process in this cgroup",
         "PATH"},
        {"duration", 'd', 0, G_OPTION_ARG_STRING, &duration, "Stop after this long, such as 30s or 2m",
         "DURATION"},
        {"threshold", 0, 0, G_OPTION_ARG_STRING, &threshold, "A longer turn is a stall (default 10ms)",
         "DURATION"},
        {"profile", 0, 0, G_OPTION_ARG_NONE, &profile, "Sample every turn, not only stalls", NULL},
        {"hook", 0, 0, G_OPTION_ARG_STRING, &options->hook,
         "fentry, tracepoint or raw (default: the cheapest that works)", "KIND"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);

    g_autoptr(GStrvBuilder) ours = g_strv_builder_new();
    for (; *argv && !options->command; argv++) {
        if (strcmp(*argv, "--") == 0)
            options->command = g_strdupv(argv + 1);
        else
            g_strv_builder_add(ours, *argv);
    }
    g_auto(GStrv) arguments = g_strv_builder_end(ours);
    if (!g_option_context_parse_strv(context, &arguments, error))
        return false;
    options->profile = profile;
    return take_arguments(options, pid_lists, arguments + 1, files, error) &&
           take_durations(options, duration, threshold, error);
}

bool session_options_have_target(const SessionOptions *options)
{
    return options->pids->len || options->cgroup || options->command;
}

void session_options_clear(SessionOptions *options)
{
    g_clear_pointer(&options->pids, g_array_unref);
    g_clear_pointer(&options->cgroup, g_free);
    g_clear_pointer(&options->command, g_strfreev);
    g_clear_pointer(&options->hook, g_free);
}
