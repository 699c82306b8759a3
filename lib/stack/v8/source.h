/* One script: its file, where its lines begin, and its source map. Its text is not kept. */
#pragma once

#include "model/frame.h"
#include "stack/v8/heap.h"

typedef struct V8Source V8Source;

/* NULL if the Script cannot be read now. With no `process`, no source map is sought. */
V8Source *v8_source_new(V8Heap *heap, uint64_t script, const Process *process);
void v8_source_free(gpointer data);
/* About how much memory it holds. */
size_t v8_source_bytes(const V8Source *source);

/* The frame of the function `name`, which starts at offset `start`, when it is at `position`; for
 * V8_NO_POSITION, at its definition. */
Frame *v8_source_frame(const V8Source *source, const char *name, int32_t start, int32_t position);

/* A script's name as a path, where it is a file: URL. */
char *v8_script_path(const char *name);
FrameOwner v8_path_owner(const char *path);

enum { V8_SCRIPT_SOURCE = 8 };
