#include "stack/v8/code.h"

#include <string.h>

#include "stack/v8/deopt.h"
#include "stack/v8/positions.h"

#define MAX_CODE_BYTES (2 << 20)
#define SCAN_BYTES 4096
#define HEADER_ALIGNMENT 16
#define FINGERPRINT_BYTES 64
#define ENTRY_BYTES 256

enum { INSTRUCTIONS_CODE = 8, CODE_INSTRUCTIONS = 32, CODE_KIND_MASK = 15 };

struct V8Sites {
    V8Heap *heap;
    V8Functions *functions;
    GBytes *bytecode_sizes;
    GHashTable *by_pc; /* a set of KnownSite */
};

/* Code is freed and its room reused, so a site holds only while the same instructions surround it. */
typedef struct {
    uint64_t key; /* first, for the set */
    uint8_t fingerprint[FINGERPRINT_BYTES];
    V8Site *site;
} KnownSite;

typedef struct {
    V8Location at[V8_MAX_INLINED];
    unsigned depth;
} Chain;

/* An address in a Code, which a frame of `function` is at. */
typedef struct {
    uint64_t code, start, offset;
    bool is_return; /* the address is a return address less one */
    V8Function *function;
} Spot;

static void known_site_free(gpointer known)
{
    g_free(((KnownSite *)known)->site);
    g_free(known);
}

V8Sites *v8_sites_new(V8Heap *heap, V8Functions *functions, GBytes *bytecode_sizes)
{
    V8Sites *sites = g_new(V8Sites, 1);
    *sites = (V8Sites){heap, functions, bytecode_sizes,
                       g_hash_table_new_full(g_int64_hash, g_int64_equal, known_site_free, NULL)};
    return sites;
}

void v8_sites_free(V8Sites *sites)
{
    if (sites)
        g_hash_table_unref(sites->by_pc);
    g_free(sites);
}

size_t v8_sites_bytes(const V8Sites *sites)
{
    return (size_t)g_hash_table_size(sites->by_pc) * ENTRY_BYTES;
}

/* The nearest object at or before `pc` that holds instructions. A function does not lead to its code: a hot
 * loop runs code that only the stack refers to. */
static uint64_t find_instructions(V8Heap *heap, uint64_t pc)
{
    uint64_t words[SCAN_BYTES / 8];
    for (uint64_t end = pc - pc % 8; pc - end < MAX_CODE_BYTES && end > 0;) {
        uint64_t start = (end - 1) - (end - 1) % SCAN_BYTES;
        if (!memory_read(heap->memory, start, words, end - start))
            return 0;
        for (uint64_t at = end; at > start;) {
            at -= 8;
            uint64_t map = words[(at - start) / 8];
            if (at % HEADER_ALIGNMENT == 0 && map % 8 == 1 && map >> 47 == 0 &&
                (uint16_t)memory_u32(heap->memory, map - 1 + V8_MAP_TYPE_OFFSET) ==
                    heap->layout->type.instructions &&
                v8_type(heap, at + 1) == heap->layout->type.instructions)
                return at + 1;
        }
        end = start;
    }
    return 0;
}

static bool find_code(V8Heap *heap, uint64_t pc, Spot *spot)
{
    const V8Layout *layout = heap->layout;
    uint64_t instructions = find_instructions(heap, pc), code = instructions;
    if (layout->type.instructions != layout->type.code) {
        code = v8_pointer(heap, instructions, INSTRUCTIONS_CODE);
        if (v8_type(heap, code) != layout->type.code ||
            v8_pointer(heap, code, CODE_INSTRUCTIONS) != instructions)
            return false;
    }
    spot->code = code;
    spot->start = instructions - 1 + layout->offset.instructions_start;
    spot->offset = pc - spot->start;
    return spot->offset < v8_u32(heap, code, layout->version->code_size);
}

static GBytes *read_table(V8Heap *heap, uint64_t table)
{
    return v8_type(heap, table) != V8_NO_TYPE ? v8_bytes(heap, table, V8_ARRAY_DATA) : NULL;
}

static uint32_t number_at(const V8Heap *heap, uint64_t array, uint64_t index)
{
    return (uint32_t)v8_smi(heap, array, V8_ARRAY_DATA + 8 * index);
}

static V8Function *literal_function(V8Sites *sites, uint64_t deopt, uint32_t index)
{
    uint64_t literals = v8_element(sites->heap, deopt, sites->heap->layout->version->deopt_literals);
    return v8_functions_at(sites->functions, v8_element(sites->heap, literals, index));
}

static bool read_baseline(V8Sites *sites, const Spot *spot, Chain *chain)
{
    V8Heap *heap = sites->heap;
    const V8Layout *layout = heap->layout;
    uint64_t array = v8_bytecode_in(heap, spot->code);
    if (!spot->function || !v8_function_runs(spot->function, array))
        return false;
    g_autoptr(GBytes) table = read_table(heap, v8_pointer(heap, spot->code, layout->version->code_positions));
    g_autoptr(GBytes) bytecode = v8_bytes(heap, array, layout->offset.bytecode_data);
    int32_t offset;
    bool found = v8_baseline_bytecode_offset(table, bytecode, sites->bytecode_sizes, spot->offset, &offset);
    chain->at[chain->depth++] =
        (V8Location){spot->function, found ? v8_function_position(spot->function, offset) : V8_NO_POSITION};
    return table && bytecode;
}

static bool read_by_positions(V8Sites *sites, const Spot *spot, uint64_t deopt, Chain *chain)
{
    V8Heap *heap = sites->heap;
    const V8Version *version = heap->layout->version;
    g_autoptr(GBytes) table = read_table(heap, v8_pointer(heap, spot->code, version->code_positions));
    g_autoptr(GBytes) inlinings = read_table(heap, v8_element(heap, deopt, version->deopt_inlinings));
    if (!table || !inlinings)
        return false;

    V8Position position = v8_position_at(version, table, (int64_t)spot->offset);
    while (position.inlining >= 0) {
        struct {
            uint64_t call_position;
            int32_t literal, padding;
        } call;
        size_t at = (size_t)position.inlining * sizeof call;
        if (chain->depth == V8_MAX_INLINED - 1 || at + sizeof call > g_bytes_get_size(inlinings))
            return false;
        memcpy(&call, (const char *)g_bytes_get_data(inlinings, NULL) + at, sizeof call);
        V8Function *callee =
            call.literal < 0 ? spot->function : literal_function(sites, deopt, (uint32_t)call.literal);
        if (!callee)
            return false;
        chain->at[chain->depth++] = (V8Location){callee, position.offset};
        position = v8_position_unpack(call.call_position);
    }
    chain->at[chain->depth++] = (V8Location){spot->function, position.offset};
    return true;
}

/* Maglev's position table is empty in early releases, and in later ones puts all of a loop on its first line.
 */
static bool read_by_translation(V8Sites *sites, const Spot *spot, uint64_t deopt, uint32_t exit_index,
                                Chain *chain)
{
    enum { TRANSLATIONS = 0, INLININGS_TO_ENTRIES = 4, ENTRY_SLOTS = 3, ENTRY_TRANSLATION = 1 };
    V8Heap *heap = sites->heap;
    const V8Version *version = heap->layout->version;
    uint64_t entry = version->deopt_inlinings + INLININGS_TO_ENTRIES + (uint64_t)exit_index * ENTRY_SLOTS;
    g_autoptr(GBytes) translations = read_table(heap, v8_element(heap, deopt, TRANSLATIONS));
    V8DeoptFrame frames[V8_MAX_INLINED];
    unsigned depth = v8_translation_frames(
        version, translations, number_at(heap, deopt, entry + ENTRY_TRANSLATION), frames, V8_MAX_INLINED);
    for (unsigned i = 0; i < depth; i++) {
        const V8DeoptFrame *frame = &frames[depth - 1 - i];
        V8Function *function = literal_function(sites, deopt, frame->literal);
        if (!function)
            return false;
        chain->at[i] = (V8Location){function, v8_function_position(function, frame->bytecode_offset)};
    }
    chain->depth = depth > 0 && chain->at[depth - 1].function == spot->function ? depth : 0;
    return chain->depth > 0;
}

static bool find_safepoint(V8Heap *heap, const Spot *spot, uint64_t first_exit, V8Safepoint *safepoint)
{
    enum { MAX_METADATA_BYTES = 1 << 18, SIZE_TO_METADATA_SIZE = 4 };
    unsigned size_field = heap->layout->version->code_size;
    size_t size = MIN(v8_u32(heap, spot->code, size_field + SIZE_TO_METADATA_SIZE), MAX_METADATA_BYTES);
    void *bytes = g_malloc(size);
    g_autoptr(GBytes) metadata = g_bytes_new_take(bytes, size);
    return memory_read(heap->memory, spot->start + v8_u32(heap, spot->code, size_field), bytes, size) &&
           v8_safepoint_find(metadata, first_exit, spot->offset + 1, safepoint);
}

static bool read_optimized(V8Sites *sites, Spot spot, bool is_maglev, Chain *chain)
{
    V8Heap *heap = sites->heap;
    const V8Version *version = heap->layout->version;
    uint64_t deopt = v8_pointer(heap, spot.code, version->code_deopt);
    if (!spot.function || v8_type(heap, deopt) == V8_NO_TYPE ||
        v8_functions_at(sites->functions, v8_element(heap, deopt, version->deopt_shared)) != spot.function)
        return false;

    uint64_t first_exit = number_at(heap, deopt, version->deopt_inlinings + 1);
    bool is_given_up = spot.is_return && first_exit > 0 && spot.offset + 1 >= first_exit;
    V8Safepoint call;
    if (spot.is_return && (is_maglev || is_given_up) && find_safepoint(heap, &spot, first_exit, &call)) {
        if (is_maglev && read_by_translation(sites, &spot, deopt, call.exit_index, chain))
            return true;
        spot.offset = call.return_address - 1;
    } else if (is_given_up) {
        return false;
    }
    return read_by_positions(sites, &spot, deopt, chain);
}

static V8Site *read_site(V8Sites *sites, uint64_t pc, bool is_return, V8Function *function)
{
    V8Heap *heap = sites->heap;
    const V8Layout *layout = heap->layout;
    guint begun = v8_heap_begin(heap);
    Spot spot = {.is_return = is_return, .function = function};
    bool read = find_code(heap, pc, &spot);
    unsigned kind = v8_u32(heap, spot.code, layout->version->code_flags) & CODE_KIND_MASK;
    Chain chain = {.depth = 0};
    if (read && kind == layout->baseline_kind)
        read = read_baseline(sites, &spot, &chain);
    else if (read && kind > layout->baseline_kind)
        read = read_optimized(sites, spot, kind == layout->baseline_kind + 1, &chain);
    if (!v8_heap_end(heap, begun) || !read)
        return NULL;

    V8Site *site = g_malloc(sizeof *site + chain.depth * sizeof(V8Location));
    site->is_regexp = kind == layout->version->regexp_code_kind;
    site->depth = chain.depth;
    memcpy(site->locations, chain.at, chain.depth * sizeof(V8Location));
    return site;
}

const V8Site *v8_sites_find(V8Sites *sites, uint64_t pc, bool is_return, V8Function *function)
{
    KnownSite now = {.key = pc << 1 | is_return};
    pc -= is_return;
    if (!memory_read(sites->heap->memory, pc - pc % FINGERPRINT_BYTES, now.fingerprint, FINGERPRINT_BYTES))
        return NULL;
    const KnownSite *known = g_hash_table_lookup(sites->by_pc, &now);
    if (known && memcmp(known->fingerprint, now.fingerprint, FINGERPRINT_BYTES) == 0 &&
        (known->site->depth == 0 || known->site->locations[known->site->depth - 1].function == function))
        return known->site;
    now.site = read_site(sites, pc, is_return, function);
    if (now.site)
        g_hash_table_add(sites->by_pc, g_memdup2(&now, sizeof now));
    return now.site;
}
