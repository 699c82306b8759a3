/* Symbol tables are streamed: libelf would hold all of one in memory, which for Node is over 10 MB. */
#include <string.h>

#include "target/descriptor.h"
#include "target/elf_file.h"

#define MAX_TABLE_BYTES (512U << 20)
#define MAX_NAME_BYTES 4096
#define MAX_MATCHES 65536
#define CHUNK_BYTES 65536

static bool find_table(const ElfFile *file, const char *name, ElfSymbolTable *table)
{
    return elf_file_section(file, name, &table->symbols) && table->symbols.sh_type != SHT_NOBITS &&
           gelf_getshdr(elf_getscn(elf_file_handle(file), table->symbols.sh_link), &table->names) &&
           table->symbols.sh_size <= MAX_TABLE_BYTES && table->names.sh_size <= MAX_TABLE_BYTES;
}

bool elf_file_symbol_table(const ElfFile *file, SymbolScope scope, ElfSymbolTable *table)
{
    return (scope == SYMBOLS_ALL && find_table(file, ".symtab", table)) || find_table(file, ".dynsym", table);
}

void elf_file_each_symbol(const ElfFile *file, const ElfSymbolTable *table, ElfSymbolFunc func, void *context)
{
    Elf64_Sym chunk[CHUNK_BYTES / sizeof(Elf64_Sym)];
    size_t total = table->symbols.sh_size / sizeof *chunk;
    for (size_t done = 0; done < total; done += G_N_ELEMENTS(chunk)) {
        size_t count = MIN(total - done, G_N_ELEMENTS(chunk));
        if (!descriptor_read_at(elf_file_descriptor(file), table->symbols.sh_offset + done * sizeof *chunk,
                                chunk, count * sizeof *chunk))
            return;
        for (size_t i = 0; i < count; i++)
            if (chunk[i].st_shndx != SHN_UNDEF)
                func(&chunk[i], context);
    }
}

/* Returns how many bytes were read: fewer than `size` at the table's end, and 0 on an error. */
static size_t read_names(const ElfFile *file, const ElfSymbolTable *table, uint64_t at, char *buffer,
                         size_t size)
{
    size = at < table->names.sh_size ? MIN(size, table->names.sh_size - at) : 0;
    return descriptor_read_at(elf_file_descriptor(file), table->names.sh_offset + at, buffer, size) ? size
                                                                                                    : 0;
}

char *elf_file_symbol_name(const ElfFile *file, const ElfSymbolTable *table, uint32_t name_offset)
{
    char name[MAX_NAME_BYTES];
    size_t size = read_names(file, table, name_offset, name, sizeof name);
    return size > 0 ? g_strndup(name, strnlen(name, size)) : NULL;
}

typedef struct {
    const ElfFile *file;
    ElfSymbolTable table;
    GHashTable *offsets; /* at which the text occurs among the names */
    uint64_t first_offset, last_offset;
    GHashTable *found;
} Search;

static void find_offsets(Search *search, const char *text, size_t length)
{
    char chunk[CHUNK_BYTES];
    size_t size;
    for (uint64_t at = 0;
         (size = read_names(search->file, &search->table, at, chunk, sizeof chunk)) >= length;
         at += size - length + 1) {
        for (const char *hit = chunk; (hit = memmem(hit, size - (size_t)(hit - chunk), text, length));
             hit++) {
            if (g_hash_table_size(search->offsets) == MAX_MATCHES)
                return;
            search->last_offset = at + (uint64_t)(hit - chunk);
            search->first_offset = MIN(search->first_offset, search->last_offset);
            g_hash_table_add(search->offsets, GUINT_TO_POINTER(search->last_offset));
        }
    }
}

static void keep_if_matched(const GElf_Sym *symbol, void *context)
{
    Search *search = context;
    if (symbol->st_name < search->first_offset || symbol->st_name > search->last_offset ||
        !g_hash_table_remove(search->offsets, GUINT_TO_POINTER(symbol->st_name)))
        return;
    char *name = elf_file_symbol_name(search->file, &search->table, symbol->st_name);
    ElfSymbol match = {symbol->st_value, symbol->st_size};
    if (name)
        g_hash_table_insert(search->found, name, g_memdup2(&match, sizeof match));
}

static GHashTable *find_starting_with(const ElfFile *file, SymbolScope scope, const char *text, size_t length)
{
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    Search search = {
        .file = file,
        .offsets = offsets,
        .first_offset = UINT64_MAX,
        .found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    if (length > 0 && elf_file_symbol_table(file, scope, &search.table))
        find_offsets(&search, text, length);
    if (g_hash_table_size(offsets) > 0)
        elf_file_each_symbol(file, &search.table, keep_if_matched, &search);
    return search.found;
}

GHashTable *elf_file_find_symbols(const ElfFile *file, SymbolScope scope, const char *prefix)
{
    return find_starting_with(file, scope, prefix, strlen(prefix));
}

bool elf_file_find_symbol(const ElfFile *file, SymbolScope scope, const char *name, ElfSymbol *symbol)
{
    g_autoptr(GHashTable) found = find_starting_with(file, scope, name, strlen(name) + 1);
    const ElfSymbol *match = g_hash_table_lookup(found, name);
    if (match)
        *symbol = *match;
    return match != NULL;
}
