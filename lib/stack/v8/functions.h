/* The functions of one Isolate that samples have met, by cookie. */
#pragma once

#include "bpf/v8_trace.h"
#include "stack/v8/source.h"

typedef struct V8Functions V8Functions;
typedef struct V8Function V8Function;

/* Both arguments must outlive it; `process` may be NULL. */
V8Functions *v8_functions_new(V8Heap *heap, const Process *process);
void v8_functions_free(V8Functions *functions);
/* About how much memory it holds, with all that it has handed out. */
size_t v8_functions_bytes(const V8Functions *functions);

/* The function that the walker saw. NULL if it is new to us and `shared` no longer holds it. */
V8Function *v8_functions_find(V8Functions *functions, struct v8_cookie cookie, uint64_t shared);
/* The function that a SharedFunctionInfo, or its wrapper, holds now. */
V8Function *v8_functions_at(V8Functions *functions, uint64_t shared);

/* The BytecodeArray that `data` is, or that it holds as baseline Code or InterpreterData; else 0. */
uint64_t v8_bytecode_in(V8Heap *heap, uint64_t data);

bool v8_function_is_builtin(const V8Function *function);
/* Whether `bytecode` is, or lately was, this function's BytecodeArray. */
bool v8_function_runs(V8Function *function, uint64_t bytecode);
/* The source offset of a bytecode, or V8_NO_POSITION. */
int32_t v8_function_position(V8Function *function, int32_t bytecode_offset);
/* Its frame at a source offset; at its definition if the offset is not inside it. The function keeps it.
 * NULL for a builtin with no name. */
Frame *v8_function_frame(V8Function *function, int32_t position);
/* The name by which the call at a source offset is written; NULL if it cannot be read. */
char *v8_function_callee(V8Function *function, int32_t position);
