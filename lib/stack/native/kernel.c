#include "stack/native/kernel.h"

#include <stdio.h>
#include <string.h>

#include "stack/native/patterns.h"
#include "target/proc_text.h"

#define MAX_DEPTH 128
#define MAX_CACHED 4096
/* kallsyms gives no sizes. A pc further than this from a name is in code loaded since. */
#define MAX_FUNCTION_BYTES 65536

typedef struct {
    uint64_t address;
    uint32_t name_offset;
} __attribute__((packed)) Symbol;

typedef struct {
    Frame *frame;
    bool is_probe, is_interrupt_entry;
} KernelSite;

struct KernelSymbols {
    FILE *unread;
    GArray *symbols; /* ascending */
    GString *names;
    GHashTable *sites; /* from a pc to KernelSite */
};

static void kernel_site_free(gpointer site)
{
    frame_unref(((KernelSite *)site)->frame);
    g_free(site);
}

KernelSymbols *kernel_symbols_new(int kallsyms_fd)
{
    KernelSymbols *symbols = g_new0(KernelSymbols, 1);
    symbols->unread = kallsyms_fd < 0 ? NULL : fdopen(kallsyms_fd, "r");
    symbols->symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    symbols->names = g_string_new(NULL);
    symbols->sites = g_hash_table_new_full(NULL, NULL, NULL, kernel_site_free);
    return symbols;
}

void kernel_symbols_free(KernelSymbols *symbols)
{
    if (!symbols)
        return;
    g_clear_pointer(&symbols->unread, fclose);
    g_array_unref(symbols->symbols);
    g_string_free(symbols->names, TRUE);
    g_hash_table_unref(symbols->sites);
    g_free(symbols);
}

static gint compare_symbols(gconstpointer a, gconstpointer b)
{
    const Symbol *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

static void load(KernelSymbols *symbols)
{
    char line[1024];
    unsigned hidden = 0;
    while (hidden < 100 && fgets(line, sizeof line, symbols->unread)) {
        uint64_t address;
        const char *name;
        if (!proc_parse_kallsyms_line(line, &address, &name) || g_str_has_prefix(name, "__pfx_"))
            continue;
        hidden += address == 0;
        Symbol symbol = {address, (uint32_t)symbols->names->len};
        g_array_append_val(symbols->symbols, symbol);
        g_string_append_len(symbols->names, name, (gssize)strcspn(name, "."));
        g_string_append_c(symbols->names, '\0');
    }
    g_clear_pointer(&symbols->unread, fclose);
    g_array_sort(symbols->symbols, compare_symbols);
}

static const char *name_at(const KernelSymbols *symbols, uint64_t pc)
{
    const Symbol *found = NULL;
    for (guint low = 0, high = symbols->symbols->len; low < high;) {
        guint middle = low + (high - low) / 2;
        const Symbol *symbol = &g_array_index(symbols->symbols, Symbol, middle);
        if (symbol->address <= pc) {
            found = symbol;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found && pc - found->address < MAX_FUNCTION_BYTES ? symbols->names->str + found->name_offset
                                                             : NULL;
}

static const KernelSite *site_at(KernelSymbols *symbols, uint64_t pc)
{
    static const char *const probe[] = {"bpf_*",        "__bpf_*",        "___bpf_*",   "__traceiter_*",
                                        "perf_trace_*", "trace_call_bpf", "__schedule", NULL};
    static const char *const interrupt_entries[] = {"asm_sysvec_*", "asm_common_interrupt", "el?*_64_irq",
                                                    NULL};
    KernelSite *site = g_hash_table_lookup(symbols->sites, GSIZE_TO_POINTER(pc));
    if (site)
        return site;
    site = g_new0(KernelSite, 1);
    const char *name = name_at(symbols, pc);
    site->is_probe = !name || matches_any(probe, name);
    site->is_interrupt_entry = name && matches_any(interrupt_entries, name);
    if (name)
        site->frame = frame_new(
            &(Frame){.function = name, .file = "", .kind = FRAME_KERNEL, .precision = PRECISION_FUNCTION});
    g_hash_table_insert(symbols->sites, GSIZE_TO_POINTER(pc), site);
    return site;
}

void kernel_frames(KernelSymbols *symbols, const uint64_t *pcs, size_t depth, GPtrArray *frames)
{
    if (depth > 0 && symbols->unread)
        load(symbols);
    if (g_hash_table_size(symbols->sites) >= MAX_CACHED)
        g_hash_table_remove_all(symbols->sites);

    const KernelSite *sites[MAX_DEPTH];
    size_t first = 0;
    depth = MIN(depth, MAX_DEPTH);
    for (size_t i = 0; i < depth; i++) {
        /* All are return addresses, but for the one that an interrupt came at. */
        sites[i] = site_at(symbols, pcs[i] - (i > 0 && !sites[i - 1]->is_interrupt_entry));
        if (sites[i]->is_interrupt_entry && first == 0)
            first = i + 1;
    }
    while (first < depth && sites[first]->is_probe)
        first++;
    for (size_t i = first; i < depth; i++)
        if (sites[i]->frame)
            g_ptr_array_add(frames, frame_ref(sites[i]->frame));
}
