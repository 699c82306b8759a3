#include "stack/native/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16

static bool register_plus(const ExpressionInput *input, uint64_t number, uint64_t offset, uint64_t *value)
{
    if (number >= REGISTER_COUNT)
        return false;
    *value = input->registers->value[number] + offset;
    return true;
}

static bool apply_operand(const ExpressionInput *input, const Dwarf_Op *op, uint64_t *value)
{
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return register_plus(input, (uint64_t)op->atom - DW_OP_breg0, op->number, value);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return register_plus(input, op->number, op->atom == DW_OP_bregx ? op->number2 : 0, value);
    if (op->atom == DW_OP_call_frame_cfa)
        *value = input->cfa;
    else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *value = (uint64_t)op->atom - DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *value = op->number;
    else
        return false;
    return true;
}

static bool apply_unary(const ExpressionInput *input, const Dwarf_Op *op, uint64_t *top)
{
    if (op->atom == DW_OP_plus_uconst) {
        *top += op->number;
        return true;
    }
    return op->atom == DW_OP_stack_value ||
           (op->atom == DW_OP_deref &&
            (stack_copy_read(input->stack, *top, top) || stack_copy_read(&input->red_zone, *top, top)));
}

/* Those that PLT stubs, realigned stacks and OpenSSL's assembly need. */
static bool apply_binary(const Dwarf_Op *op, uint64_t *left, uint64_t right)
{
    switch (op->atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

bool expression_value(const ExpressionInput *input, const Dwarf_Op *ops, size_t count, uint64_t *value)
{
    uint64_t values[MAX_DEPTH];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (depth < MAX_DEPTH && apply_operand(input, op, &values[depth]))
            depth++;
        else if (depth >= 2 && apply_binary(op, &values[depth - 2], values[depth - 1]))
            depth--;
        else if (depth == 0 || !apply_unary(input, op, &values[depth - 1]))
            return false;
    }
    if (depth > 0)
        *value = values[depth - 1];
    return depth > 0;
}

bool expression_load(const ExpressionInput *input, const Dwarf_Op *ops, size_t count, uint64_t *value)
{
    uint64_t result;
    if (!expression_value(input, ops, count, &result))
        return false;
    if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
        return stack_copy_read(input->stack, result, value);
    *value = result;
    return true;
}
