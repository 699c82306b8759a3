/* Picks the command, and turns its error into one message and an exit status. */
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "model/error.h"

typedef struct {
    const char *name;
    Status (*run)(char **argv, GError **error);
    const char *summary;
} Command;

/* The first is the default. */
static const Command commands[] = {
    {"watch", command_watch, "Show the dashboard, or plain lines when piped (the default)"},
    {"record", command_record, "Record a target to a file"},
    {"report", command_report, "Report on recordings, as text, JSON, HTML or a profile"},
    {"replay", command_replay, "Show a recording in the dashboard"},
    {"gate", command_gate, "Fail a build whose loops are over budget"},
    {"diff", command_diff, "Say what changed between two recordings"},
    {"serve", command_serve, "Serve a target's metrics to Prometheus"},
    {"doctor", command_doctor, "Check what works on this machine, and on a process"},
    {NULL, NULL, NULL},
};

static const char usage[] =
    "looplag shows how long work waits on a process's event loops, and for each stall\n"
    "the line that blocked and why. The process is not restarted, changed or stopped.\n"
    "\n"
    "Usage: looplag [COMMAND] [OPTION...] TARGET\n"
    "\n"
    "TARGET is PID..., -p PID[,PID], --cgroup PATH, or -- PROGRAM [ARG...]\n"
    "\n"
    "Commands:\n";

static const char examples[] =
    "\n"
    "Examples:\n"
    "  sudo looplag 4242\n"
    "  sudo looplag record 4242 -d 30s -o slow.jsonl\n"
    "  looplag report slow.jsonl -o slow.html\n"
    "  sudo looplag gate --max 50ms --port 3000 --load ./smoke.sh -- npm start\n"
    "\n"
    "'looplag COMMAND --help' lists a command's options; 'man looplag' has the rest.\n";

static void print_help(void)
{
    fputs(usage, stdout);
    for (const Command *command = commands; command->name; command++)
        printf("  %-8s %s\n", command->name, command->summary);
    fputs(examples, stdout);
}

static const Command *find_command(const char *name)
{
    const Command *command = commands;
    while (command->name && g_strcmp0(name, command->name) != 0)
        command++;
    return command->name ? command : NULL;
}

static Status run(const Command *command, char **argv, GError **error)
{
    g_autofree char *name = g_strconcat("looplag ", command->name, NULL);
    g_set_prgname(name);
    return command->run(argv, error);
}

static Status dispatch(char **argv, GError **error)
{
    const char *word = argv[1] ? argv[1] : "";
    if (strcmp(word, "help") == 0 && find_command(argv[2]))
        return run(find_command(argv[2]), (char *[]){argv[2], (char[]){"--help"}, NULL}, error);
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, word)) {
        print_help();
        return STATUS_DONE;
    }
    if (strcmp(word, "--version") == 0) {
        puts("looplag " LOOPLAG_VERSION);
        return STATUS_DONE;
    }
    if (find_command(word))
        return run(find_command(word), argv + 1, error);
    if (g_str_has_suffix(word, ".jsonl") || g_str_has_suffix(word, ".jsonl.gz")) {
        fail(error, LOOPLAG_ERROR_INPUT,
             "a recording cannot be watched. Put report or replay before its name.");
        return STATUS_CANNOT;
    }
    return run(&commands[0], argv, error);
}

static Status status_of(const GError *error)
{
    if (g_error_matches(error, LOOPLAG_ERROR, LOOPLAG_ERROR_NO_VERDICT))
        return STATUS_NO_VERDICT;
    if (g_error_matches(error, LOOPLAG_ERROR, LOOPLAG_ERROR_COMMAND))
        return STATUS_COMMAND_FAILED;
    return STATUS_CANNOT;
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return STATUS_CANNOT;
    /* Numbers keep their decimal point in every locale, since programs read them. */
    setlocale(LC_CTYPE, "");
    /* A closed pipe is an error that a command reports, after it has cleaned up. */
    signal(SIGPIPE, SIG_IGN);

    g_autoptr(GError) error = NULL;
    Status status = dispatch(argv, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        fail(&error, LOOPLAG_ERROR_ENVIRONMENT, "cannot write to standard output: %s. Check where it leads.",
             g_strerror(errno));
    if (!error)
        return (int)status;
    if (error->domain == G_OPTION_ERROR)
        fprintf(stderr, "looplag: %s. See '%s --help'.\n", error->message, g_get_prgname());
    else
        fprintf(stderr, "looplag: %s\n", error->message);
    return (int)status_of(error);
}
