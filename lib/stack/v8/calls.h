/* Questions about the native frames of a Node stack. They use only names that a stripped build exports,
 * unless they say otherwise. */
#pragma once

#include "model/frame.h"

/* The index of the outermost native frame whose name holds one of the words, which end with NULL; else -1. */
int outermost_call(const Stack *stack, const char *const *words);

#define OUTERMOST_CALL(stack, ...) outermost_call(stack, (const char *const[]){__VA_ARGS__, NULL})
#define HAS_CALL(stack, ...) (OUTERMOST_CALL(stack, __VA_ARGS__) >= 0)
