/* Whose code a native frame is. */
#pragma once

#include "stack/stack_reader.h"
#include "target/address_space.h"

FrameOwner module_owner(const Module *module, RuntimeKind runtime);
/* Whether a function in the program's own file came from the toolchain: start-up code, a standard
 * library's template or inline function, or with `is_static` the C library itself. */
bool is_toolchain_function(const char *function, const char *source, bool is_static);
