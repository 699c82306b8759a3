/* looplag gate: fails a build whose event loops are over budget, and points at the line. */
#include <stdlib.h>

#include "cmd/command.h"
#include "cmd/gate_live.h"
#include "cmd/gate_rules.h"
#include "model/duration.h"
#include "model/error.h"
#include "report/gate.h"

#define DEFAULT_TIMEOUT_NS (60 * NS_PER_S)

typedef struct {
    SessionOptions target;
    char **files;
    Rules *rules;
    char *load, *port, *timeout, *baseline, *junit, *output;
    gboolean force;
} GateOptions;

static void gate_options_clear(GateOptions *options)
{
    session_options_clear(&options->target);
    g_strfreev(options->files);
    rules_free(options->rules);
    g_free(options->load);
    g_free(options->port);
    g_free(options->timeout);
    g_free(options->baseline);
    g_free(options->junit);
    g_free(options->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GateOptions, gate_options_clear)

static const char description[] =
    "Exit status: 0 within budget, 1 over budget, 2 wrong usage, 3 no verdict, 4 a command failed.\n"
    "\n"
    "Examples:\n"
    "  sudo looplag gate --p99 10ms --max 50ms --port 3000 --load ./smoke.sh -- npm start\n"
    "  sudo looplag gate --max 100ms --only '*.test.js' --junit lag.xml -- node --test\n"
    "  sudo looplag gate 4242 -d 30s --stalls 0\n"
    "  looplag gate --budgets looplag.ini --baseline main.jsonl branch.jsonl\n";

static bool check_target(const GateOptions *options, GError **error)
{
    guint files = options->files ? g_strv_length(options->files) : 0;
    if (files + session_options_have_target(&options->target) != 1)
        return fail(
            error, LOOPLAG_ERROR_INPUT,
            "gate judges one thing. Give PIDs, --cgroup PATH or one recording; to launch a program, put "
            "-- before it.");
    if (files > 0 && (options->load || options->port || options->timeout || options->output ||
                      options->target.duration_ns > 0))
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "--load, --port, --timeout, --duration and -o need a live target. Leave them out for a "
                    "recording.");
    if (g_strcmp0(options->output, "-") == 0 || g_strcmp0(options->junit, "-") == 0)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "standard output has the verdict. Give -o and --junit a file.");
    return true;
}

static bool parse_options(GateOptions *options, char **argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new("(TARGET | RECORDING)");
    g_option_context_set_summary(context,
                                 "Fails if an event loop is over budget, and names the lines to blame. Each\n"
                                 "loop is judged by itself, on its own time: waiting for a CPU is left out.");
    g_option_context_set_description(context, description);
    const GPtrArray *settings = rule_options_add(context, true);
    const GOptionEntry entries[] = {
        {"load", 0, 0, G_OPTION_ARG_FILENAME, &options->load,
         "Run this once the server is ready, and judge only that time", "COMMAND"},
        {"port", 0, 0, G_OPTION_ARG_FILENAME, &options->port,
         "The server is ready when this loopback port accepts", "PORT"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &options->timeout,
         "Give up on a start-up or a stall after this long (60s)", "DURATION"},
        {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &options->baseline,
         "Fail if worse than this recording by more than noise", "FILE"},
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &options->junit, "Write JUnit XML to FILE", "FILE"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output, "Keep a recording of the run", "FILE"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &options->force, "Overwrite an existing recording", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
    if (!session_options_parse(&options->target, context, argv, &options->files, error) ||
        !check_target(options, error))
        return false;
    options->rules = rules_from_options(settings, error);
    if (options->rules && !options->baseline)
        rules_complete(options->rules);
    return options->rules;
}

static Evidence *measure_live(GateOptions *options, GError **error)
{
    GateDrive drive = {.load = options->load, .timeout_ns = DEFAULT_TIMEOUT_NS};
    guint64 port = 0;
    if (options->port && !g_ascii_string_to_unsigned(options->port, 10, 1, G_MAXUINT16, &port, NULL)) {
        fail(error, LOOPLAG_ERROR_INPUT, "--port is not a port. Give a number from 1 to 65535.");
        return NULL;
    }
    drive.port = (uint16_t)port;
    if (options->timeout && !duration_parse(options->timeout, &drive.timeout_ns, error))
        return NULL;
    g_autoptr(Output) recording =
        options->output ? output_open(options->output, options->force ? OUTPUT_REPLACE : OUTPUT_NEW, error)
                        : NULL;
    if (options->output && !recording)
        return NULL;
    drive.recording = recording;
    options->target.threshold_ns = rules_threshold_ns(options->rules, options->target.threshold_ns);

    g_autoptr(Evidence) evidence = evidence_new(options->rules);
    if (!gate_run_live(&options->target, &drive, evidence, error) ||
        (recording && !output_finish(recording, error)))
        return NULL;
    return g_steal_pointer(&evidence);
}

/* Frames hold real paths, and the workspace's may lead through a link. */
static char *checkout_root(void)
{
    const char *workspace = g_getenv("GITHUB_WORKSPACE");
    char *resolved = realpath(workspace ? workspace : ".", NULL);
    return resolved ? resolved : g_strdup(workspace);
}

static bool write_for_github(const Judgement *judgement, const char *root, GError **error)
{
    if (g_strcmp0(g_getenv("GITHUB_ACTIONS"), "true") != 0)
        return true;
    gate_write_annotations(judgement, root, stdout);
    const char *path = g_getenv("GITHUB_STEP_SUMMARY");
    if (!path || !*path)
        return true;
    g_autoptr(Output) summary = output_open(path, OUTPUT_APPEND, error);
    if (!summary)
        return false;
    gate_write_job_summary(judgement, root, summary->file);
    return output_finish(summary, error);
}

Status command_gate(char **argv, GError **error)
{
    g_auto(GateOptions) options = {0};
    if (!parse_options(&options, argv, error))
        return STATUS_CANNOT;
    /* What can be refused is refused before the run, which may be long. */
    g_autoptr(Evidence) baseline =
        options.baseline ? evidence_load_whole(options.baseline, options.rules, error) : NULL;
    if (options.baseline && !baseline)
        return STATUS_CANNOT;
    g_autoptr(Output) junit = options.junit ? output_open(options.junit, OUTPUT_REPORT, error) : NULL;
    if (options.junit && !junit)
        return STATUS_CANNOT;
    g_autoptr(Evidence) evidence = session_options_have_target(&options.target)
                                       ? measure_live(&options, error)
                                       : evidence_load(options.files[0], options.rules, error);
    if (!evidence)
        return STATUS_CANNOT;

    g_autoptr(Judgement) judgement = judgement_new(evidence, baseline);
    g_autofree char *root = checkout_root();
    gate_write_text(judgement, root, stdout);
    if (junit)
        gate_write_junit(judgement, root, junit->file);
    if ((junit && !output_finish(junit, error)) || !write_for_github(judgement, root, error))
        return STATUS_CANNOT;
    static const Status statuses[] = {
        [OUTCOME_PASSED] = STATUS_DONE,
        [OUTCOME_FAILED] = STATUS_OVER_BUDGET,
        [OUTCOME_NO_VERDICT] = STATUS_NO_VERDICT,
        [OUTCOME_COMMAND_FAILED] = STATUS_COMMAND_FAILED,
    };
    return statuses[judgement->outcome];
}
