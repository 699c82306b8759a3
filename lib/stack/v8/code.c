#include "stack/v8/code.h"

#include <string.h>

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

/* The Code that holds `pc`, and how far into its instructions that is. */
static uint64_t find_code(V8Heap *heap, uint64_t pc, uint64_t *offset)
{
    const V8Layout *layout = heap->layout;
    uint64_t instructions = find_instructions(heap, pc), code = instructions;
    if (layout->type.instructions != layout->type.code) {
        code = v8_pointer(heap, instructions, INSTRUCTIONS_CODE);
        if (v8_type(heap, code) != layout->type.code ||
            v8_pointer(heap, code, CODE_INSTRUCTIONS) != instructions)
            return 0;
    }
    *offset = pc - (instructions - 1 + layout->offset.instructions_start);
    return *offset < v8_u32(heap, code, layout->version->code_size) ? code : 0;
}

static GBytes *read_table(V8Heap *heap, uint64_t table)
{
    return v8_type(heap, table) != V8_NO_TYPE ? v8_bytes(heap, table, V8_ARRAY_DATA) : NULL;
}

static bool read_baseline(V8Sites *sites, uint64_t code, uint64_t offset, V8Function *function, Chain *chain)
{
    V8Heap *heap = sites->heap;
    const V8Layout *layout = heap->layout;
    uint64_t array = v8_bytecode_in(heap, code);
    if (!function || !v8_function_runs(function, array))
        return false;
    g_autoptr(GBytes) table = read_table(heap, v8_pointer(heap, code, layout->version->code_positions));
    g_autoptr(GBytes) bytecode = v8_bytes(heap, array, layout->offset.bytecode_data);
    int32_t bytecode_offset;
    bool found =
        v8_baseline_bytecode_offset(table, bytecode, sites->bytecode_sizes, offset, &bytecode_offset);
    chain->at[chain->depth++] =
        (V8Location){function, found ? v8_function_position(function, bytecode_offset) : V8_NO_POSITION};
    return table && bytecode;
}

/* When optimized code is given up while it is on the stack, as a collection often makes it, its frame is made
 * to return to one of the exits at the code's end. The safepoints, after the code, say from which call. */
static bool undo_deoptimization(V8Heap *heap, uint64_t code, uint64_t pc, uint64_t *offset)
{
    enum { EXIT_BYTES = 4, MAX_METADATA_BYTES = 1 << 18 };
    const V8Version *version = heap->layout->version;
    uint64_t deopt = v8_pointer(heap, code, version->code_deopt);
    uint64_t exits = (uint32_t)v8_smi(heap, deopt, V8_ARRAY_DATA + 8 * (version->deopt_inlinings + 1));
    uint64_t exit = *offset + 1;
    if (exits == 0 || exit < exits)
        return true;
    size_t size = MIN(v8_u32(heap, code, version->code_size + 4), MAX_METADATA_BYTES);
    g_autofree uint8_t *metadata = g_malloc(size);
    if (!memory_read(heap->memory, pc - *offset + v8_u32(heap, code, version->code_size), metadata, size))
        return false;
    uint64_t returned_to = v8_safepoint_of_exit(metadata, size, (exit - exits) / EXIT_BYTES, exit);
    *offset = returned_to - 1;
    return returned_to > 0 && returned_to <= exits;
}

static bool read_optimized(V8Sites *sites, uint64_t code, uint64_t offset, V8Function *function, Chain *chain)
{
    V8Heap *heap = sites->heap;
    const V8Version *version = heap->layout->version;
    uint64_t deopt = v8_pointer(heap, code, version->code_deopt);
    if (!function || v8_type(heap, deopt) == V8_NO_TYPE ||
        v8_functions_at(sites->functions, v8_element(heap, deopt, version->deopt_shared)) != function)
        return false;
    g_autoptr(GBytes) table = read_table(heap, v8_pointer(heap, code, version->code_positions));
    g_autoptr(GBytes) inlinings = read_table(heap, v8_element(heap, deopt, version->deopt_inlinings));
    if (!table || !inlinings)
        return false;
    uint64_t literals = v8_element(heap, deopt, version->deopt_literals);

    V8Position position = v8_position_at(version, table, (int64_t)offset);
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
            call.literal < 0
                ? function
                : v8_functions_at(sites->functions, v8_element(heap, literals, (uint32_t)call.literal));
        if (!callee)
            return false;
        chain->at[chain->depth++] = (V8Location){callee, position.offset};
        position = v8_position_unpack(call.call_position);
    }
    chain->at[chain->depth++] = (V8Location){function, position.offset};
    return true;
}

static V8Site *read_site(V8Sites *sites, uint64_t pc, bool is_return, V8Function *function)
{
    V8Heap *heap = sites->heap;
    const V8Layout *layout = heap->layout;
    guint begun = v8_heap_begin(heap);
    uint64_t offset = 0, code = find_code(heap, pc, &offset);
    unsigned kind = v8_u32(heap, code, layout->version->code_flags) & CODE_KIND_MASK;
    Chain chain = {.depth = 0};
    bool read = code != 0;
    if (read && kind > layout->baseline_kind && is_return)
        read = undo_deoptimization(heap, code, pc, &offset);
    if (read && kind >= layout->baseline_kind)
        read = (kind == layout->baseline_kind ? read_baseline : read_optimized)(sites, code, offset, function,
                                                                                &chain);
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
