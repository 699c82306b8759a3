/* What is known of one address in native code. Reference-counted, and cached with the file. */
#pragma once

#include "stack/native/known.h"
#include "stack/native/unwind.h"
#include "stack/script.h"

#define PLT_FUNCTION "(PLT stub)"
#define UNRESOLVED_FUNCTION "(unresolved)"

typedef struct {
    GPtrArray *frames; /* of Frame: the inlined functions, innermost first, then the function itself */
    const KnownFunction *known; /* NULL for most */
    const ScriptRuntime *judge; /* which said whether it `is_trampoline` */
    bool is_trampoline;
} CodeSite;

/* With no frames yet. */
CodeSite *code_site_new(void);
/* The frame must have a module. */
CodeSite *code_site_of(const Process *process, const NativeFrame *frame, FrameOwner owner);
void code_site_unref(gpointer site);
/* The function itself. */
const Frame *code_site_function(const CodeSite *site);
