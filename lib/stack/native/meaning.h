/* What the native frames say of a thread. `sites` runs beside `frames`, with NULL for generated code. */
#pragma once

#include "stack/native/site.h"

/* Sets `waits_for_child`, and the place of a wait inside the resolver. */
void native_interpret_call(CodeSite *const *sites, size_t depth, Reading *reading);
Place native_place(const NativeFrame *frames, CodeSite *const *sites, size_t depth);
/* The system function that a native culprit called, or NULL. */
char *native_api(const Stack *stack);
