/* The functions that a module's symbols name. Addresses are the file's. */
#pragma once

#include "target/address_space.h"

/* One for each file, which owns it. It holds 16 bytes a function, and reads names when they are asked for. */
typedef struct FunctionTable FunctionTable;

FunctionTable *function_table_of(const Process *process, const Module *module);
/* The start of the function whose size covers the address, or 0: never merely the nearest. */
uint64_t function_start(const FunctionTable *table, uint64_t address);
/* The plainest of the names at exactly this address, as by function_readable_name; NULL if there is none. */
char *function_name(const FunctionTable *table, uint64_t start);

/* Demangled, with no parameter list, symbol version or suffix such as ".cold". */
char *function_readable_name(const char *symbol);
