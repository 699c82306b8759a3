/* What the instruction before a supposed return address called: the evidence that tells a live return
 * address from any other word, where there is no unwind table to say. Reads x86-64 only. */
#pragma once

#include "target/address_space.h"
#include "target/memory.h"

typedef enum { CALL_NONE, CALL_INDIRECT, CALL_DIRECT, CALL_SIGNAL } CallKind;

/* For CALL_DIRECT, `target` is the function's address, past any PLT stub. */
CallKind call_before(const AddressSpace *space, Memory *memory, uint64_t return_address, uint64_t *target);
