/* Walks a thread's script frames. The probe runs this at sample time, and user space runs the same code on
 * a thread that is asleep. Whoever includes it first defines:
 *
 *   bool read_target(void *to, unsigned size, unsigned long long address)    reads the target's memory
 *   WALK_FUNCTION    `static` in user space; in BPF a global function, which is verified once however often
 *                    it is called, returns a scalar, and must check its pointers for NULL
 */
#pragma once

#include "bpf/cpython_walk.h"
#include "bpf/script.h"
#include "bpf/v8_walk.h"

WALK_FUNCTION int script_walk(const struct script_config *config, const struct registers *registers,
                              struct script_trace *trace)
{
    if (!config || !registers || !trace)
        return 0;
    trace->size = 0;
    if (config->runtime == SCRIPT_CPYTHON)
        trace->size = (unsigned)cpython_walk((const void *)config->bytes, registers, (void *)trace->bytes);
    else if (config->runtime == SCRIPT_V8)
        trace->size = (unsigned)v8_walk((const void *)config->bytes, registers, (void *)trace->bytes);
    return 0;
}
