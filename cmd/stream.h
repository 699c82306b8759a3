/* A live run written as it happens, with its summary at the end: what `record` and a piped `watch` share. */
#pragma once

#include "cmd/output.h"
#include "cmd/session.h"
#include "summary/summary.h"

typedef enum { STREAM_JSON, STREAM_LINES } StreamFormat;

/* Runs the session into `output`, and stops it at the first write that fails. The summary goes to
 * `summary_file`, unless that is NULL. */
bool stream_session(Session *session, Output *output, StreamFormat format, FILE *summary_file,
                    GError **error);

/* Prints nothing where no loop was seen. */
void stream_print_summary(const Summary *summary, FILE *out);
