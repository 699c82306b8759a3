/* One live run, as watch, record, gate and serve share it: the TARGET on the command line, the probes, a
 * launched command, --duration and signals. It runs on GLib's default main context, to which a command adds
 * its own sources. */
#pragma once

#include <stdbool.h>

#include "model/event.h"

typedef struct {
    GArray *pids;         /* of int32_t */
    char *cgroup;         /* or NULL */
    char **command;       /* or NULL */
    uint64_t duration_ns; /* 0: until the target exits or we are told to stop */
    uint64_t threshold_ns;
    bool profile;
    char *hook;            /* NULL: the cheapest that works */
    int command_output_fd; /* for the launched command's stdout and stderr; our stderr unless changed; -1 for
                              ours */
    bool command_gets_stdin; /* true unless changed; else /dev/null */
} SessionOptions;

/* With no target yet. */
SessionOptions session_options_default(void);
/* Parses `argv` with the caller's options and the common ones. If `files` is not NULL it gets the
 * arguments that are not PIDs; otherwise they are an error. */
bool session_options_parse(SessionOptions *options, GOptionContext *context, char **argv, char ***files,
                           GError **error);
bool session_options_have_target(const SessionOptions *options);
void session_options_clear(SessionOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SessionOptions, session_options_clear)

typedef struct Session Session;

/* Loads the probes and attaches. No event is emitted, and no command started, before session_run. */
Session *session_new(const SessionOptions *options, GError **error);
/* Ends a launched command that is still running: SIGTERM, then SIGKILL after five seconds. */
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* Emits RUN, runs until the session ends, and emits the last interval and END. Fails, after all that, if
 * a launched command failed by itself, or if no loop was seen. */
bool session_run(Session *session, EventFunc emit, void *context, GError **error);

/* These three may be called from an event or from any source. */
void session_stop(Session *session);
/* Soon ends the current interval and emits a MARK. */
void session_mark(Session *session, MarkKind kind);
void session_set_threshold(Session *session, uint64_t threshold_ns);

/* The clock of the events. */
uint64_t session_now_ns(const Session *session);
