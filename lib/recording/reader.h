/* A recording, plain or gzip, as the events that a live capture gave. Everything is checked: the events obey
 * the order and the sums that the model promises, whatever the file holds. */
#pragma once

#include "model/event.h"

typedef struct RecordingReader RecordingReader;

/* "-" is standard input. Reads the first line, and so fails on what is not a recording. */
RecordingReader *recording_reader_open(const char *path, GError **error);
void recording_reader_free(RecordingReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingReader, recording_reader_free)

/* Whether a file begins as a recording does, in whatever version of the format. */
bool recording_is_at(const char *path);

/* The payload of the first event, known from the start. */
const Run *recording_reader_run(const RecordingReader *reader);

/* Gives the next event, RUN first, which the caller clears. False at the end, or with `error` set. A torn
 * last line is the end, not an error; such a recording has no END. */
bool recording_reader_next(RecordingReader *reader, Event *event, GError **error);

/* From 0 to 1; negative where the size is unknown, as for a pipe. */
double recording_reader_progress(const RecordingReader *reader);

/* `fraction` is as recording_reader_progress gives it, over all the files. */
typedef void (*ProgressFunc)(double fraction, void *context);

/* Emits the events of each file in turn, the one that began first coming first. `paths` ends with NULL.
 * `progress` may be NULL. */
bool recordings_read(const char *const *paths, EventFunc emit, void *context, ProgressFunc progress,
                     void *progress_context, GError **error);
