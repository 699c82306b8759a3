#include "stack/v8/positions.h"

#include <string.h>

typedef struct {
    const uint8_t *bytes;
    size_t size, at;
} Cursor;

static Cursor cursor_over(GBytes *bytes)
{
    Cursor cursor = {0};
    if (bytes)
        cursor.bytes = g_bytes_get_data(bytes, &cursor.size);
    return cursor;
}

static bool next_varint(Cursor *cursor, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->size; shift += 7) {
        uint8_t byte = cursor->bytes[cursor->at++];
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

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

/* The header differs between versions and tiers, but an entry always begins with the return address, the
 * exit's number plus one, and the exit's offset plus one, each in as few bytes as the table needs. */
uint64_t v8_safepoint_of_exit(const uint8_t *table, size_t size, uint64_t index, uint64_t exit)
{
    enum { MAX_OFFSET_BYTES = 3, MAX_INDEX_BYTES = 2 };
    for (size_t width = 1; width <= MAX_OFFSET_BYTES; width++) {
        for (size_t index_width = 1; index_width <= MAX_INDEX_BYTES; index_width++) {
            if ((exit + 1) >> 8 * width || (index + 1) >> 8 * index_width || size <= width)
                continue;
            uint64_t wanted = (index + 1) | (exit + 1) << 8 * index_width, return_address = 0;
            const uint8_t *found = memmem(table + width, size - width, &wanted, index_width + width);
            if (!found)
                continue;
            memcpy(&return_address, found - width, width);
            return return_address;
        }
    }
    return 0;
}
