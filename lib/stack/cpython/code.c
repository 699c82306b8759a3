#include "stack/cpython/code.h"

#include <string.h>

#include "stack/cpython/library.h"

#define MAX_CACHE_BYTES (16U << 20)
#define ENTRY_BYTES 256 /* about what a code or a frame costs, beyond its text */

typedef struct {
    uint64_t address; /* first: the key */
    struct cpython_identity identity;
    char *qualname, *filename;
    uint32_t first_line;
    GBytes *linetable;
    GHashTable *frames; /* by instruction */
} Code;

struct CodeCache {
    const Heap *heap;
    GHashTable *codes;
    size_t bytes;
};

static void code_free(gpointer data)
{
    Code *code = data;
    g_free(code->qualname);
    g_free(code->filename);
    g_bytes_unref(code->linetable);
    g_hash_table_unref(code->frames);
    g_free(code);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Code, code_free)

CodeCache *code_cache_new(const Heap *heap)
{
    CodeCache *cache = g_new0(CodeCache, 1);
    cache->heap = heap;
    cache->codes = g_hash_table_new_full(g_int64_hash, g_int64_equal, code_free, NULL);
    return cache;
}

void code_cache_free(CodeCache *cache)
{
    if (!cache)
        return;
    g_hash_table_unref(cache->codes);
    g_free(cache);
}

static bool is_what_was_seen(const Code *code, const struct cpython_identity *seen)
{
    return code->identity.shape == seen->shape && (!seen->content || code->identity.content == seen->content);
}

/* The identity is worked out from the very bytes that are kept, so they need no second look. */
static Code *code_read(const Heap *heap, const struct cpython_frame *raw)
{
    struct cpython_code_texts texts;
    g_autofree char *type = object_type_name(heap, raw->code);
    if (g_strcmp0(type, "code") != 0 ||
        !memory_read(heap->memory, raw->code + CPYTHON_CODE_TEXTS_OFFSET, &texts, sizeof texts))
        return NULL;
    g_autoptr(Code) code = g_new0(Code, 1);
    code->address = raw->code;
    code->frames = g_hash_table_new_full(NULL, NULL, NULL, frame_unref);
    code->first_line = memory_u32(heap->memory, raw->code + heap->layout.offset.code_first_line);
    code->identity =
        (struct cpython_identity){.shape = cpython_shape(&texts, code->first_line), .content = 1};
    code->qualname = object_str(heap, texts.qualname, &code->identity.content);
    code->filename = object_str(heap, texts.filename, &code->identity.content);
    code->linetable = object_bytes(heap, texts.linetable, &code->identity.content);
    bool is_whole = code->qualname && code->filename && code->linetable;
    return is_whole && is_what_was_seen(code, &raw->identity) ? g_steal_pointer(&code) : NULL;
}

static size_t entry_bytes(const Code *code)
{
    return ENTRY_BYTES + strlen(code->qualname) + strlen(code->filename);
}

static Code *code_find(CodeCache *cache, const struct cpython_frame *raw)
{
    if (cache->bytes > MAX_CACHE_BYTES) {
        g_hash_table_remove_all(cache->codes);
        cache->bytes = 0;
    }
    Code *code = g_hash_table_lookup(cache->codes, &raw->code);
    if (code && is_what_was_seen(code, &raw->identity))
        return code;
    code = code_read(cache->heap, raw);
    if (code) {
        cache->bytes += entry_bytes(code) + g_bytes_get_size(code->linetable);
        g_hash_table_add(cache->codes, code);
    }
    return code;
}

/* It may be the application's, so its caller is not blamed. */
static Frame *unresolved_frame(void)
{
    return frame_new(&(Frame){.function = "(unresolved)",
                              .file = "",
                              .kind = FRAME_PYTHON,
                              .owner = OWNER_APP,
                              .precision = PRECISION_UNRESOLVED});
}

static Frame *frame_at(const Code *code, int instruction)
{
    Location location;
    bool is_exact =
        locations_find(locations_open(code->linetable, code->first_line), instruction, &location) &&
        location.line > 0 && location.line <= INT32_MAX;
    return frame_new(&(Frame){
        .function = code->qualname,
        .file = code->filename,
        .line = is_exact ? (uint32_t)location.line : code->first_line,
        .kind = FRAME_PYTHON,
        .owner = library_owner(code->filename, code->qualname),
        .precision = is_exact ? PRECISION_LINE : PRECISION_DEFINITION,
    });
}

Frame *code_frame(CodeCache *cache, const struct cpython_frame *raw)
{
    Code *code = code_find(cache, raw);
    if (!code)
        return unresolved_frame();
    /* From 3.13 on, a frame with this file name checks what an inlined __init__ returns. */
    if (strcmp(code->filename, "__init__") == 0)
        return NULL;
    Frame *frame = g_hash_table_lookup(code->frames, GINT_TO_POINTER(raw->instruction));
    if (!frame) {
        frame = frame_at(code, raw->instruction);
        g_hash_table_insert(code->frames, GINT_TO_POINTER(raw->instruction), frame);
        cache->bytes += entry_bytes(code);
    }
    return frame_ref(frame);
}

bool code_locations(CodeCache *cache, const struct cpython_frame *raw, LocationReader *reader)
{
    const Code *code = code_find(cache, raw);
    if (code)
        *reader = locations_open(code->linetable, code->first_line);
    return code != NULL;
}
