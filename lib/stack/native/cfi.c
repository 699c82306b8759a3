#include "stack/native/cfi.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "stack/native/debug_info.h"

#define MAX_RULES 2048
#define MAX_OPS 128

struct CfiTable {
    const ElfFile *file;
    Dwarf_CFI *eh_frame, *debug_frame;
    GHashTable *rules; /* from an address to CfiRule, or to NULL */
};

static void cfi_table_free(gpointer data)
{
    CfiTable *table = data;
    g_hash_table_unref(table->rules);
    dwarf_cfi_end(table->eh_frame);
    g_free(table);
}

/* Where sections fail it, libdw goes by this header and reads the whole file. Only libelf's copy changes. */
static void hide_eh_frame_segment(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME)
            gelf_update_phdr(elf, i, &(GElf_Phdr){.p_type = PT_NULL});
}

static Dwarf_CFI *open_eh_frame(const ElfFile *file)
{
    Elf *elf = elf_file_handle(file);
    struct stat status;
    if (!elf_nextscn(elf, NULL)) {
        bool fits = fstat(elf_file_descriptor(file), &status) == 0 && status.st_size <= DEBUG_INFO_MAX_BYTES;
        return fits ? dwarf_getcfi_elf(elf) : NULL;
    }
    hide_eh_frame_segment(elf);
    return elf_file_sections_fit(file, ".eh_frame", DEBUG_INFO_MAX_BYTES) ? dwarf_getcfi_elf(elf) : NULL;
}

CfiTable *cfi_table_of(const Process *process, const Module *module)
{
    CfiTable *table = elf_file_get_data(module->file, "cfi");
    if (table)
        return table;
    table = g_new0(CfiTable, 1);
    table->file = module->file;
    table->rules = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    table->eh_frame = open_eh_frame(module->file);
    /* Go keeps frame pointers, and its debug information is large. */
    ElfFile *debug = elf_file_is_go(module->file) ? NULL : debug_file_with(process, module, ".debug_frame");
    if (debug)
        table->debug_frame = dwarf_getcfi(debug_info_open(process, debug));
    elf_file_set_data(module->file, "cfi", table, cfi_table_free);
    return table;
}

static bool keep_ops(CfiRule *rule, size_t *used, CfiExpression *expression, const Dwarf_Op *ops,
                     size_t count)
{
    if (count == 0 || count > MAX_OPS - *used)
        return false;
    memcpy(rule->ops + *used, ops, count * sizeof *ops);
    expression->first = (uint8_t)*used;
    expression->count = (uint8_t)count;
    *used += count;
    return true;
}

static CfiRule *rule_from(Dwarf_Frame *frame)
{
    g_autofree CfiRule *rule = g_malloc0(sizeof(CfiRule) + MAX_OPS * sizeof(Dwarf_Op));
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
    Dwarf_Op *ops, simple[3];
    size_t count, used = 0;
    if (return_register < 0 || return_register >= REGISTER_COUNT ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 || !keep_ops(rule, &used, &rule->cfa, ops, count))
        return NULL;
    rule->return_register = (uint8_t)return_register;

    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (dwarf_frame_register(frame, number, simple, &ops, &count) != 0)
            return NULL;
        /* Any other "undefined" register keeps its value: libdw's defaults leave out rbx. */
        if (count == 0 && ops && number == return_register)
            rule->is_outermost = true;
        if (count > 0 && keep_ops(rule, &used, &rule->saved[rule->saved_count], ops, count))
            rule->saved[rule->saved_count++].target = (uint8_t)number;
    }
    return g_memdup2(rule, sizeof(CfiRule) + used * sizeof(Dwarf_Op));
}

static CfiRule *read_rule(Dwarf_CFI *cfi, uint64_t address)
{
    g_autofree Dwarf_Frame *frame = NULL;
    return cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0 ? rule_from(frame) : NULL;
}

const CfiRule *cfi_rule(CfiTable *table, uint64_t address)
{
    gpointer rule;
    if (g_hash_table_lookup_extended(table->rules, GSIZE_TO_POINTER(address), NULL, &rule))
        return rule;
    rule = read_rule(table->eh_frame, address);
    if (!rule)
        rule = read_rule(table->debug_frame, address);
    if (g_hash_table_size(table->rules) == MAX_RULES)
        g_hash_table_remove_all(table->rules);
    g_hash_table_insert(table->rules, GSIZE_TO_POINTER(address), rule);
    return rule;
}

/* libdw tells the range of a row, and not of its function, so this searches the linker's index. */
uint64_t cfi_function_start(CfiTable *table, uint64_t address)
{
    struct {
        uint8_t version, pointer_encoding, count_encoding, entry_encoding;
        int32_t eh_frame;
        uint32_t count;
    } index;
    GElf_Shdr section;
    g_autofree CfiRule *covered = read_rule(table->eh_frame, address);
    if (!covered || !elf_file_section(table->file, ".eh_frame_hdr", &section) ||
        !elf_file_read(table->file, section.sh_addr, &index, sizeof index) ||
        index.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return 0;

    uint64_t found = 0;
    for (uint64_t low = 0, high = index.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        int32_t entry[2];
        if (!elf_file_read(table->file, section.sh_addr + sizeof index + middle * sizeof entry, entry,
                           sizeof entry))
            return 0;
        uint64_t start = section.sh_addr + (uint64_t)(int64_t)entry[0];
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}
