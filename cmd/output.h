/* Where a command writes its result. A file is opened with the rights of the user who ran sudo, so no link
 * can lead to anything that this user could not write anyway. A new file is theirs, with mode 0600. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    OUTPUT_NEW,     /* for a recording: refuses a file that holds anything */
    OUTPUT_REPORT,  /* replaces any file but a recording */
    OUTPUT_REPLACE, /* --force */
    OUTPUT_APPEND,
} OutputMode;

typedef struct {
    FILE *file;
    char *name; /* for messages: the path, or "standard output" */
} Output;

/* NULL or "-" is standard output. A file keeps what it held until the first byte is written. */
Output *output_open(const char *path, OutputMode mode, GError **error);
/* Flushes and closes, and fails if any write did. */
bool output_finish(Output *output, GError **error);
/* Removes a file that output_open created, if it was neither written to nor finished. */
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)
