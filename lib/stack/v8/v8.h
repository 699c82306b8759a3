/* Node: JavaScript frames from V8's heap, and what Node's stacks mean. */
#pragma once

#include "stack/script.h"

extern const ScriptRuntime v8_runtime;
