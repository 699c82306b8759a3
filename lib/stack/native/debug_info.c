#include "stack/native/debug_info.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "target/descriptor.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define SMALL_SECTION_BYTES 512

typedef struct {
    ElfFile *file; /* NULL if none was found */
} Separate;

typedef struct {
    Dwarf *dwarf;
    ElfFile *shared_file; /* what dwz moved out of several files */
    Dwarf *shared;
} DebugInfo;

static size_t read_small_section(const ElfFile *file, const char *name, char bytes[SMALL_SECTION_BYTES])
{
    GElf_Shdr header;
    if (!elf_file_section(file, name, &header) || header.sh_size >= SMALL_SECTION_BYTES ||
        !descriptor_read_at(elf_file_descriptor(file), header.sh_offset, bytes, header.sh_size))
        return 0;
    bytes[header.sh_size] = '\0';
    return header.sh_size;
}

static char *to_hex(const void *bytes, size_t size)
{
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(hex, FALSE);
}

static char *build_id(const ElfFile *file)
{
    const size_t id_offset = sizeof(Elf64_Nhdr) + sizeof "GNU";
    char note[SMALL_SECTION_BYTES];
    size_t size = read_small_section(file, ".note.gnu.build-id", note);
    return size > id_offset ? to_hex(note + id_offset, size - id_offset) : NULL;
}

/* The debug file of another build would give wrong names, so the ids must agree. */
static ElfFile *open_build(const Process *process, const char *path, const char *id)
{
    g_autoptr(ElfFile) file = elf_file_new(process_open_file(process, path));
    g_autofree char *found = file ? build_id(file) : NULL;
    return g_strcmp0(found, id) == 0 ? g_steal_pointer(&file) : NULL;
}

static ElfFile *open_by_id(const Process *process, const char *id)
{
    g_autofree char *path = g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
    return open_build(process, path, id);
}

static ElfFile *find_separate(const Process *process, const Module *module)
{
    g_autofree char *id = build_id(module->file);
    ElfFile *file = id ? open_by_id(process, id) : NULL;
    char link[SMALL_SECTION_BYTES];
    if (file || !id || read_small_section(module->file, ".gnu_debuglink", link) == 0)
        return file;

    g_autofree char *directory = g_path_get_dirname(module->path);
    const char *const places[][2] = {{directory, "."}, {directory, ".debug"}, {DEBUG_ROOT, directory}};
    for (size_t i = 0; !file && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(places[i][0], places[i][1], link, NULL);
        file = open_build(process, path, id);
    }
    return file;
}

static void separate_free(gpointer separate)
{
    elf_file_unref(((Separate *)separate)->file);
    g_free(separate);
}

ElfFile *debug_file_with(const Process *process, const Module *module, const char *section)
{
    if (elf_file_section(module->file, section, NULL))
        return module->file;
    Separate *separate = elf_file_get_data(module->file, "separate debug file");
    if (!separate) {
        separate = g_new(Separate, 1);
        separate->file = find_separate(process, module);
        elf_file_set_data(module->file, "separate debug file", separate, separate_free);
    }
    return separate->file && elf_file_section(separate->file, section, NULL) ? separate->file : NULL;
}

/* libdw reads and unpacks every debug section when it opens a file. */
static Dwarf *begin_dwarf(const ElfFile *file)
{
    return file && elf_file_sections_fit(file, "debug", DEBUG_INFO_MAX_BYTES)
               ? dwarf_begin_elf(elf_file_handle(file), DWARF_C_READ, NULL)
               : NULL;
}

/* Left to itself, libdw would open the path that the target gives, in our root and be it a FIFO. */
static bool attach_shared(const Process *process, DebugInfo *info)
{
    const char *path;
    const void *id_bytes;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &path, &id_bytes);
    if (id_size <= 0 || id_size > SMALL_SECTION_BYTES)
        return id_size == 0;
    g_autofree char *id = to_hex(id_bytes, (size_t)id_size);
    info->shared_file = open_build(process, path, id);
    if (!info->shared_file)
        info->shared_file = open_by_id(process, id);
    info->shared = begin_dwarf(info->shared_file);
    if (!info->shared || dwelf_dwarf_gnu_debugaltlink(info->shared, &path, &id_bytes) != 0)
        return false;
    dwarf_setalt(info->dwarf, info->shared);
    return true;
}

static void debug_info_free(gpointer data)
{
    DebugInfo *info = data;
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    elf_file_unref(info->shared_file);
    g_free(info);
}

Dwarf *debug_info_open(const Process *process, ElfFile *file)
{
    DebugInfo *info = elf_file_get_data(file, "debug info");
    if (!info) {
        info = g_new0(DebugInfo, 1);
        info->dwarf = begin_dwarf(file);
        if (info->dwarf && !attach_shared(process, info))
            dwarf_end(g_steal_pointer(&info->dwarf));
        elf_file_set_data(file, "debug info", info, debug_info_free);
    }
    return info->dwarf;
}
