#include "stack/v8/functions.h"

#include <string.h>

#include "stack/v8/positions.h"

#define MAX_NAME_UNITS 256
#define ENTRY_BYTES 512 /* what a function or a frame takes, roughly */

struct V8Functions {
    V8Heap *heap;
    const Process *process;
    GHashTable *by_key;  /* a set of V8Function */
    GHashTable *sources; /* from a script's id to V8Source */
    size_t bytes;
};

struct V8Function {
    uint64_t key; /* first, for the set */
    V8Functions *owner;
    struct v8_cookie cookie;
    uint64_t shared, bytecode; /* where they were last seen */
    char *name;
    int32_t start, end;
    const V8Source *source; /* NULL for a builtin */
    GBytes *positions;      /* NULL until needed */
    GHashTable *frames;     /* from a source offset to Frame */
};

/* A builtin knows its own name but not its object's. These are the ones that can block for long. */
static const struct {
    const char *name;
    unsigned parameters;
    const char *full_name;
} well_known[] = {
    {"parse", 2, "JSON.parse"},  {"stringify", 3, "JSON.stringify"}, {"sort", 1, "Array.sort"},
    {"wait", 4, "Atomics.wait"}, {"toSorted", 1, "Array.toSorted"},  {"test", 1, "RegExp.test"},
    {"exec", 1, "RegExp.exec"},
};

static void function_free(gpointer data)
{
    V8Function *function = data;
    g_hash_table_unref(function->frames);
    g_bytes_unref(function->positions);
    g_free(function->name);
    g_free(function);
}

V8Functions *v8_functions_new(V8Heap *heap, const Process *process)
{
    V8Functions *functions = g_new0(V8Functions, 1);
    functions->heap = heap;
    functions->process = process;
    functions->by_key = g_hash_table_new_full(g_int64_hash, g_int64_equal, function_free, NULL);
    functions->sources = g_hash_table_new_full(NULL, NULL, NULL, v8_source_free);
    return functions;
}

void v8_functions_free(V8Functions *functions)
{
    if (!functions)
        return;
    g_hash_table_unref(functions->by_key);
    g_hash_table_unref(functions->sources);
    g_free(functions);
}

size_t v8_functions_bytes(const V8Functions *functions)
{
    return functions->bytes;
}

/* The Script of a SharedFunctionInfo; 0 for a builtin. */
static uint64_t script_of(V8Heap *heap, uint64_t shared)
{
    uint64_t script = v8_pointer(heap, shared, heap->layout->offset.shared_script);
    if (v8_type(heap, script) == heap->layout->type.debug_info)
        script = v8_pointer(heap, script, V8_DEBUG_INFO_SCRIPT_OFFSET);
    return v8_type(heap, script) == heap->layout->type.script ? script : 0;
}

static bool read_cookie(V8Heap *heap, uint64_t shared, struct v8_cookie *cookie)
{
    const V8Layout *layout = heap->layout;
    if (v8_type(heap, shared) != layout->type.shared)
        return false;
    uint64_t script = script_of(heap, shared);
    cookie->script_id = v8_smi(heap, script, V8_SCRIPT_ID_OFFSET);
    cookie->literal_id = script ? (int)v8_u32(heap, shared, layout->offset.shared_literal_id)
                                : v8_smi(heap, shared, layout->version->shared_builtin_id);
    return true;
}

static bool is_still_there(const V8Function *function)
{
    struct v8_cookie now;
    return read_cookie(function->owner->heap, function->shared, &now) &&
           now.script_id == function->cookie.script_id && now.literal_id == function->cookie.literal_id;
}

static bool read_builtin(V8Heap *heap, V8Function *function)
{
    uint64_t name = v8_pointer(heap, function->shared, heap->layout->offset.shared_name);
    function->name = name ? v8_string(heap, name, 0, MAX_NAME_UNITS) : g_strdup("");
    unsigned parameters = v8_u32(heap, function->shared, heap->layout->offset.shared_length) & G_MAXUINT16;
    for (size_t i = 0; i < G_N_ELEMENTS(well_known); i++) {
        if (g_strcmp0(function->name, well_known[i].name) == 0 && parameters == well_known[i].parameters) {
            g_free(function->name);
            function->name = g_strdup(well_known[i].full_name);
        }
    }
    return function->name != NULL;
}

static uint64_t scope_slot(uint64_t index)
{
    return 8 + 8 * index;
}

/* Leaves `name` alone unless it is empty and the slot has one. False if the slot cannot be read. */
static bool take_name(V8Heap *heap, uint64_t scope, uint64_t slot, char **name)
{
    uint64_t string = v8_pointer(heap, scope, scope_slot(slot));
    if (**name || !string || !v8_is_string(heap, string))
        return !string || v8_type(heap, string) != V8_NO_TYPE;
    g_free(*name);
    *name = v8_string(heap, string, 0, MAX_NAME_UNITS);
    return *name != NULL;
}

/* A ScopeInfo is a row of slots, most of them present only if a flag says so. */
static bool read_scope(V8Heap *heap, V8Function *function)
{
    enum { SAVED_CLASS = 1 << 10, OWN_NAME = 3 << 12, INFERRED_NAME = 1 << 14 };
    enum { FLAGS_SLOT = 0, LOCAL_COUNT_SLOT = 2, FIXED_RANGE_SLOT = 3, MAX_LISTED_LOCALS = 75 };
    const V8Layout *layout = heap->layout;
    function->name = g_strdup("");
    function->end = G_MAXINT32;
    if (function->cookie.literal_id == 0) /* the top level of a script or a module */
        return true;

    uint64_t scope = v8_pointer(heap, function->shared, layout->offset.shared_name);
    if (v8_type(heap, scope) != layout->type.scope_info)
        return false;
    bool fixed = layout->version->fixed_scope_header;
    uint32_t flags = v8_u32(heap, scope, scope_slot(FLAGS_SLOT) + (fixed ? 0 : 4));
    uint64_t locals = (uint32_t)v8_smi(heap, scope, scope_slot(LOCAL_COUNT_SLOT));
    uint64_t slot = layout->scope_first_local + (locals < MAX_LISTED_LOCALS ? locals : 1) + locals;
    slot += flags & SAVED_CLASS ? 1 : 0;
    if (flags & OWN_NAME && !take_name(heap, scope, slot, &function->name))
        return false;
    slot += flags & OWN_NAME ? 2 : 0;
    if (flags & INFERRED_NAME && !take_name(heap, scope, slot++, &function->name))
        return false;

    slot = fixed ? FIXED_RANGE_SLOT : slot;
    function->start = v8_smi(heap, scope, scope_slot(slot));
    function->end = v8_smi(heap, scope, scope_slot(slot + 1));
    return function->start <= function->end;
}

static const V8Source *find_source(V8Functions *functions, const V8Function *function)
{
    gpointer id = GINT_TO_POINTER(function->cookie.script_id);
    V8Source *source = g_hash_table_lookup(functions->sources, id);
    if (source)
        return source;
    uint64_t script = script_of(functions->heap, function->shared);
    source = v8_source_new(functions->heap, script, functions->process);
    if (!source || v8_smi(functions->heap, script, V8_SCRIPT_ID_OFFSET) != function->cookie.script_id) {
        v8_source_free(source);
        return NULL;
    }
    g_hash_table_insert(functions->sources, id, source);
    functions->bytes += v8_source_bytes(source);
    return source;
}

static V8Function *read_function(V8Functions *functions, V8Function function)
{
    V8Heap *heap = functions->heap;
    bool builtin = v8_function_is_builtin(&function);
    guint begun = v8_heap_begin(heap);
    bool read = is_still_there(&function) && (builtin ? read_builtin : read_scope)(heap, &function);
    if (!v8_heap_end(heap, begun) || !read ||
        (!builtin && !(function.source = find_source(functions, &function)))) {
        g_free(function.name);
        return NULL;
    }
    function.frames = g_hash_table_new_full(NULL, NULL, NULL, frame_unref);
    V8Function *kept = g_memdup2(&function, sizeof function);
    g_hash_table_add(functions->by_key, kept);
    functions->bytes += ENTRY_BYTES;
    return kept;
}

V8Function *v8_functions_find(V8Functions *functions, struct v8_cookie cookie, uint64_t shared)
{
    /* Builtins that differ in name may share a number. GLib hashes a key's low half alone. */
    uint64_t literal = (uint32_t)cookie.literal_id, script = (uint32_t)cookie.script_id;
    uint64_t key = script ? script << 32 | (uint32_t)(literal + script * 40503) : ~(shared ^ literal << 48);
    V8Function *function = g_hash_table_lookup(functions->by_key, &key);
    if (function) {
        function->shared = shared;
        return function;
    }
    shared = v8_forwarded(functions->heap, shared);
    return read_function(functions,
                         (V8Function){.key = key, .owner = functions, .cookie = cookie, .shared = shared});
}

V8Function *v8_functions_at(V8Functions *functions, uint64_t shared)
{
    enum { WRAPPED = 8 };
    V8Heap *heap = functions->heap;
    if (v8_type(heap, shared) == heap->layout->type.shared_wrapper)
        shared = v8_pointer(heap, shared, WRAPPED);
    struct v8_cookie cookie;
    return read_cookie(heap, shared, &cookie) ? v8_functions_find(functions, cookie, shared) : NULL;
}

bool v8_function_is_builtin(const V8Function *function)
{
    return function->cookie.script_id == 0;
}

uint64_t v8_bytecode_in(V8Heap *heap, uint64_t data)
{
    enum { INTERPRETER_DATA_BYTECODE = 8 };
    const V8Layout *layout = heap->layout;
    if (v8_type(heap, data) == layout->type.code)
        data = v8_pointer(heap, data, layout->version->code_deopt);
    if (v8_type(heap, data) == layout->type.interpreter_data)
        data = v8_pointer(heap, data, INTERPRETER_DATA_BYTECODE);
    return v8_type(heap, data) == layout->type.bytecode ? data : 0;
}

/* A function always compiles to the same bytecode, so its table is good for life. */
static void read_bytecode(V8Function *function)
{
    enum { SHARED_DATA = 8 };
    V8Heap *heap = function->owner->heap;
    guint begun = v8_heap_begin(heap);
    function->shared = v8_forwarded(heap, function->shared);
    uint64_t bytecode =
        is_still_there(function) ? v8_bytecode_in(heap, v8_pointer(heap, function->shared, SHARED_DATA)) : 0;
    uint64_t table = v8_pointer(heap, bytecode, heap->layout->version->bytecode_positions);
    bool wanted = !function->positions && v8_type(heap, table) != V8_NO_TYPE;
    g_autoptr(GBytes) positions = wanted ? v8_bytes(heap, table, V8_ARRAY_DATA) : NULL;
    if (!v8_heap_end(heap, begun) || !bytecode)
        return;
    function->bytecode = bytecode;
    if (positions) {
        function->owner->bytes += g_bytes_get_size(positions);
        function->positions = g_steal_pointer(&positions);
    }
}

bool v8_function_runs(V8Function *function, uint64_t bytecode)
{
    if (bytecode & 1 && bytecode != function->bytecode)
        read_bytecode(function);
    return bytecode & 1 && bytecode == function->bytecode;
}

int32_t v8_function_position(V8Function *function, int32_t bytecode_offset)
{
    if (!function->positions)
        read_bytecode(function);
    return v8_position_at(function->owner->heap->layout->version, function->positions, bytecode_offset)
        .offset;
}

Frame *v8_function_frame(V8Function *function, int32_t position)
{
    if (position < function->start || position > function->end || !function->source)
        position = V8_NO_POSITION;
    Frame *frame = g_hash_table_lookup(function->frames, GINT_TO_POINTER(position));
    if (frame || (!function->source && !*function->name))
        return frame;
    if (function->source)
        frame = v8_source_frame(function->source, function->name, function->start, position);
    else
        frame = frame_new(&(Frame){
            .function = function->name, .file = "", .kind = FRAME_JS, .precision = PRECISION_FUNCTION});
    g_hash_table_insert(function->frames, GINT_TO_POINTER(position), frame);
    function->owner->bytes += ENTRY_BYTES;
    return frame;
}

char *v8_function_callee(V8Function *function, int32_t position)
{
    enum { REACH = 32 };
    V8Heap *heap = function->owner->heap;
    uint64_t source = v8_pointer(heap, script_of(heap, function->shared), V8_SCRIPT_SOURCE);
    size_t start = (size_t)MIN(position, REACH);
    ScriptText text;
    if (position < 0 || !is_still_there(function) ||
        !v8_string_text(heap, source, (uint32_t)position - (uint32_t)start, 2 * REACH, &text))
        return NULL;
    char letters[2 * REACH + 1] = "";
    for (size_t i = 0; i < text.length; i++)
        letters[i] = (char)MIN(script_text_unit(&text, i), 0x7f);
    g_free((void *)text.units);

    /* Compilers write a call to an import as (0, zlib.gzipSync)(data), whose position is the second "(". */
    if (start > 0 && letters[start] == '(' && letters[start - 1] == ')')
        for (start--; start > 0 && g_ascii_isalnum(letters[start - 1]);)
            start--;
    return g_strndup(letters + start, strspn(letters + start, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS));
}
