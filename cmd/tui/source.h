/* The lines of source around a culprit, read from the running process's files and kept nowhere else. */
#pragma once

#include "model/frame.h"

#define SOURCE_CONTEXT_LINES 8

typedef struct {
    uint32_t first_line;
    GPtrArray *lines; /* of printable char *; empty if the file cannot be read or has no such line */
} Excerpt;

typedef struct Source Source;

Source *source_new(void);
void source_free(Source *source);

/* NULL until it has been read: ask again. It holds until the next call. */
const Excerpt *source_excerpt(Source *source, int32_t pid, const Frame *frame);
/* Whether an excerpt asked for since the last call was still to come. `source` may be NULL. */
bool source_take_wait(Source *source);
