/* A command that looplag starts: as the user who called sudo, with none of our capabilities, in a process
 * group of its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Child Child;

/* `status` is as a shell gives it: the exit code, or 128 plus the signal. */
typedef void (*ChildExitFunc)(int status, void *context);

/* Forks, and holds the child before its exec. Its stdout and stderr go to `output_fd`; with -1, where ours
 * do. */
Child *child_new(char *const *argv, int output_fd, bool gets_stdin, GError **error);
int32_t child_pid(const Child *child);
/* Lets it exec. `on_exit` is called from the default main context. */
bool child_start(Child *child, ChildExitFunc on_exit, void *context, GError **error);
/* Ends what is left of its process group: SIGTERM, then SIGKILL after five seconds. */
void child_free(Child *child);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Child, child_free)
