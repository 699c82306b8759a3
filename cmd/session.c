#include "cmd/session.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/resource.h>

#include "capture/capture.h"
#include "cmd/child.h"
#include "cmd/privileges.h"
#include "model/duration.h"
#include "model/error.h"
#include "target/process.h"

#define CHECK_MS 500
/* A process that was already running and shows no loop for this long has none. */
#define SEARCH_NS (5 * NS_PER_S)
/* For a daemon's children to start polling, once their parent has exited. */
#define ORPHAN_NS NS_PER_S

struct Session {
    Capture *capture;
    GMainLoop *main_loop;
    GArray *pids;
    GPtrArray *processes; /* those named, as Process * */
    char *cgroup;
    Child *child;
    uint64_t duration_ns;
    GPtrArray *sources;
    GArray *marks; /* of MarkKind, asked for and not yet made */
    guint targets_left;
    uint64_t start_ns, targets_ended_ns;
    EndReason reason;
    int command_status;
    bool is_stopping;
    char *not_measured; /* why, if a process was not */
    EventFunc emit;
    void *context;
};

static void source_free(gpointer source)
{
    g_source_destroy(source);
    g_source_unref(source);
}

static void add_source(Session *session, GSource *source, GSourceFunc callback)
{
    g_source_set_callback(source, callback, session, NULL);
    g_source_attach(source, NULL);
    g_ptr_array_add(session->sources, source);
}

static bool add_cgroup_pids(const char *cgroup, GArray *pids, GError **error)
{
    g_autoptr(GArray) members = cgroup_pids(cgroup, error);
    for (guint i = 0; members && i < members->len; i++)
        if (g_array_index(members, int32_t, i) != getpid())
            g_array_append_val(pids, g_array_index(members, int32_t, i));
    return members != NULL;
}

static bool open_targets(Session *session, const SessionOptions *options, GError **error)
{
    if (!session_options_have_target(options))
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "there is nothing to watch. Give a PID, --cgroup PATH, or -- and a program to launch.");
    for (guint i = 0; i < options->pids->len; i++) {
        Process *process = process_open(g_array_index(options->pids, int32_t, i), error);
        if (!process)
            return false;
        g_ptr_array_add(session->processes, process);
        g_array_append_val(session->pids, g_array_index(options->pids, int32_t, i));
    }
    if (options->command) {
        session->child =
            child_new(options->command, options->command_output_fd, options->command_gets_stdin, error);
        if (!session->child)
            return false;
        g_array_append_vals(session->pids, &(int32_t){child_pid(session->child)}, 1);
    }
    session->targets_left = session->pids->len;
    return !options->cgroup || add_cgroup_pids(options->cgroup, session->pids, error);
}

Session *session_new(const SessionOptions *options, GError **error)
{
    g_autoptr(Session) session = g_new0(Session, 1);
    session->main_loop = g_main_loop_new(NULL, FALSE);
    session->pids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    session->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    session->sources = g_ptr_array_new_with_free_func(source_free);
    session->marks = g_array_new(FALSE, FALSE, sizeof(MarkKind));
    session->cgroup = g_strdup(options->cgroup);
    session->duration_ns = options->duration_ns;
    if (!open_targets(session, options, error))
        return NULL;
    /* Each process costs a few descriptors. */
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    session->capture = capture_new(
        &(CaptureOptions){options->hook, options->threshold_ns, options->profile, options->command != NULL},
        error);
    if (!session->capture)
        return NULL;
    if (privileges_drop_unused())
        return g_steal_pointer(&session);
    fail(error, LOOPLAG_ERROR_ENVIRONMENT,
         "cannot give up the capabilities that are no longer needed: %s. Allow the capset syscall.",
         g_strerror(errno));
    return NULL;
}

void session_free(Session *session)
{
    if (!session)
        return;
    capture_free(session->capture);
    child_free(session->child);
    /* Only now, so that a second Ctrl-C cannot leave the command running. */
    g_ptr_array_unref(session->sources);
    g_ptr_array_unref(session->processes);
    g_array_unref(session->pids);
    g_array_unref(session->marks);
    g_main_loop_unref(session->main_loop);
    g_free(session->cgroup);
    g_free(session->not_measured);
    g_free(session);
}

void session_stop(Session *session)
{
    session->is_stopping = true;
    g_main_loop_quit(session->main_loop);
}

static gboolean on_stop(gpointer session)
{
    session_stop(session);
    return G_SOURCE_CONTINUE;
}

/* The run goes on while a loop that the target started does: it may have become a daemon. */
static void stop_if_all_ended(Session *session)
{
    if (session->targets_left > 0 || session->cgroup || session->is_stopping)
        return;
    Census census = capture_census(session->capture);
    bool has_waited = capture_now_ns(session->capture) - session->targets_ended_ns >= ORPHAN_NS;
    if (session->command_status || census.threads == 0 || (census.loops == 0 && has_waited)) {
        session->reason = END_TARGET_EXITED;
        session_stop(session);
    }
}

static void on_target_exit(int status, void *context)
{
    Session *session = context;
    session->command_status = status;
    session->targets_left--;
    session->targets_ended_ns = capture_now_ns(session->capture);
    stop_if_all_ended(session);
}

static gboolean on_pidfd(int fd, GIOCondition condition, gpointer session);

/* Only the last exit matters, so one at a time is enough, and keeps each turn of our own loop cheap. */
static void await_next_exit(Session *session)
{
    if (session->processes->len == 0 || session->targets_left == 0)
        return;
    int pidfd = process_pidfd(session->processes->pdata[session->targets_left - 1]);
    add_source(session, g_unix_fd_source_new(pidfd, G_IO_IN), G_SOURCE_FUNC(on_pidfd));
}

static gboolean on_pidfd(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer session)
{
    on_target_exit(0, session);
    await_next_exit(session);
    return G_SOURCE_REMOVE;
}

static gboolean on_check(gpointer data)
{
    Session *session = data;
    if (session->cgroup) {
        /* It is missing for a moment whenever its service restarts. */
        g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(int32_t));
        if (add_cgroup_pids(session->cgroup, pids, NULL))
            capture_watch(session->capture, pids, NULL);
        return G_SOURCE_CONTINUE;
    }
    stop_if_all_ended(session);
    if (!session->child && !session->duration_ns &&
        capture_now_ns(session->capture) - session->start_ns > SEARCH_NS &&
        capture_census(session->capture).loops_seen == 0)
        session_stop(session);
    return G_SOURCE_CONTINUE;
}

static void make_marks(Session *session)
{
    for (guint i = 0; i < session->marks->len; i++)
        capture_mark(session->capture, g_array_index(session->marks, MarkKind, i));
    g_array_set_size(session->marks, 0);
}

static gboolean on_mark(gpointer session)
{
    make_marks(session);
    return G_SOURCE_REMOVE;
}

void session_mark(Session *session, MarkKind kind)
{
    g_array_append_val(session->marks, kind);
    add_source(session, g_timeout_source_new(0), on_mark);
}

static void relay(const Event *event, void *context)
{
    Session *session = context;
    if (event->kind == EVENT_NOTICE && event->notice->kind == NOTICE_NOT_MEASURED && !session->not_measured)
        session->not_measured = g_strdup(event->notice->text);
    session->emit(event, session->context);
}

static bool conclude(const Session *session, GError **error)
{
    if (session->command_status)
        return fail(error, LOOPLAG_ERROR_COMMAND,
                    "the launched command failed with status %d. Its own output may say why.",
                    session->command_status);
    if (capture_census(session->capture).loops_seen > 0)
        return true;
    if (session->not_measured)
        return fail(error, LOOPLAG_ERROR_NO_VERDICT, "%s", session->not_measured);
    return fail(
        error, LOOPLAG_ERROR_NO_VERDICT,
        "no event loop was seen: no thread kept returning to epoll, poll, select or io_uring. Check that "
        "the target is the server itself; if it is still starting, watch for longer with --duration.");
}

bool session_run(Session *session, EventFunc emit, void *context, GError **error)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        struct sigaction action;
        bool is_under_nohup =
            endings[i] == SIGHUP && sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
        if (!is_under_nohup)
            add_source(session, g_unix_signal_source_new(endings[i]), on_stop);
    }
    session->emit = emit;
    session->context = context;
    gint64 start_us = g_get_monotonic_time();
    if (!capture_start(session->capture, session->pids, relay, session, error))
        return false;
    session->start_ns = capture_now_ns(session->capture);
    if (session->child && !session->is_stopping &&
        !child_start(session->child, on_target_exit, session, error)) {
        capture_finish(session->capture, END_TARGET_EXITED, 127);
        return false;
    }
    await_next_exit(session);
    add_source(session, g_timeout_source_new(CHECK_MS), on_check);
    if (session->duration_ns) {
        GSource *end = g_timeout_source_new(G_MAXUINT);
        g_source_set_ready_time(end, start_us + (gint64)(session->duration_ns / NS_PER_US));
        add_source(session, end, on_stop);
    }
    if (!session->is_stopping)
        g_main_loop_run(session->main_loop);
    make_marks(session);
    capture_finish(session->capture, session->reason, session->command_status);
    return conclude(session, error);
}

void session_set_threshold(Session *session, uint64_t threshold_ns)
{
    capture_set_threshold(session->capture, threshold_ns);
}

uint64_t session_now_ns(const Session *session)
{
    return capture_now_ns(session->capture);
}
