/* The capabilities that looplag uses, and giving up the rest. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int number;
    bool required;
    const char *name;
    const char *use;
} Capability;

extern const Capability capabilities[];
extern const size_t capability_count;

bool privileges_have(int capability);
/* CAP_SYS_ADMIN, which stands in for the two that are required. */
bool privileges_have_admin(void);
/* Once the probes are attached. Call it before any thread is started, since each thread has its own. */
bool privileges_drop_unused(void);
/* For a child before its exec. */
bool privileges_drop_all(void);
