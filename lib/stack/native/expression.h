/* The DWARF expressions that call frame information uses, over a copied stack. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <string.h>

#include "bpf/arch.h"

typedef struct {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
} StackCopy;

static inline bool stack_copy_read(const StackCopy *stack, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - stack->address;
    if (offset >= stack->size || stack->size - offset < sizeof *word)
        return false;
    memcpy(word, stack->bytes + offset, sizeof *word);
    return true;
}

typedef struct {
    const StackCopy *stack;
    const struct registers *registers;
    uint64_t cfa;
    StackCopy red_zone; /* OpenSSL's SHA-2 keeps the way to its caller there */
} ExpressionInput;

/* What the expression computes. */
bool expression_value(const ExpressionInput *input, const Dwarf_Op *ops, size_t count, uint64_t *value);
/* What is stored in the place that it describes. */
bool expression_load(const ExpressionInput *input, const Dwarf_Op *ops, size_t count, uint64_t *value);
