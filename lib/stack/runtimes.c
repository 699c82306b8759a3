#include "stack/cpython/cpython.h"
#include "stack/script.h"
#include "stack/v8/v8.h"

const ScriptRuntime *const script_runtimes[] = {
    &v8_runtime,
    &cpython_runtime,
    NULL,
};
