/* From registers and a copied stack to the native frames on it. */
#pragma once

#include "stack/stack_reader.h"
#include "target/address_space.h"
#include "target/memory.h"

/* The saved frame pointer and the return address, at the top of a frame. */
#define FRAME_RECORD_BYTES 16

typedef struct {
    uint64_t pc;          /* inside the instruction that was running: for a caller, the call */
    uint64_t sp, end;     /* the part of the stack that it takes; empty if its caller was not found */
    const Module *module; /* NULL for code outside every file */
    uint64_t address;     /* the pc, in the module's file */
    bool caller_unsure;   /* the next frame came from a frame pointer that this code may not keep */
    bool is_inferred; /* from the call that entered it: the pc is its start, and it may be the frame before */
} NativeFrame;

typedef struct {
    const Process *process;
    AddressSpace *space;
    Memory *memory;
    bool keeps_frame_pointers; /* a runtime whose generated code has them, and no unwind tables */
} Unwinder;

/* Fills `frames`, innermost first, and returns how many there are. */
size_t unwind(const Unwinder *unwinder, const RawSample *sample, NativeFrame *frames, size_t capacity);
