#include "stack/walk.h"

/* The walker is written for BPF, where reading the target takes no context. */
static _Thread_local Memory *walked_memory;

G_GNUC_UNUSED static bool read_target(void *to, unsigned size, unsigned long long address)
{
    return memory_read(walked_memory, address, to, size);
}

#define WALK_FUNCTION static
#include "bpf/script_walk.h"

void script_walk_memory(Memory *memory, const struct script_config *config, const struct registers *registers,
                        struct script_trace *trace)
{
    walked_memory = memory;
    script_walk(config, registers, trace);
    walked_memory = NULL;
}
