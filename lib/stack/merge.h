/* Puts native and script frames in call order. */
#pragma once

#include "stack/native/site.h"

typedef struct {
    const NativeFrame *frames;
    CodeSite *const *sites; /* beside `frames`; NULL for generated code */
    size_t depth;
    GArray *script_frames;        /* of ScriptFrame */
    const ScriptRuntime *runtime; /* NULL in a native program */
    void *decoder;
} MergeInput;

/* `all` holds the kernel's frames already, and gains a reference to each of the rest. Returns those that
 * are shown: all but the trampolines. */
Stack *merge_frames(const MergeInput *input, GPtrArray *all);
