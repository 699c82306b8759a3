/* Reads objects from a V8 heap that is running, and may be hostile. Objects are tagged addresses; 0 stands
 * for one that could not be read, and every function accepts it. */
#pragma once

#include "stack/sourcemap/sourcemap.h"
#include "stack/v8/layout.h"
#include "target/memory.h"

#define V8_NO_TYPE G_MAXUINT16

typedef struct {
    Memory *memory;
    const V8Layout *layout;
    GArray *witnesses; /* the pointers that were followed, and where they were found */
    bool has_changed;  /* under a bracket, since v8_heap_forget: what failed may be read again */
} V8Heap;

void v8_heap_init(V8Heap *heap, Memory *memory, const V8Layout *layout);
void v8_heap_clear(V8Heap *heap);

/* The collector may move an object between two of our reads. So bracket the reading of anything that will be
 * kept: `end` says whether every pointer followed since its `begin` still holds. Brackets nest. */
guint v8_heap_begin(const V8Heap *heap);
bool v8_heap_end(V8Heap *heap, guint begun);
/* Drops the pointers that were followed outside any bracket. */
void v8_heap_forget(V8Heap *heap);

/* The object that a field points to, strongly or weakly; 0 if it holds a number. */
uint64_t v8_pointer(V8Heap *heap, uint64_t object, uint64_t offset);
int32_t v8_smi(const V8Heap *heap, uint64_t object, uint64_t offset);
uint32_t v8_u32(const V8Heap *heap, uint64_t object, uint64_t offset);
/* Where the collector has left a forwarding address in `object`, its new copy; else itself. */
uint64_t v8_forwarded(const V8Heap *heap, uint64_t object);
unsigned v8_type(V8Heap *heap, uint64_t object);
bool v8_is_string(V8Heap *heap, uint64_t object);

uint64_t v8_element(V8Heap *heap, uint64_t array, uint32_t index);
/* The content of a byte array whose data begins at `offset`; NULL if it is implausibly long. */
GBytes *v8_bytes(const V8Heap *heap, uint64_t array, unsigned offset);

/* Up to `max_units` of a string, from unit `start` on. Free `text->units` with g_free. */
bool v8_string_text(V8Heap *heap, uint64_t string, uint32_t start, uint32_t max_units, ScriptText *text);
/* The same as UTF-8; NULL if it is not a string. */
char *v8_string(V8Heap *heap, uint64_t string, uint32_t start, uint32_t max_units);

static inline unsigned script_text_unit(const ScriptText *text, size_t index)
{
    return text->two_byte ? ((const uint16_t *)text->units)[index] : ((const uint8_t *)text->units)[index];
}

enum { V8_ARRAY_LENGTH = 8, V8_ARRAY_DATA = 16, V8_STRING_LENGTH = 12 };
