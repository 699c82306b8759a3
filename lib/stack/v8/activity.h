/* What a Node thread was doing: its loop's phase, the call that blocked, and the kind of collection. */
#pragma once

#include "stack/v8/threads.h"

/* `reading->place` must be set. */
void node_read_activity(const NodeModules *modules, const V8State *state, const RawSample *sample,
                        const Stack *stack, Reading *reading);
