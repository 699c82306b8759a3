/* Reads the bytes of one of V8's tables in order. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint8_t *bytes;
    size_t size, at;
} Cursor;

/* `bytes` may be NULL. */
static inline Cursor cursor_over(GBytes *bytes)
{
    Cursor cursor = {0};
    if (bytes)
        cursor.bytes = g_bytes_get_data(bytes, &cursor.size);
    return cursor;
}

static inline bool next_varint(Cursor *cursor, uint64_t *value)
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
