#include "stack/v8/heap.h"

#include "bpf/v8_trace.h"

#define MAX_ARRAY_BYTES (16 << 20)
#define MAX_STRING_PIECES 4096

enum { WEAK_BIT = 2 };
/* The bits of a string's type. */
enum { SHAPE_MASK = 7, SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };
enum { ONE_BYTE = 8, UNCACHED = 16, FIRST_NON_STRING = 128 };
/* A string's two fields: its units, its halves, its parent and offset, or its resource and data. */
enum { STRING_FIRST = 16, STRING_SECOND = 24 };

typedef struct {
    uint64_t address, value;
} Witness;

void v8_heap_init(V8Heap *heap, Memory *memory, const V8Layout *layout)
{
    *heap = (V8Heap){memory, layout, g_array_new(FALSE, FALSE, sizeof(Witness)), false};
}

void v8_heap_clear(V8Heap *heap)
{
    g_clear_pointer(&heap->witnesses, g_array_unref);
}

guint v8_heap_begin(const V8Heap *heap)
{
    return heap->witnesses->len;
}

bool v8_heap_end(V8Heap *heap, guint begun)
{
    bool is_readable = true;
    for (guint i = begun; is_readable && i < heap->witnesses->len; i++) {
        const Witness *witness = &g_array_index(heap->witnesses, Witness, i);
        uint64_t now = 0;
        is_readable = memory_read_fresh(heap->memory, witness->address, &now, sizeof now);
        if (is_readable && now != witness->value) {
            /* The witness stays, and spoils the brackets around this one too. */
            heap->has_changed = true;
            memory_empty_cache(heap->memory);
            return false;
        }
    }
    g_array_set_size(heap->witnesses, begun);
    return is_readable;
}

void v8_heap_forget(V8Heap *heap)
{
    heap->has_changed = false;
    g_array_set_size(heap->witnesses, 0);
}

/* A read that fails gives 0, and spoils the bracket that it is in. */
static uint64_t read_field(const V8Heap *heap, uint64_t object, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    if (!(object & 1) || memory_read(heap->memory, object - 1 + offset, &value, size))
        return value;
    g_array_append_val(heap->witnesses, ((Witness){0, 1}));
    return 0;
}

static uint64_t word(const V8Heap *heap, uint64_t object, uint64_t offset)
{
    return read_field(heap, object, offset, sizeof(uint64_t));
}

uint64_t v8_pointer(V8Heap *heap, uint64_t object, uint64_t offset)
{
    Witness witness = {object - 1 + offset, word(heap, object, offset)};
    if (!(witness.value & 1))
        return 0;
    g_array_append_val(heap->witnesses, witness);
    return witness.value & ~(uint64_t)WEAK_BIT;
}

int32_t v8_smi(const V8Heap *heap, uint64_t object, uint64_t offset)
{
    return (int32_t)(word(heap, object, offset) >> 32);
}

uint32_t v8_u32(const V8Heap *heap, uint64_t object, uint64_t offset)
{
    return (uint32_t)read_field(heap, object, offset, sizeof(uint32_t));
}

uint64_t v8_forwarded(const V8Heap *heap, uint64_t object)
{
    uint64_t map = word(heap, object, 0);
    return map && !(map & 1) ? map + 1 : object;
}

static unsigned type_in_map(const V8Heap *heap, uint64_t map)
{
    return v8_u32(heap, map, V8_MAP_TYPE_OFFSET) & G_MAXUINT16;
}

unsigned v8_type(V8Heap *heap, uint64_t object)
{
    uint64_t map = v8_pointer(heap, object, 0);
    return type_in_map(heap, word(heap, map, 0)) == heap->layout->type.map ? type_in_map(heap, map)
                                                                           : V8_NO_TYPE;
}

bool v8_is_string(V8Heap *heap, uint64_t object)
{
    return v8_type(heap, object) < FIRST_NON_STRING;
}

uint64_t v8_element(V8Heap *heap, uint64_t array, uint32_t index)
{
    bool inside = (int64_t)index < v8_smi(heap, array, V8_ARRAY_LENGTH);
    return inside ? v8_pointer(heap, array, V8_ARRAY_DATA + (uint64_t)index * 8) : 0;
}

GBytes *v8_bytes(const V8Heap *heap, uint64_t array, unsigned offset)
{
    uint64_t length = word(heap, array, V8_ARRAY_LENGTH);
    size_t size = length >> 32;
    if (!array || (uint32_t)length != 0 || size > MAX_ARRAY_BYTES)
        return NULL;
    g_autofree void *data = g_malloc(size);
    if (!memory_read(heap->memory, array - 1 + offset, data, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

/* Part of a string, and where in the result it belongs. */
typedef struct {
    uint64_t string;
    uint32_t start, count, to;
} Piece;

static bool copy_units(const V8Heap *heap, uint64_t data, bool two_byte, const Piece *piece, ScriptText *text)
{
    uint8_t *to = (uint8_t *)text->units + ((size_t)piece->to << text->two_byte);
    if (two_byte > text->two_byte || !memory_read(heap->memory, data + ((uint64_t)piece->start << two_byte),
                                                  to, (size_t)piece->count << two_byte))
        return false;
    for (size_t i = two_byte < text->two_byte ? piece->count : 0; i-- > 0;)
        ((uint16_t *)to)[i] = to[i];
    return true;
}

/* Copies a piece, or adds the pieces that it is made of to `pending`. */
static bool take_piece(V8Heap *heap, Piece piece, GArray *pending, ScriptText *text)
{
    unsigned type = v8_type(heap, piece.string);
    uint64_t string = piece.string;
    if (type >= FIRST_NON_STRING ||
        (uint64_t)piece.start + piece.count > v8_u32(heap, string, V8_STRING_LENGTH))
        return false;
    unsigned shape = type & SHAPE_MASK;
    if (shape == SEQUENTIAL)
        return copy_units(heap, string - 1 + STRING_FIRST, !(type & ONE_BYTE), &piece, text);
    if (shape == EXTERNAL)
        return !(type & UNCACHED) &&
               copy_units(heap, word(heap, string, STRING_SECOND), !(type & ONE_BYTE), &piece, text);

    piece.string = v8_pointer(heap, string, STRING_FIRST);
    if (shape == SLICED)
        piece.start += (uint32_t)v8_smi(heap, string, STRING_SECOND);
    if (shape == CONS) {
        uint32_t split = v8_u32(heap, piece.string, V8_STRING_LENGTH);
        uint32_t in_first = piece.start < split ? MIN(piece.count, split - piece.start) : 0;
        Piece second = {v8_pointer(heap, string, STRING_SECOND), piece.start + in_first - split,
                        piece.count - in_first, piece.to + in_first};
        g_array_append_vals(pending, &second, second.count > 0);
        piece.count = in_first;
    }
    g_array_append_vals(pending, &piece, piece.count > 0);
    return shape == CONS || shape == SLICED || shape == THIN;
}

bool v8_string_text(V8Heap *heap, uint64_t string, uint32_t start, uint32_t max_units, ScriptText *text)
{
    unsigned type = v8_type(heap, string);
    uint32_t length = v8_u32(heap, string, V8_STRING_LENGTH);
    if (type >= FIRST_NON_STRING || start > length)
        return false;
    Piece whole = {string, start, MIN(length - start, max_units), 0};
    g_autofree void *units = g_malloc0(((size_t)whole.count + 1) << !(type & ONE_BYTE));
    ScriptText result = {units, whole.count, !(type & ONE_BYTE)};

    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_array_append_val(pending, whole);
    for (guint taken = 0; pending->len > 0; taken++) {
        Piece piece = g_array_index(pending, Piece, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        if (taken == MAX_STRING_PIECES || !take_piece(heap, piece, pending, &result))
            return false;
    }
    *text = result;
    units = NULL;
    return true;
}

char *v8_string(V8Heap *heap, uint64_t string, uint32_t start, uint32_t max_units)
{
    ScriptText text;
    if (!v8_string_text(heap, string, start, max_units, &text))
        return NULL;
    g_autofree void *units = (void *)text.units;
    if (text.two_byte) {
        char *utf8 = g_utf16_to_utf8(units, (glong)text.length, NULL, NULL, NULL);
        return utf8 ? utf8 : g_strdup("\uFFFD");
    }
    GString *utf8 = g_string_sized_new(text.length);
    for (size_t i = 0; i < text.length; i++)
        g_string_append_unichar(utf8, script_text_unit(&text, i));
    return g_string_free(utf8, FALSE);
}
