/* A 64-bit ELF file, reference-counted. It is read and never mapped, so one that is truncated under us
 * gives failed reads and no SIGBUS. Addresses are the file's own: add a module's bias for the process's. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ElfFile ElfFile;

/* Takes the descriptor, which may be -1. NULL if it is not such a file. */
ElfFile *elf_file_new(int fd);
ElfFile *elf_file_ref(ElfFile *file);
void elf_file_unref(gpointer file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_unref)

/* The file keeps both. */
Elf *elf_file_handle(const ElfFile *file);
int elf_file_descriptor(const ElfFile *file);

/* What was worked out from this file, shared by all processes that map it and freed with it. */
void *elf_file_get_data(ElfFile *file, const char *key);
void elf_file_set_data(ElfFile *file, const char *key, void *data, GDestroyNotify destroy);

uint16_t elf_file_machine(const ElfFile *file);
uint64_t elf_file_entry(const ElfFile *file);
bool elf_file_is_go(const ElfFile *file);

/* Whether the sections whose names hold `name_part` take at most `max_bytes` together, once unpacked. */
bool elf_file_sections_fit(const ElfFile *file, const char *name_part, uint64_t max_bytes);
/* `header` may be NULL. */
bool elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *header);
/* The PT_LOAD headers, in the file's order. */
const GElf_Phdr *elf_file_segments(const ElfFile *file, size_t *count);
/* The bytes that the loader puts at an address, before relocation: zeros in .bss. */
bool elf_file_read(const ElfFile *file, uint64_t address, void *buffer, size_t size);

typedef struct {
    uint64_t address, size;
} ElfSymbol;

typedef enum {
    SYMBOLS_EXPORTED, /* .dynsym */
    SYMBOLS_ALL,      /* .symtab where there is one, which holds the exported ones too */
} SymbolScope;

/* Only defined symbols are found. Nothing is kept: each search reads through the table, which for Node
 * takes about 1 ms if exported and 5 ms if all. So search once by prefix, and keep the result with the file.
 */
bool elf_file_find_symbol(const ElfFile *file, SymbolScope scope, const char *name, ElfSymbol *symbol);
/* A table from name to ElfSymbol; never NULL. */
GHashTable *elf_file_find_symbols(const ElfFile *file, SymbolScope scope, const char *prefix);

typedef struct {
    GElf_Shdr symbols, names;
} ElfSymbolTable;

typedef void (*ElfSymbolFunc)(const GElf_Sym *symbol, void *context);

bool elf_file_symbol_table(const ElfFile *file, SymbolScope scope, ElfSymbolTable *table);
void elf_file_each_symbol(const ElfFile *file, const ElfSymbolTable *table, ElfSymbolFunc func,
                          void *context);
/* NULL if it cannot be read. */
char *elf_file_symbol_name(const ElfFile *file, const ElfSymbolTable *table, uint32_t name_offset);
