/* Made-up stalls, with stacks like real ones. */
#pragma once

#include "model/stall.h"

typedef enum { RUNTIME_NODE, RUNTIME_HOSTILE, RUNTIME_PYTHON, RUNTIME_NATIVE, RUNTIME_COUNT } Runtime;

/* Goes round the runtime's scenes as `number` grows. `variant` moves the program's own lines. */
Stall *scene_stall(Runtime runtime, guint number, guint variant, uint64_t duration_ns);
