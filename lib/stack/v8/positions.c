#include "stack/v8/positions.h"

#include "stack/v8/cursor.h"

V8Position v8_position_unpack(uint64_t packed)
{
    if (packed & 1) /* a line of V8's own source */
        return (V8Position){V8_NO_POSITION, -1};
    return (V8Position){(int32_t)(packed >> 1 & 0x3fffffff) - 1, (int32_t)(packed >> 31 & 0xffff) - 1};
}

V8Position v8_position_at(const V8Version *version, GBytes *table, int64_t code_offset)
{
    Cursor cursor = cursor_over(table);
    int64_t entry_offset = -1; /* that of the stack check on entry */
    uint64_t packed = 0, code_delta, position_delta;
    while (next_varint(&cursor, &code_delta) && next_varint(&cursor, &position_delta)) {
        /* The low bits tell a statement from an expression. */
        entry_offset += (uint32_t)code_delta >> (version->flagged_code_deltas ? 2 : 1);
        if (entry_offset > code_offset)
            break;
        packed += position_delta >> 1 ^ -(position_delta & 1);
    }
    return v8_position_unpack(packed);
}

/* 0 if there is no such bytecode. */
static size_t bytecode_size(const Cursor *bytecode, const Cursor *sizes)
{
    enum { WIDE = 0, EXTRA_WIDE = 1 };
    size_t row_size = sizes->size / 3, at = bytecode->at, row = 0;
    if (at < bytecode->size && bytecode->bytes[at] <= EXTRA_WIDE)
        row = bytecode->bytes[at++] == WIDE ? 1 : 2;
    if (at >= bytecode->size || bytecode->bytes[at] >= row_size)
        return 0;
    return (row > 0) + (size_t)sizes->bytes[row * row_size + bytecode->bytes[at]];
}

bool v8_baseline_bytecode_offset(GBytes *table, GBytes *bytecode, GBytes *sizes, uint64_t code_offset,
                                 int32_t *bytecode_offset)
{
    Cursor lengths = cursor_over(table), bytecodes = cursor_over(bytecode), rows = cursor_over(sizes);
    uint64_t end, length;
    if (!next_varint(&lengths, &end))
        return false;
    int32_t found = -1;
    while (next_varint(&lengths, &length)) {
        size_t size = bytecode_size(&bytecodes, &rows);
        if (size == 0)
            return false;
        if (end <= code_offset)
            found = (int32_t)bytecodes.at;
        end += length;
        bytecodes.at += size;
    }
    /* Both lists end together only if the sizes are this V8's. */
    if (bytecodes.at != bytecodes.size)
        return false;
    *bytecode_offset = found;
    return true;
}
