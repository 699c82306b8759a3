#include "stack/native/lines.h"

#include <dwarf.h>

#include "stack/native/debug_info.h"
#include "stack/native/functions.h"

#define MAX_NESTING 64
#define MAX_RANGES (4U << 20)

typedef struct {
    uint64_t start, end;
    Dwarf_Off unit;
} UnitRange;

/* Our own index, because libdw's needs .debug_aranges, which clang leaves out. */
static GArray *unit_ranges(ElfFile *file, Dwarf *dwarf)
{
    GArray *ranges = elf_file_get_data(file, "unit ranges");
    if (ranges)
        return ranges;
    ranges = g_array_new(FALSE, FALSE, sizeof(UnitRange));
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0 && unit.addr;) {
        UnitRange range = {.unit = dwarf_dieoffset(&unit)};
        Dwarf_Addr base;
        for (ptrdiff_t next = 0; ranges->len < MAX_RANGES &&
                                 (next = dwarf_ranges(&unit, next, &base, &range.start, &range.end)) > 0;)
            if (range.start > 1) /* where the linker puts code that it has discarded */
                g_array_append_val(ranges, range);
    }
    elf_file_set_data(file, "unit ranges", ranges, (GDestroyNotify)g_array_unref);
    return ranges;
}

static bool find_unit(const Process *process, const Module *module, uint64_t address, Dwarf_Die *unit)
{
    ElfFile *file = debug_file_with(process, module, ".debug_info");
    Dwarf *dwarf = file ? debug_info_open(process, file) : NULL;
    const GArray *ranges = dwarf ? unit_ranges(file, dwarf) : NULL;
    for (guint i = 0; ranges && i < ranges->len; i++) {
        const UnitRange *range = &g_array_index(ranges, UnitRange, i);
        if (address >= range->start && address < range->end)
            return dwarf_offdie(dwarf, range->unit, unit) != NULL;
    }
    return false;
}

/* Appends the inlined calls around the address, outermost first. dwarf_getscopes would miss functions inside
 * namespaces, and those inlined from another unit. */
static void find_inlined(Dwarf_Die *unit, uint64_t address, GArray *inlined)
{
    Dwarf_Die path[MAX_NESTING];
    int depth = 0, floor = 0;
    bool has_next = dwarf_child(unit, &path[0]) == 0;
    while (has_next) {
        Dwarf_Die *die = &path[depth];
        int tag = dwarf_tag(die);
        bool covers = dwarf_haspc(die, address) > 0;
        if (covers && tag == DW_TAG_inlined_subroutine)
            g_array_append_val(inlined, *die);
        if (covers)
            floor = depth + 1;
        /* A function's definition can lie inside a namespace, a class, or as a lambda's another function. */
        bool may_hold_it = covers || floor == 0;
        if (may_hold_it && depth + 1 < MAX_NESTING && dwarf_child(die, &path[depth + 1]) == 0) {
            depth++;
            continue;
        }
        while (depth >= floor && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
        has_next = depth >= floor;
    }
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
    Dwarf_Line *row = find_unit(process, module, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;
    const char *path = dwarf_linesrc(row, NULL, NULL);
    int line;
    if (!path || dwarf_lineno(row, &line) != 0)
        return NULL;

    g_autoptr(GArray) inlined = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    find_inlined(&unit, address, inlined);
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
