/* V8's compressed tables from an offset in code to a place in the source. */
#pragma once

#include "stack/v8/layout.h"

#define V8_NO_POSITION (-1)

typedef struct {
    int32_t offset;   /* in its script, in UTF-16 units; or V8_NO_POSITION */
    int32_t inlining; /* which inlined call it is in; -1 in the code's own function */
} V8Position;

V8Position v8_position_unpack(uint64_t packed);

/* The position that holds at an offset into bytecode or optimized code. */
V8Position v8_position_at(const V8Version *version, GBytes *table, int64_t code_offset);

/* Finds the bytecode that baseline code at `code_offset` was made from: -1 for the prologue. `sizes` is from
 * v8_read_bytecode_sizes. */
bool v8_baseline_bytecode_offset(GBytes *table, GBytes *bytecode, GBytes *sizes, uint64_t code_offset,
                                 int32_t *bytecode_offset);
