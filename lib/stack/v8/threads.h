/* Which of Node's threads a stack is from, and where that thread is in its life. */
#pragma once

#include "stack/script.h"
#include "stack/v8/frames.h"

/* libuv's inner functions are not exported, but each lies close to one that is. */
typedef struct {
    const Module *node, *libuv; /* `libuv` is `node` in a static build; NULL until found */
    ElfSymbol run, queue_work, fs_open;
    guint searched; /* how many modules were asked for libuv */
} NodeModules;

/* Finds libuv, unless it is known. */
void node_modules_locate(NodeModules *modules, const AddressSpace *space);

/* Sets `place`, and for a thread of the pool what it is doing. */
void node_read_place(const NodeModules *modules, const V8State *state, const Stack *stack, Reading *reading);
