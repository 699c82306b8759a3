/* What an address in compiled code stands for. */
#pragma once

#include "stack/v8/functions.h"

#define V8_MAX_INLINED 32

typedef struct {
    V8Function *function;
    int32_t position; /* in the source, or V8_NO_POSITION */
} V8Location;

typedef struct {
    bool is_regexp;
    unsigned depth;         /* 0 unless it is a function's code */
    V8Location locations[]; /* inlined callees, innermost first, and then the code's own function */
} V8Site;

typedef struct V8Sites V8Sites;

/* The arguments must outlive it. Without `bytecode_sizes`, baseline code has no positions. */
V8Sites *v8_sites_new(V8Heap *heap, V8Functions *functions, GBytes *bytecode_sizes);
void v8_sites_free(V8Sites *sites);
size_t v8_sites_bytes(const V8Sites *sites);

/* NULL if the heap has no code at `pc` now, or it is that of a function other than `function`, which may be
 * NULL. The result holds until the next call. */
const V8Site *v8_sites_find(V8Sites *sites, uint64_t pc, bool is_return, V8Function *function);
