/* A module's debug information, in its own file or in a separate one inside the target's root. Nothing is
 * ever fetched over the network. Results are kept with the file, and live as long as it does. */
#pragma once

#include <elfutils/libdw.h>

#include "target/address_space.h"

/* Debug information is read into memory, so more than this is done without. */
#define DEBUG_INFO_MAX_BYTES (256U << 20)

/* The module's own file if it has the section, else its separate debug file if that has; else NULL. */
ElfFile *debug_file_with(const Process *process, const Module *module, const char *section);
/* NULL if there is none, or too much. */
Dwarf *debug_info_open(const Process *process, ElfFile *file);
