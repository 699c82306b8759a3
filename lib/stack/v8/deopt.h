/* What optimized code keeps so that it can be given up: for each call, the interpreted frames that it stands
 * for. V8 makes its own stack traces from these. */
#pragma once

#include "stack/v8/layout.h"

typedef struct {
    uint32_t return_address; /* an offset into the code */
    uint32_t exit_index;
} V8Safepoint;

/* Finds the call that returns to `offset` in the code's `metadata`. The code's exits begin at `first_exit`.
 * When code is given up while it is on the stack, as a collection often makes it, its frame returns to the
 * call's exit instead, which will do as well. */
bool v8_safepoint_find(GBytes *metadata, uint64_t first_exit, uint64_t offset, V8Safepoint *safepoint);

typedef struct {
    int32_t bytecode_offset;
    uint32_t literal; /* the function's place among the code's literals */
} V8DeoptFrame;

/* The interpreted frames of the translation at `start`, outermost first. Returns their number, or 0. */
unsigned v8_translation_frames(const V8Version *version, GBytes *translations, uint32_t start,
                               V8DeoptFrame *frames, unsigned capacity);
