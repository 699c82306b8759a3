/* What the V8 walker is told, and what it gives back. Compiled on both sides. */
#pragma once

#include "bpf/script.h"

/* The same in every supported version. */
enum { V8_MAP_TYPE_OFFSET = 12, V8_SCRIPT_ID_OFFSET = 64, V8_DEBUG_INFO_SCRIPT_OFFSET = 24 };

/* Fields without a comment are addresses in the target. */
struct v8_config {
    unsigned long long isolate;
    unsigned long long serial; /* tells this Isolate from an earlier one at the same address */
    unsigned long long async_id, microtask_count; /* 0 where they were not found */
    unsigned long long builtins_start, builtins_end;

    struct {
        unsigned exit_fp, fast_call_fp, fast_call_pc, outermost_entry_fp, vm_state;
    } isolate_offset;
    struct {
        unsigned short shared, script, literal_id, builtin_id;
    } offset; /* the first in a JSFunction, the others in its SharedFunctionInfo */
    struct {
        unsigned short first_function, last_function, script, debug_info;
    } type;
    unsigned builtin_exit_marker, stub_marker;
};

/* Names a function for its Isolate's whole life, wherever the collector moves it. */
struct v8_cookie {
    int script_id;  /* 0 for a builtin */
    int literal_id; /* for a builtin, its number */
};

enum v8_frame_kind {
    V8_FRAME_FUNCTION,
    V8_FRAME_UNREADABLE,      /* a JavaScript frame whose function could not be read */
    V8_FRAME_CALL_ENTRY,      /* where C++ called a function */
    V8_FRAME_MICROTASK_ENTRY, /* where C++ ran the microtask queue */
};

struct v8_frame {
    unsigned long long fp, pc;
    unsigned long long shared; /* the SharedFunctionInfo, tagged */
    struct v8_cookie cookie;
    unsigned long long bytecode; /* what an interpreted frame keeps there; anything in other frames */
    int bytecode_offset;         /* likewise; -1 if it is not a small integer */
    unsigned kind;               /* enum v8_frame_kind */
};

enum v8_outcome {
    V8_NO_SCRIPT, /* no JavaScript is on the stack */
    V8_COMPLETE,
    V8_CUT_SHORT, /* too deep, or the chain of frames broke */
};

#define V8_MAX_FRAMES 250

struct v8_trace {
    unsigned long long callback_id;
    unsigned long long next_fp, next_pc; /* the walk's own state */
    unsigned long long last_marker;      /* likewise */
    unsigned count;
    unsigned char outcome; /* enum v8_outcome */
    unsigned char in_collector;
    unsigned char in_v8_frames;            /* the walk has met a frame that is surely V8's */
    struct v8_frame frames[V8_MAX_FRAMES]; /* innermost first */
};

_Static_assert(sizeof(struct v8_config) <= SCRIPT_CONFIG_BYTES, "the config must fit");
_Static_assert(sizeof(struct v8_trace) <= SCRIPT_TRACE_BYTES, "the trace must fit");
