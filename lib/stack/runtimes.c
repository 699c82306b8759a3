#include "stack/cpython/cpython.h"
#include "stack/script.h"

const ScriptRuntime *const script_runtimes[] = {
    &cpython_runtime,
    NULL,
};
