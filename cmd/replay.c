/* looplag replay: the dashboard on a recording. */
#include <string.h>

#include "cmd/command.h"
#include "cmd/load.h"
#include "cmd/tui/dashboard.h"
#include "model/duration.h"
#include "model/error.h"

#define MAX_GIGABYTES 1

typedef struct {
    char *path;
    bool plays;
    uint64_t from_ns;
    double speed;
} ReplayOptions;

static bool parse_options(ReplayOptions *options, char **argv, GError **error)
{
    g_autofree char *from = NULL;
    double speed = -G_MAXDOUBLE;
    const GOptionEntry entries[] = {
        {"from", 0, 0, G_OPTION_ARG_STRING, &from, "Play from this long after the start, such as 0s or 5m",
         "DURATION"},
        {"speed", 0, 0, G_OPTION_ARG_DOUBLE, &speed, "Play this many times as fast, from 0.25 to 64",
         "FACTOR"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("FILE");
    g_option_context_set_summary(context,
                                 "Shows a recording in the dashboard. Without options it opens paused at "
                                 "the end,\nwith the whole run in view. Press ? there for the keys.");
    g_option_context_set_description(context, "Examples:\n"
                                              "  looplag replay slow.jsonl\n"
                                              "  looplag replay slow.jsonl --from 5m --speed 8\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) arguments = g_strdupv(argv);
    if (!g_option_context_parse_strv(context, &arguments, error))
        return false;
    if (g_strv_length(arguments) != 2 || strcmp(arguments[1], "-") == 0)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "replay takes one file. Name one that 'looplag record' wrote.");
    bool has_speed = speed != -G_MAXDOUBLE;
    if (has_speed && !(speed >= PLAYER_SLOWEST && speed <= PLAYER_FASTEST))
        return fail(error, LOOPLAG_ERROR_INPUT, "cannot play at a speed of %g. Give one from %g to %g.",
                    speed, PLAYER_SLOWEST, PLAYER_FASTEST);
    options->plays = from || has_speed;
    options->speed = has_speed ? speed : 1;
    options->from_ns = options->plays ? 0 : UINT64_MAX;
    if (from && !duration_parse(from, &options->from_ns, error))
        return false;
    options->path = g_strdup(arguments[1]);
    return true;
}

static bool is_full(const Tape *tape)
{
    return tape_bytes(tape) > (size_t)MAX_GIGABYTES << 30;
}

static void keep_event(const Event *event, void *tape)
{
    if (!is_full(tape))
        tape_add(tape, event);
}

static bool load(Tape *tape, const char *path, GError **error)
{
    if (!load_recordings((const char *[]){path, NULL}, keep_event, tape, error))
        return false;
    return !is_full(tape) ||
           fail(error, LOOPLAG_ERROR_INPUT,
                "the recording needs more than %d GB to replay. Use 'looplag report' on it.", MAX_GIGABYTES);
}

static void on_quit(void *main_loop)
{
    g_main_loop_quit(main_loop);
}

Status command_replay(char **argv, GError **error)
{
    ReplayOptions options = {0};
    if (!parse_options(&options, argv, error))
        return STATUS_CANNOT;
    g_autofree char *path = options.path;

    g_autoptr(Tape) tape = tape_new();
    if (!load(tape, path, error))
        return STATUS_CANNOT;

    Player *player = player_new_replay(g_steal_pointer(&tape), options.from_ns);
    player_set_speed(player, options.speed);
    if (options.plays && options.from_ns < player_playback(player).length_ns)
        player_toggle_pause(player);
    g_autoptr(GMainLoop) main_loop = g_main_loop_new(NULL, FALSE);
    g_autoptr(Dashboard) dashboard =
        dashboard_new(&(DashboardOptions){.player = player, .quit = on_quit, .context = main_loop}, error);
    if (!dashboard)
        return STATUS_CANNOT;
    g_main_loop_run(main_loop);
    return STATUS_DONE;
}
