#include "stack/native/site.h"

#include <inttypes.h>

#include "stack/native/cfi.h"
#include "stack/native/functions.h"
#include "stack/native/lines.h"
#include "stack/native/owner.h"

#define MAX_SITES_PER_FILE 8192

CodeSite *code_site_new(void)
{
    CodeSite *site = g_rc_box_new0(CodeSite);
    site->frames = g_ptr_array_new_with_free_func(frame_unref);
    return site;
}

static void code_site_clear(gpointer site)
{
    g_ptr_array_unref(((CodeSite *)site)->frames);
}

void code_site_unref(gpointer site)
{
    if (site)
        g_rc_box_release_full(site, code_site_clear);
}

const Frame *code_site_function(const CodeSite *site)
{
    return site->frames->pdata[site->frames->len - 1];
}

static void add_frame(CodeSite *site, const Module *module, FrameOwner owner, const char *function,
                      const SourceLine *source)
{

    if (owner != OWNER_SYSTEM &&
        is_toolchain_function(function, source ? source->file : NULL, module->is_static))
        owner = OWNER_SYSTEM;
    Frame fields = {
        .function = function,
        .file = source ? source->file : module->name,
        .line = source ? source->line : 0,
        .kind = FRAME_NATIVE,
        .owner = owner,
        .precision = source && source->line ? PRECISION_LINE : PRECISION_FUNCTION,
    };
    g_ptr_array_add(site->frames, frame_new(&fields));
}

static bool is_in_plt(const ElfFile *file, uint64_t address)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    GElf_Shdr header;
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        if (elf_file_section(file, sections[i], &header) && address - header.sh_addr < header.sh_size)
            return true;
    return false;
}

static char *offset_name(const Module *module, uint64_t address)
{
    return g_strdup_printf("%s+0x%" PRIx64, module->name, address);
}

static CodeSite *name_site(const Process *process, const Module *module, FrameOwner owner, uint64_t start,
                           const GArray *lines)
{
    CodeSite *site = code_site_new();
    if (is_in_plt(module->file, start)) {
        add_frame(site, module, OWNER_SYSTEM, PLT_FUNCTION, NULL);
        return site;
    }
    g_autofree char *name = function_name(function_table_of(process, module), start);
    if (!name)
        name = offset_name(module, start);
    if (module->is_main && start == elf_file_entry(module->file))
        owner = OWNER_SYSTEM;
    for (guint i = 0; lines && i < lines->len; i++) {
        const SourceLine *source = &g_array_index(lines, SourceLine, i);
        add_frame(site, module, owner, source->function ? source->function : name, source);
    }
    if (!lines)
        add_frame(site, module, owner, name, NULL);
    site->known = known_function(name);
    return site;
}

static uint64_t start_of(const Process *process, const Module *module, uint64_t address)
{
    uint64_t start = function_start(function_table_of(process, module), address);
    if (!start)
        start = cfi_function_start(cfi_table_of(process, module), address);
    return start ? start : address;
}

/* One file can be the system's in one process and the program's in another. */
static gpointer site_key(uint64_t address, FrameOwner owner, bool is_whole_function)
{
    return GSIZE_TO_POINTER((address * OWNER_COUNT + owner) * 2 + is_whole_function);
}

static CodeSite *keep(GHashTable *sites, gpointer key, CodeSite *site)
{
    if (g_hash_table_size(sites) == MAX_SITES_PER_FILE)
        g_hash_table_remove_all(sites);
    g_hash_table_insert(sites, key, g_rc_box_acquire(site));
    return site;
}

static CodeSite *cached_site(GHashTable *sites, gpointer key)
{
    CodeSite *site = g_hash_table_lookup(sites, key);
    return site ? g_rc_box_acquire(site) : NULL;
}

/* With no file there is no telling where a function starts, so all of the module is one frame. */
static CodeSite *unreadable_site(const Module *module, FrameOwner owner)
{
    CodeSite *site = code_site_new();
    Frame fields = {
        .function = UNRESOLVED_FUNCTION,
        .file = module->name,
        .kind = FRAME_NATIVE,
        .owner = owner,
        .precision = PRECISION_UNRESOLVED,
    };
    g_ptr_array_add(site->frames, frame_new(&fields));
    return site;
}

CodeSite *code_site_of(const Process *process, const NativeFrame *frame, FrameOwner owner)
{
    const Module *module = frame->module;
    if (!module->file)
        return unreadable_site(module, owner);
    GHashTable *sites = elf_file_get_data(module->file, "sites");
    if (!sites) {
        sites = g_hash_table_new_full(NULL, NULL, NULL, code_site_unref);
        elf_file_set_data(module->file, "sites", sites, (GDestroyNotify)g_hash_table_unref);
    }
    gpointer key = site_key(frame->address, owner, frame->is_inferred);
    CodeSite *site = cached_site(sites, key);
    if (site)
        return site;

    /* Nobody fixes a line of libc, and its debug information would take more memory than all else. */
    bool wants_lines = owner != OWNER_SYSTEM && !frame->is_inferred;
    g_autoptr(GArray) lines = wants_lines ? source_lines(process, module, frame->address) : NULL;
    uint64_t start = start_of(process, module, frame->address);
    if (lines)
        return keep(sites, key, name_site(process, module, owner, start, lines));
    site = cached_site(sites, site_key(start, owner, true));
    if (!site)
        site = keep(sites, site_key(start, owner, true), name_site(process, module, owner, start, NULL));
    return keep(sites, key, site);
}
