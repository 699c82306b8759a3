/* Code objects: checked against what the walker saw, read once, and turned into frames. */
#pragma once

#include "model/frame.h"
#include "stack/cpython/locations.h"
#include "stack/cpython/object.h"

typedef struct CodeCache CodeCache;

/* The heap must outlive it. */
CodeCache *code_cache_new(const Heap *heap);
void code_cache_free(CodeCache *cache);

/* A new reference; unresolved where the code is no longer what it was. NULL for a frame that the
 * interpreter keeps out of tracebacks. */
Frame *code_frame(CodeCache *cache, const struct cpython_frame *raw);

/* The reader is valid until the next call on the cache. */
bool code_locations(CodeCache *cache, const struct cpython_frame *raw, LocationReader *reader);
