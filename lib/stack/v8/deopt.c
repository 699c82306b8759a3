#include "stack/v8/deopt.h"

#include <string.h>

#include "stack/v8/cursor.h"

#define EXIT_BYTES 4
#define MAX_OPERATIONS 65536

enum { LAST_INTERPRETED_FRAME = 1, LAST_SCRIPT_FRAME = 3, BEGIN_OPERANDS = 3 };

static uint32_t little_endian(const uint8_t *bytes, size_t size)
{
    uint32_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

/* The table's header differs between versions and tiers, but an entry always begins with the return address,
 * the exit's number plus one and the exit's offset plus one, each in as few bytes as the table needs. */
bool v8_safepoint_find(GBytes *metadata, uint64_t first_exit, uint64_t offset, V8Safepoint *safepoint)
{
    enum { MAX_OFFSET_BYTES = 3, MAX_INDEX_BYTES = 2 };
    Cursor table = cursor_over(metadata);
    for (size_t width = 1; width <= MAX_OFFSET_BYTES; width++) {
        for (size_t index_width = 1; index_width <= MAX_INDEX_BYTES; index_width++) {
            for (size_t at = 0; at + 2 * width + index_width <= table.size; at++) {
                const uint8_t *entry = table.bytes + at;
                V8Safepoint found = {little_endian(entry, width),
                                     little_endian(entry + width, index_width) - 1};
                uint64_t exit = first_exit + (uint64_t)found.exit_index * EXIT_BYTES;
                if ((found.return_address == offset || exit == offset) && found.return_address > 0 &&
                    found.return_address <= first_exit &&
                    little_endian(entry + width + index_width, width) == exit + 1) {
                    *safepoint = found;
                    return true;
                }
            }
        }
    }
    return false;
}

typedef struct {
    unsigned code;
    bool is_begin;
    uint64_t operands[3]; /* the first ones */
} Operation;

/* The last code, and each beyond it, repeats operations from an earlier translation. */
static bool next_operation(const char *operand_counts, Cursor *cursor, Operation *operation)
{
    unsigned codes = (unsigned)strlen(operand_counts);
    if (cursor->at >= cursor->size)
        return false;
    *operation = (Operation){.code = cursor->bytes[cursor->at++]};
    if (operation->code >= codes) {
        *operation = (Operation){.code = codes - 1, .operands = {operation->code - codes}};
        return true;
    }
    operation->is_begin = operand_counts[operation->code] == 'B';
    unsigned count = operation->is_begin ? BEGIN_OPERANDS : (unsigned)(operand_counts[operation->code] - '0');
    uint64_t operand;
    for (unsigned i = 0; i < count; i++) {
        if (!next_varint(cursor, &operand))
            return false;
        if (i < G_N_ELEMENTS(operation->operands))
            operation->operands[i] = operand;
    }
    return true;
}

static int32_t signed_operand(uint64_t operand)
{
    int32_t magnitude = (int32_t)(operand >> 1 & G_MAXINT32);
    return operand & 1 ? -magnitude : magnitude;
}

unsigned v8_translation_frames(const V8Version *version, GBytes *translations, uint32_t start,
                               V8DeoptFrame *frames, unsigned capacity)
{
    const char *counts = version->translation_operands;
    Cursor own = cursor_over(translations), basis = own;
    Operation begin, operation, repeated;
    own.at = start;
    if (!counts || !next_operation(counts, &own, &begin) || !begin.is_begin || begin.operands[0] > start)
        return 0;
    /* The two are read in step: a repeat stands for the operations at the same place in the basis. */
    basis.at = start - begin.operands[0];
    next_operation(counts, &basis, &repeated);

    unsigned count = 0;
    uint64_t wanted = (uint64_t)signed_operand(begin.operands[2]), repeats = 0;
    for (unsigned i = 0; wanted > 0; i++) {
        bool has_repeat = next_operation(counts, &basis, &repeated);
        if (i == MAX_OPERATIONS || (repeats == 0 && !next_operation(counts, &own, &operation)))
            return 0;
        if (repeats == 0 && operation.code == strlen(counts) - 1)
            repeats = operation.operands[0];
        if (repeats > 0 && !has_repeat)
            return 0;
        if (repeats > 0) {
            operation = repeated;
            repeats--;
        }
        if (operation.is_begin || count == capacity)
            return 0;
        wanted -= operation.code <= LAST_SCRIPT_FRAME;
        if (operation.code <= LAST_INTERPRETED_FRAME)
            frames[count++] = (V8DeoptFrame){signed_operand(operation.operands[0]),
                                             (uint32_t)signed_operand(operation.operands[1])};
    }
    return count;
}
