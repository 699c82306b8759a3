/* Native functions whose names tell what a thread is doing. */
#pragma once

#include <limits.h>

typedef enum {
    ROLE_LOOP,     /* waits for events and calls their handlers */
    ROLE_DISPATCH, /* calls a loop's handlers, and never waits */
    ROLE_RESOLVER,
    ROLE_CHILD, /* waits for a child process */
} FunctionRole;

/* For a loop whose handlers are all called from a ROLE_DISPATCH function. */
#define ANY_DEPTH UINT_MAX

typedef struct {
    const char *name;
    FunctionRole role;
    unsigned wait_depth; /* of a loop: how many of its own functions can lie between it and its wait */
} KnownFunction;

/* NULL for any other. */
const KnownFunction *known_function(const char *name);
