/* Names the function written in C that the innermost frame is calling, with no help from symbols. */
#pragma once

#include "stack/cpython/code.h"

/* "time.sleep", "socket.recv", "sorted"; NULL unless the bytecode and the value stack agree. */
char *builtin_called(const Heap *heap, CodeCache *codes, const struct cpython_trace *trace);
