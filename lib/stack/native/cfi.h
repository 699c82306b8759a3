/* Call frame information: how to get from a frame's registers to its caller's. Addresses are the file's. */
#pragma once

#include <elfutils/libdw.h>

#include "bpf/arch.h"
#include "target/address_space.h"

typedef struct {
    uint8_t target;       /* the register that it restores */
    uint8_t first, count; /* in the rule's `ops` */
} CfiExpression;

typedef struct {
    bool is_signal_frame; /* the caller's pc is exact, and no return address */
    bool is_outermost;
    uint8_t return_register;
    uint8_t saved_count;
    CfiExpression cfa, saved[REGISTER_COUNT];
    Dwarf_Op ops[];
} CfiRule;

/* One for each file, which owns it. */
typedef struct CfiTable CfiTable;

CfiTable *cfi_table_of(const Process *process, const Module *module);
/* NULL where the file says nothing of the address. Valid until the next call. */
const CfiRule *cfi_rule(CfiTable *table, uint64_t address);
/* Where the function around the address starts; 0 if that is not known. */
uint64_t cfi_function_start(CfiTable *table, uint64_t address);
