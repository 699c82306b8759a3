/* The commands. Each gets its own arguments, argv[0] being its name, and returns an exit status or sets
 * `error`, which main prints and turns into a status. */
#pragma once

#include <glib.h>

typedef enum {
    STATUS_DONE = 0,
    STATUS_OVER_BUDGET = 1,
    STATUS_CANNOT = 2,
    STATUS_NO_VERDICT = 3,
    STATUS_COMMAND_FAILED = 4,
} Status;

Status command_watch(char **argv, GError **error);
Status command_record(char **argv, GError **error);
Status command_report(char **argv, GError **error);
Status command_replay(char **argv, GError **error);
Status command_gate(char **argv, GError **error);
Status command_diff(char **argv, GError **error);
Status command_serve(char **argv, GError **error);
Status command_doctor(char **argv, GError **error);
