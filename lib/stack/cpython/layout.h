/* What differs between versions of CPython, as data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/cpython_trace.h"

#define DEBUG_OFFSETS_BYTES 1024

/* Private to the interpreter, so from 3.13 on it describes them itself, in _Py_DebugOffsets. */
typedef struct {
    uint32_t first_interpreter; /* in _PyRuntime */
    uint32_t next, first_thread, gc, gil;
    uint32_t collecting; /* in the collector's state */
} InterpreterOffsets;

typedef struct {
    unsigned minor;
    struct cpython_offsets offset;
    InterpreterOffsets interpreter;
    uint32_t code_stack_size, tuple_items;
    bool gil_in_runtime; /* else the interpreter points to it */
    uint8_t extended_arg;
    /* Opcodes, in all their specialized forms. A flagged load has its name's index shifted left by one. */
    const char *calls, *plain_loads, *flagged_loads;
} Layout;

/* `version` is Py_Version, and `runtime_start` the first DEBUG_OFFSETS_BYTES of _PyRuntime. Returns NULL, or
 * why this build cannot be read and the remedy. */
const char *layout_find(uint32_t version, const uint8_t *runtime_start, Layout *layout);
