#include "stack/native/lines.h"

#include <dwarf.h>

#include "model/frame.h"
#include "stack/native/debug_info.h"
#include "stack/native/functions.h"

#define MAX_NESTING 64
#define MAX_RANGES (4U << 20)
#define MAX_VISITS (16 << 20)

typedef struct {
    uint64_t start, end;
    Dwarf_Off die;
} Range;

/* Our own indexes. libdw's of units needs .debug_aranges, which clang leaves out, and dwarf_getscopes goes
 * through a whole unit for each address, yet misses functions inside namespaces. */
typedef struct {
    Dwarf *dwarf;
    GArray *units;         /* of Range */
    GHashTable *functions; /* from a unit's offset to the same */
} Index;

static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
    Range range = {.die = dwarf_dieoffset(die)};
    Dwarf_Addr base;
    ptrdiff_t next = 0;
    while (ranges->len < MAX_RANGES && (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0)
        if (range.start > 1) /* where the linker puts code that it has discarded */
            g_array_append_val(ranges, range);
}

static bool find_die(const Index *index, const GArray *ranges, uint64_t address, Dwarf_Die *die)
{
    for (guint i = 0; i < ranges->len; i++) {
        const Range *range = &g_array_index(ranges, Range, i);
        if (address >= range->start && address < range->end)
            return dwarf_offdie(index->dwarf, range->die, die) != NULL;
    }
    return false;
}

static void index_free(gpointer data)
{
    Index *index = data;
    g_array_unref(index->units);
    g_hash_table_unref(index->functions);
    g_free(index);
}

static Index *index_of(const Process *process, const Module *module)
{
    ElfFile *file = debug_file_with(process, module, ".debug_info");
    Index *index = file ? elf_file_get_data(file, "line index") : NULL;
    Dwarf *dwarf = file ? debug_info_open(process, file) : NULL;
    if (index || !dwarf)
        return index;
    index = g_new(Index, 1);
    index->dwarf = dwarf;
    index->units = g_array_new(FALSE, FALSE, sizeof(Range));
    index->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0 && unit.addr;)
        add_ranges(index->units, &unit);
    elf_file_set_data(file, "line index", index, index_free);
    return index;
}

/* A definition can lie inside a namespace, a class, or as a lambda's does inside another function. */
static const GArray *functions_of(Index *index, Dwarf_Die *unit)
{
    gpointer key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
    GArray *functions = g_hash_table_lookup(index->functions, key);
    if (functions)
        return functions;
    functions = g_array_new(FALSE, FALSE, sizeof(Range));
    g_hash_table_insert(index->functions, key, functions);
    Dwarf_Die path[MAX_NESTING] = {*unit};
    int depth = 0, visits = 0;
    do {
        if (dwarf_tag(&path[depth]) == DW_TAG_subprogram)
            add_ranges(functions, &path[depth]);
        if (depth + 1 < MAX_NESTING && dwarf_child(&path[depth], &path[depth + 1]) == 0)
            depth++;
        else
            while (depth > 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
                depth--;
    } while (depth > 0 && ++visits < MAX_VISITS);
    return functions;
}

static bool enter_child_at(Dwarf_Die *die, uint64_t address)
{
    int status = dwarf_child(die, die);
    while (status == 0 && dwarf_haspc(die, address) <= 0)
        status = dwarf_siblingof(die, die);
    return status == 0;
}

/* Appends the inlined calls around the address, outermost first. */
static void find_inlined(Index *index, Dwarf_Die *unit, uint64_t address, GArray *inlined)
{
    Dwarf_Die die;
    if (!find_die(index, functions_of(index, unit), address, &die))
        return;
    while (inlined->len < STACK_MAX_FRAMES && enter_child_at(&die, address))
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
            g_array_append_val(inlined, die);
}

static char *full_path(Dwarf_Die *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    bool is_anchored = g_path_is_absolute(path) || (directory && g_path_is_absolute(directory));
    return is_anchored ? g_canonicalize_filename(path, g_path_is_absolute(path) ? "/" : directory)
                       : g_strdup(path);
}

static char *inlined_name(Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    if (!name)
        name = dwarf_diename(call);
    return name ? function_readable_name(name) : g_strdup("(inlined)");
}

static SourceLine call_position(Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file_index, line;
    Dwarf_Files *files;
    const char *path = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file_index) == 0 &&
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0 && (path = dwarf_filesrc(files, file_index, NULL, NULL)))
        return (SourceLine){.file = full_path(unit, path), .line = (uint32_t)line};
    return (SourceLine){.file = g_strdup("")};
}

static void source_line_clear(gpointer data)
{
    g_free(((SourceLine *)data)->function);
    g_free(((SourceLine *)data)->file);
}

GArray *source_lines(const Process *process, const Module *module, uint64_t address)
{
    Dwarf_Die unit;
    Index *index = index_of(process, module);
    Dwarf_Line *row =
        index && find_die(index, index->units, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;
    const char *path = dwarf_linesrc(row, NULL, NULL);
    int line;
    if (!path || dwarf_lineno(row, &line) != 0)
        return NULL;

    g_autoptr(GArray) inlined = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    find_inlined(index, &unit, address, inlined);
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(SourceLine));
    g_array_set_clear_func(lines, source_line_clear);
    SourceLine position = {.file = full_path(&unit, path), .line = (uint32_t)line};
    for (guint i = inlined->len; i > 0; i--) {
        Dwarf_Die *call = &g_array_index(inlined, Dwarf_Die, i - 1);
        position.function = inlined_name(call);
        g_array_append_val(lines, position);
        position = call_position(&unit, call);
    }
    return g_array_append_val(lines, position);
}
