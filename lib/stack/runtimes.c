#include "stack/script.h"

const ScriptRuntime *const script_runtimes[] = {
    NULL,
};
