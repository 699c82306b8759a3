/* The dashboard on a live target. Both calls need a terminal on stdin and stdout, and have restored it by the
 * time they return. */
#pragma once

#include "cmd/session.h"

/* session_run under the dashboard: until the user quits or the session ends. Each event is also passed to
 * `also`, which must not print. A launched command must have neither our stdin nor the terminal as output. */
bool tui_run_session(Session *session, EventFunc also, void *context, GError **error);

/* Lists the processes that have event loops, and lets the user pick one. `pid` is 0 if they picked none. */
bool tui_pick_process(int32_t *pid, GError **error);
