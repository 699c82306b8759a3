/* Finds a thread's Isolate, and in it all that the walker needs. */
#pragma once

#include "bpf/v8_trace.h"
#include "stack/script.h"
#include "stack/v8/heap.h"

/* Fills all but `serial`. False if the thread has no Isolate, or Node has not set it up yet. `space` tells
 * one thread's stack from the next, and may be NULL. */
bool v8_isolate_configure(V8Heap *heap, AddressSpace *space, const RawSample *sample,
                          struct v8_config *config);
