#include "target/address_space.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "target/descriptor.h"

#define MAX_MODULES 2048
/* Files that no process maps any longer are kept up to this many, for the next `sh`. */
#define MAX_IDLE_FILES 32
/* Reading the maps takes the target's mmap lock: after a few free readings, do so at most 1% of the time. */
#define FREE_REFRESHES 8
#define REFRESH_PAUSE_FACTOR 100

typedef struct {
    ElfFile *file;
    guint users;
    guint64 last_use;
} CachedFile;

struct ElfCache {
    GHashTable *files; /* from an identity to CachedFile */
    guint64 clock;
    ElfFile *vdso;
};

typedef struct {
    Module module;
    CachedFile *cached;
} HeldModule;

struct AddressSpace {
    ElfCache *cache;
    const Process *process;
    GArray *mappings;   /* ascending */
    GPtrArray *modules; /* of HeldModule */
    guint refreshes;
    gint64 next_refresh_us;
};

static void cached_file_free(gpointer data)
{
    elf_file_unref(((CachedFile *)data)->file);
    g_free(data);
}

/* Every 64-bit process has the same vdso, so ours stands for the target's. */
static ElfFile *copy_vdso(void)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0 && write(fd, image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)) < 0) {
        close(fd);
        return NULL;
    }
    return elf_file_new(fd);
}

ElfCache *elf_cache_new(void)
{
    ElfCache *cache = g_new0(ElfCache, 1);
    cache->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, cached_file_free);
    cache->vdso = copy_vdso();
    return cache;
}

void elf_cache_free(ElfCache *cache)
{
    if (!cache)
        return;
    g_hash_table_unref(cache->files);
    elf_file_unref(cache->vdso);
    g_free(cache);
}

/* Takes the descriptor. */
static CachedFile *elf_cache_acquire(ElfCache *cache, int fd)
{
    g_auto(Descriptor) owned = fd;
    struct stat status;
    if (owned < 0 || fstat(owned, &status) != 0)
        return NULL;
    g_autofree char *identity =
        g_strdup_printf("%lx %lx %ld %ld.%ld", status.st_dev, status.st_ino, status.st_size,
                        status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    CachedFile *cached = g_hash_table_lookup(cache->files, identity);
    if (!cached) {
        cached = g_new0(CachedFile, 1);
        cached->file = elf_file_new(g_steal_fd(&owned));
        g_hash_table_insert(cache->files, g_steal_pointer(&identity), cached);
    }
    cached->users++;
    return cached;
}

static gboolean is_long_idle(gpointer identity G_GNUC_UNUSED, gpointer value, gpointer cache)
{
    const CachedFile *cached = value;
    return cached->users == 0 && ((ElfCache *)cache)->clock - cached->last_use >= MAX_IDLE_FILES;
}

static void module_free(ElfCache *cache, HeldModule *held)
{
    if (held->cached && --held->cached->users == 0)
        held->cached->last_use = ++cache->clock;
    g_free(held->module.path);
    g_free((char *)held->module.name);
    g_free(held);
}

static uint64_t page_start(uint64_t address)
{
    return address - address % (uint64_t)getpagesize();
}

static uint64_t mapping_bias(const ElfFile *file, const MapsLine *line)
{
    size_t count = 0;
    const GElf_Phdr *segments = file ? elf_file_segments(file, &count) : NULL;
    for (const GElf_Phdr *segment = segments; count > 0; segment++, count--)
        if (segment->p_flags & PF_X && line->offset >= page_start(segment->p_offset) &&
            line->offset < segment->p_offset + segment->p_filesz)
            return line->start - (line->offset - segment->p_offset + segment->p_vaddr);
    return line->start - line->offset;
}

/* The loader maps a file's first segment too, which tells its mapping from a second one of the code alone. */
static bool is_load_bias(const ElfFile *file, uint64_t bias, const MapsLine *file_start)
{
    size_t count = 0;
    const GElf_Phdr *segments = file ? elf_file_segments(file, &count) : NULL;
    return count > 0 && file_start->start == bias + page_start(segments[0].p_vaddr);
}

static bool is_executable_of(const Process *process, const char *path)
{
    g_autofree char *executable = process_read_link(process, "exe");
    if (executable)
        proc_strip_deleted(executable);
    return g_strcmp0(executable, path) == 0;
}

static Module *find_or_add_module(AddressSpace *space, const MapsLine *line)
{
    for (guint i = 0; i < space->modules->len; i++) {
        Module *module = space->modules->pdata[i];
        /* By inode alone if it is where it was: the file may have been renamed. */
        const Mapping *before = module->inode == line->inode ? address_space_find(space, line->start) : NULL;
        if (module->inode == line->inode &&
            ((before && before->module == module) || g_str_has_suffix(line->path, module->path)))
            return module;
    }
    if (space->modules->len == MAX_MODULES)
        return NULL;

    HeldModule *held = g_new0(HeldModule, 1);
    Module *module = &held->module;
    module->path = process_inner_path(space->process, line->path);

    module->inode = line->inode;
    module->is_main = is_executable_of(space->process, line->path);
    module->name = module->is_main ? process_program(space->process) : g_path_get_basename(module->path);
    if (line->inode)
        held->cached = elf_cache_acquire(space->cache, process_open_mapped(space->process, line));
    module->file = held->cached ? held->cached->file : line->inode ? NULL : space->cache->vdso;
    module->is_static = module->is_main && module->file && !elf_file_section(module->file, ".interp", NULL);
    module->bias = mapping_bias(module->file, line);
    g_ptr_array_add(space->modules, held);
    return module;
}

static GArray *parse_mappings(AddressSpace *space, char *text)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    MapsLine line, file_start = {0};
    for (char *row; (row = strsep(&text, "\n"));) {
        if (!proc_parse_maps_line(row, &line))
            continue;
        if (line.inode && line.offset == 0 && line.inode != file_start.inode)
            file_start = line;
        Mapping mapping = {.start = line.start, .end = line.end, .executable = line.executable};
        bool is_code = line.executable && (line.inode || strcmp(line.path, "[vdso]") == 0);
        Module *module = is_code ? find_or_add_module(space, &line) : NULL;
        if (module) {
            mapping.module = module;
            mapping.bias = mapping_bias(module->file, &line);
            if (is_load_bias(module->file, mapping.bias, &file_start))
                module->bias = mapping.bias;
        }
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

bool address_space_refresh(AddressSpace *space)
{
    gint64 start_us = g_get_monotonic_time();
    if (space->refreshes >= FREE_REFRESHES && start_us < space->next_refresh_us)
        return false;
    g_autoptr(GString) text = process_read_proc(space->process, "maps");
    gint64 end_us = g_get_monotonic_time();
    space->refreshes++;
    space->next_refresh_us = end_us + MIN((end_us - start_us) * REFRESH_PAUSE_FACTOR, G_USEC_PER_SEC);
    if (!text || text->len == 0)
        return false;
    GArray *mappings = parse_mappings(space, text->str);
    g_array_unref(space->mappings);
    space->mappings = mappings;
    return true;
}

AddressSpace *address_space_new(ElfCache *cache, const Process *process)
{
    AddressSpace *space = g_new0(AddressSpace, 1);
    space->cache = cache;
    space->process = process;
    space->mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    space->modules = g_ptr_array_new();
    address_space_refresh(space);
    return space;
}

void address_space_free(AddressSpace *space)
{
    if (!space)
        return;
    for (guint i = 0; i < space->modules->len; i++)
        module_free(space->cache, space->modules->pdata[i]);
    g_hash_table_foreach_remove(space->cache->files, is_long_idle, space->cache);
    g_ptr_array_unref(space->modules);
    g_array_unref(space->mappings);
    g_free(space);
}

const GPtrArray *address_space_modules(const AddressSpace *space)
{
    return space->modules;
}

static int compare_with_mapping(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Mapping *mapping = element;
    return (address >= mapping->end) - (address < mapping->start);
}

const Mapping *address_space_find(const AddressSpace *space, uint64_t address)
{
    if (space->mappings->len == 0)
        return NULL;
    return bsearch(&address, space->mappings->data, space->mappings->len, sizeof(Mapping),
                   compare_with_mapping);
}
