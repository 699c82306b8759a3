/* Turns the walker's trace into frames. */
#pragma once

#include "bpf/v8_trace.h"
#include "stack/script.h"
#include "stack/v8/heap.h"

#define V8_REGEXP_FRAME "(regular expression)"

/* What is known of one Isolate's code. It is only a cache. */
typedef struct V8Names V8Names;

/* All of it must outlive the names. */
typedef struct {
    Memory *memory;
    const Process *process; /* for source maps; may be NULL */
    const V8Layout *layout;
    GBytes *bytecode_sizes; /* may be NULL */
    bool (*is_from_file)(const void *context, uint64_t pc);
    const void *context;
} V8Image;

V8Names *v8_names_new(const V8Image *image);
void v8_names_free(gpointer data);
size_t v8_names_bytes(const V8Names *names);

/* What a trace says besides its frames. */
typedef struct {
    bool traced;         /* else the rest is unknown */
    bool script_running; /* JavaScript is on the stack */
    bool frames_missing;
    bool in_collector, in_microtask;
    uint64_t outermost_fp; /* 0 unless the walk got to the end */
    uint64_t callback_id;
} V8State;

/* Replaces `frames` by ScriptFrames, innermost first. Any bytes are accepted as the sample's trace. */
V8State v8_names_decode(V8Names *names, const struct v8_config *config, const RawSample *sample,
                        GArray *frames);
