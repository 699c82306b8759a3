/* What a Python thread's stack means. */
#pragma once

#include "stack/cpython/loops.h"

/* Sets the reading's place and the stack to be shown, and its api where that is written in Python. Returns
 * whether the api is instead whatever the innermost Python frame is calling. */
bool meaning_read(const Stack *stack, LoopPosition position, bool waits_for_gil, Reading *reading);
