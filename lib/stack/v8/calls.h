/* Questions about the native frames of a Node stack. They use only names that a stripped build exports,
 * unless they say otherwise. */
#pragma once

#include "model/frame.h"
#include "target/address_space.h"

/* For a frame of `module` that has no name, its function's address in the file; else 0. `module` may be NULL.
 */
uint64_t nameless_address(const Module *module, const Frame *frame);

/* The index of the outermost native frame whose name holds one of the words, which end with NULL; else -1. */
int outermost_call(const Stack *stack, const char *const *words);

#define OUTERMOST_CALL(stack, ...) outermost_call(stack, (const char *const[]){__VA_ARGS__, NULL})
#define HAS_CALL(stack, ...) (OUTERMOST_CALL(stack, __VA_ARGS__) >= 0)
