/* Source files and lines, and the functions that were inlined at an address. */
#pragma once

#include "target/address_space.h"

typedef struct {
    char *function; /* NULL for the last, which the symbol table names */
    char *file;
    uint32_t line;
} SourceLine;

/* Of SourceLine, innermost first; NULL where the debug information says nothing. The address is the file's.
 */
GArray *source_lines(const Process *process, const Module *module, uint64_t address);
