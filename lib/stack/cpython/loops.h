/* Python's event loops, known by their frames. */
#pragma once

#include "stack/stack_reader.h"

typedef struct {
    Place place;
    /* How many of the innermost frames are the turn's. Those beyond only started the loop. */
    guint turn_depth;
} LoopPosition;

LoopPosition loops_locate(const Stack *stack);

/* A native frame of the interpreter's main loop. */
bool is_eval_frame(const Frame *frame);
