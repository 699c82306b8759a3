/* Python's event loops, known by their frames. */
#pragma once

#include "stack/stack_reader.h"

typedef struct {
    Place place;
    /* How many of the innermost frames are the turn's. Those beyond only started the loop. */
    guint turn_depth;
    bool has_greenlets; /* so its handlers do not have it on their stacks */
} LoopPosition;

LoopPosition loops_locate(const Stack *stack);

/* Whether a stack with no loop on it is whole, from the start of its thread, so that the loop is not there.
 */
bool is_whole_stack(const Stack *stack);
bool is_finalizing(const Stack *stack);

/* A native frame of the interpreter's main loop. */
bool is_eval_frame(const Frame *frame);
