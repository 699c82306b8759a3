#include "stack/v8/layout.h"

#include <string.h>

#define OPERANDS_12 "533321343210BB11111111111111111101111121"
#define OPERANDS_13 "64332134333100BB11101111111111111111101111121"

// clang-format off
static const V8Version versions[] = {
    /*       fast call:    builtin bytecode  Code: flags, size, deopt: literals, regexp fixed  flagged translation
     * V8    fp     pc     id      positions deopt, positions   own, inlinings   kind   scope  deltas  operands */
    {10, 2,  0x100, 0x108, 8,      32,       48, 40, 16, 24,    2, 6, 7,         3,     false, false,  NULL},
    {11, 3,  0xe8,  0xf0,  8,      32,       48, 56, 16, 24,    2, 6, 7,         3,     false, false,  NULL},
    {12, 4,  0xf0,  0xf8,  8,      24,       48, 52, 8,  16,    2, 6, 7,         3,     false, false,  OPERANDS_12},
    {13, 6,  0x128, 0x120, 16,     24,       52, 56, 8,  16,    3, 7, 8,         3,     true,  false,  OPERANDS_13},
    {14, 6,  0x130, 0x128, 16,     24,       52, 56, 8,  16,    3, 7, 8,         4,     true,  true,   OPERANDS_13},
};
// clang-format on

static void add_constant(GHashTable *constants, const ElfFile *file, const ElfSymbol *symbol, char *name)
{
    int32_t value = 0;
    if (symbol && elf_file_read(file, symbol->address, &value, sizeof value))
        g_hash_table_insert(constants, name, GINT_TO_POINTER(value));
    else
        g_free(name);
}

/* "class_Script__name__Object" and "type_Map__MAP_TYPE" end in a part that varies between versions. */
static char *short_name(const char *name)
{
    const char *suffix = strstr(name, "__");
    if (suffix && g_str_has_prefix(name, "class_"))
        suffix = strstr(suffix + 2, "__");
    return suffix ? g_strndup(name, (size_t)(suffix - name)) : g_strdup(name);
}

GHashTable *v8_read_constants(const ElfFile *file)
{
    g_autoptr(GHashTable) version = elf_file_find_symbols(file, SYMBOLS_EXPORTED, "_ZN2v88internal7Version");
    GHashTable *constants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_constant(constants, file, g_hash_table_lookup(version, "_ZN2v88internal7Version6major_E"),
                 g_strdup("major"));
    add_constant(constants, file, g_hash_table_lookup(version, "_ZN2v88internal7Version6minor_E"),
                 g_strdup("minor"));

    g_autoptr(GHashTable) symbols = elf_file_find_symbols(file, SYMBOLS_EXPORTED, "v8dbg_");
    GHashTableIter each;
    gpointer name, symbol;
    for (g_hash_table_iter_init(&each, symbols); g_hash_table_iter_next(&each, &name, &symbol);)
        add_constant(constants, file, symbol, short_name((const char *)name + strlen("v8dbg_")));
    return constants;
}

typedef struct {
    GHashTable *constants;
    const char *missing;
} Lookup;

static unsigned optional(const Lookup *lookup, const char *name, unsigned otherwise)
{
    gpointer value;
    return g_hash_table_lookup_extended(lookup->constants, name, NULL, &value) ? GPOINTER_TO_UINT(value)
                                                                               : otherwise;
}

static unsigned required(Lookup *lookup, const char *name)
{
    if (!g_hash_table_contains(lookup->constants, name))
        lookup->missing = name;
    return optional(lookup, name, 0);
}

static unsigned either(Lookup *lookup, const char *name, const char *older_name)
{
    return required(lookup, g_hash_table_contains(lookup->constants, name) ? name : older_name);
}

static void read_types(V8Layout *layout, Lookup *lookup)
{
    enum { FUNCTION_TYPES_BEFORE_V8_12 = 16 };
    layout->type.map = required(lookup, "type_Map");
    layout->type.shared = required(lookup, "type_SharedFunctionInfo");
    layout->type.shared_wrapper = optional(lookup, "type_SharedFunctionInfoWrapper", G_MAXUINT);
    layout->type.script = required(lookup, "type_Script");
    layout->type.scope_info = required(lookup, "type_ScopeInfo");
    layout->type.debug_info = required(lookup, "type_DebugInfo");
    layout->type.bytecode = required(lookup, "type_BytecodeArray");
    layout->type.interpreter_data = optional(lookup, "type_InterpreterData", G_MAXUINT);
    layout->type.code = required(lookup, "type_Code");
    layout->type.instructions = either(lookup, "type_InstructionStream", "type_Code");
    layout->type.first_function = either(lookup, "FirstJSFunctionType", "type_JSFunction");
    layout->type.last_function =
        optional(lookup, "LastJSFunctionType", layout->type.first_function + FUNCTION_TYPES_BEFORE_V8_12 - 1);
    layout->type.first_context = required(lookup, "FirstContextType");
}

static void read_offsets(V8Layout *layout, Lookup *lookup)
{
    layout->offset.function_shared = required(lookup, "class_JSFunction__shared");
    layout->offset.shared_name = required(lookup, "class_SharedFunctionInfo__name_or_scope_info");
    layout->offset.shared_script =
        either(lookup, "class_SharedFunctionInfo__script", "class_SharedFunctionInfo__script_or_debug_info");
    layout->offset.shared_literal_id = required(lookup, "class_SharedFunctionInfo__flags") + 4;
    layout->offset.shared_length = required(lookup, "class_SharedFunctionInfo__length");
    layout->offset.bytecode_data = required(lookup, "class_BytecodeArray__data");
    layout->offset.instructions_start =
        either(lookup, "class_InstructionStream__instruction_start", "class_Code__instruction_start");
    layout->offset.context_embedder_data = required(lookup, "native_context_embedder_data_offset");
    layout->scope_first_local = required(lookup, "scopeinfo_idx_first_vars");
    layout->baseline_kind = required(lookup, "CodeKindBaseline");
    layout->builtin_exit_marker = required(lookup, "frametype_BuiltinExitFrame") * 2;
    layout->stub_marker = required(lookup, "frametype_StubFrame") * 2;
}

char *v8_layout_init(V8Layout *layout, GHashTable *constants)
{
    Lookup lookup = {.constants = constants};
    int major = (int)optional(&lookup, "major", 0), minor = (int)optional(&lookup, "minor", 0);
    *layout = (V8Layout){0};
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
        if (versions[i].major == major && versions[i].minor == minor)
            layout->version = &versions[i];

    if (!layout->version)
        return g_strdup_printf(
            "JavaScript frames cannot be read from V8 %d.%d. Use Node 18, 20, 22, 24 or 26, "
            "or a newer looplag, or " V8_PERF_MAP_REMEDY ".",
            major, minor);
    if (optional(&lookup, "TaggedSize", 8) != 8)
        return g_strdup("JavaScript frames cannot be read from a V8 built with pointer compression. Use a "
                        "standard build of Node, or " V8_PERF_MAP_REMEDY ".");
    read_types(layout, &lookup);
    read_offsets(layout, &lookup);
    if (lookup.missing)
        return g_strdup_printf(
            "JavaScript frames cannot be read: this build lacks the symbol v8dbg_%s. Use a "
            "standard build of Node, or " V8_PERF_MAP_REMEDY ".",
            lookup.missing);
    return NULL;
}

/* The table is not exported from V8 13 on, so it is known by how its first two rows begin: four prefixes,
 * and then the debug breaks with no operand, one, two and so on. */
GBytes *v8_read_bytecode_sizes(const ElfFile *file)
{
    static const uint8_t narrow[] = {1, 1, 1, 1, 1, 2, 3, 4, 5}, wide[] = {1, 1, 1, 1, 1, 3, 5, 7, 9};
    enum { MAX_ROW = 256, CHUNK = 65536, MAX_SECTION = 256 << 20 };
    uint8_t chunk[CHUNK + 3 * MAX_ROW];
    GElf_Shdr section;
    if (!elf_file_section(file, ".rodata", &section) || section.sh_size > MAX_SECTION)
        return NULL;

    for (uint64_t at = 0; at < section.sh_size; at += CHUNK) {
        size_t size = MIN(sizeof chunk, section.sh_size - at);
        if (!elf_file_read(file, section.sh_addr + at, chunk, size))
            return NULL;
        const uint8_t *first = chunk, *end = chunk + size;
        for (; (first = memmem(first, (size_t)(end - first), narrow, sizeof narrow)); first++) {
            const uint8_t *second =
                end - first >= 3 * MAX_ROW ? memmem(first, MAX_ROW + sizeof wide, wide, sizeof wide) : NULL;
            if (second)
                return g_bytes_new(first, 3 * (size_t)(second - first));
        }
    }
    return NULL;
}
