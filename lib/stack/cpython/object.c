#include "stack/cpython/object.h"

#include <string.h>

#define MAX_STR_CHARACTERS 4096
#define MAX_BYTES (4U << 20)
#define MAX_C_STRING_BYTES 128
#define TYPE_NAME_OFFSET 24

static uint8_t *read_data(const Heap *heap, uint64_t address, size_t size, unsigned *hash)
{
    g_autofree uint8_t *data = g_malloc(size + 1);
    if (!memory_read(heap->memory, address, data, size))
        return NULL;
    if (hash) {
        unsigned long long tail[CPYTHON_TAIL_BYTES / 8] = {0};
        size_t tail_size = MIN(size, sizeof tail);
        memcpy(tail, data + size - tail_size, tail_size);
        *hash = cpython_mix_text(*hash, tail, size);
    }
    return g_steal_pointer(&data);
}

char *object_str(const Heap *heap, uint64_t object, unsigned *hash)
{
    struct cpython_text_head head;
    if (!memory_read(heap->memory, object, &head, sizeof head) || head.length > MAX_STR_CHARACTERS)
        return NULL;
    size_t width = cpython_character_bytes(&head);
    if (width != 1 && width != 2 && width != 4)
        return NULL;
    uint64_t start = object + cpython_characters_offset(&heap->layout.offset, &head);
    g_autofree uint8_t *data = read_data(heap, start, head.length * width, hash);
    if (!data)
        return NULL;
    GString *text = g_string_sized_new(head.length);
    for (size_t i = 0; i < head.length; i++) {
        gunichar character = 0;
        memcpy(&character, data + i * width, width);
        g_string_append_unichar(text, character && g_unichar_validate(character) ? character : 0xFFFD);
    }
    return g_string_free(text, FALSE);
}

GBytes *object_bytes(const Heap *heap, uint64_t object, unsigned *hash)
{
    uint64_t size = memory_u64(heap->memory, object + OBJECT_LENGTH_OFFSET);
    uint8_t *data =
        size <= MAX_BYTES ? read_data(heap, object + CPYTHON_BYTES_DATA_OFFSET, size, hash) : NULL;
    return data ? g_bytes_new_take(data, size) : NULL;
}

char *object_c_string(const Heap *heap, uint64_t address)
{
    char text[MAX_C_STRING_BYTES];
    for (size_t i = 0; i < sizeof text && memory_read(heap->memory, address + i, &text[i], 1); i++)
        if (!text[i])
            return g_strdup(text);
    return NULL;
}

char *type_name(const Heap *heap, uint64_t type)
{
    return type ? object_c_string(heap, memory_u64(heap->memory, type + TYPE_NAME_OFFSET)) : NULL;
}

char *object_type_name(const Heap *heap, uint64_t object)
{
    return object ? type_name(heap, memory_u64(heap->memory, object + OBJECT_TYPE_OFFSET)) : NULL;
}
