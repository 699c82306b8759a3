/* The probe's walker, run from outside. */
#pragma once

#include "bpf/script.h"
#include "target/memory.h"

void script_walk_memory(Memory *memory, const struct script_config *config, const struct registers *registers,
                        struct script_trace *trace);
