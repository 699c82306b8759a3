/* Names for kernel frames. */
#pragma once

#include "model/frame.h"

typedef struct KernelSymbols KernelSymbols;

/* Takes a descriptor of /proc/kallsyms, or -1. Privilege counts when that is opened, so it can be read
 * later: only once a sample has kernel frames. */
KernelSymbols *kernel_symbols_new(int kallsyms_fd);
void kernel_symbols_free(KernelSymbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelSymbols, kernel_symbols_free)

/* Appends a reference to each frame but those of taking the sample. Where addresses are hidden, none. */
void kernel_frames(KernelSymbols *symbols, const uint64_t *pcs, size_t depth, GPtrArray *frames);
