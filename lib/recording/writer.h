/* Events as JSON Lines: a recording, and the stream of `watch --json`. docs/recording.md has the format. */
#pragma once

#include <stdio.h>

#include "model/event.h"

typedef struct RecordingWriter RecordingWriter;

/* `file` stays the caller's. `name` is what errors call it. */
RecordingWriter *recording_writer_new(FILE *file, const char *name);
void recording_writer_free(RecordingWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingWriter, recording_writer_free)

/* Writes the event, and flushes the file. After a failure nothing more is written, so that the file stays
 * readable up to its last whole line, and every later call fails in the same way. */
bool recording_writer_add(RecordingWriter *writer, const Event *event, GError **error);
