/* CPython 3.11 to 3.14. */
#pragma once

#include "stack/cpython/layout.h"
#include "stack/script.h"

extern const ScriptRuntime cpython_runtime;

/* What `detect` gives once it has read the binary; tests start here, on saved memory. */
void *cpython_decoder_new(Memory *memory, const Layout *layout, uint64_t runtime_address);
