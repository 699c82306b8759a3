/* What a process has mapped, and the ELF files behind its code. The files are held open, so they stay
 * readable after the process has exited. */
#pragma once

#include "target/elf_file.h"
#include "target/process.h"

/* One ElfFile for each file, however many processes map it. */
typedef struct ElfCache ElfCache;

ElfCache *elf_cache_new(void);
void elf_cache_free(ElfCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfCache, elf_cache_free)

/* Lives as long as its address space. */
typedef struct {
    char *path;       /* as the process spells it */
    const char *name; /* its base name; for the executable, as process_program gives it */
    ElfFile *file;    /* NULL if it could not be opened */
    uint64_t bias;    /* an address in the process, less the same in the file */
    uint64_t inode;
    bool is_main;   /* the executable */
    bool is_static; /* and it holds the C library too */
} Module;

typedef struct {
    uint64_t start, end;
    bool executable;
    const Module *module; /* NULL unless it is code from a file, or the vdso */
    uint64_t bias;        /* not the module's where code is mapped a second time, as V8's builtins are */
} Mapping;

typedef struct AddressSpace AddressSpace;

/* Both arguments must outlive it. */
AddressSpace *address_space_new(ElfCache *cache, const Process *process);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

/* Of Module: every one seen so far, in the order of discovery. */
const GPtrArray *address_space_modules(const AddressSpace *space);
/* As of the last reading of the maps, and valid until the next; NULL if nothing is there. */
const Mapping *address_space_find(const AddressSpace *space, uint64_t address);
/* Reads the maps again, unless that would take more than a small share of our time or the process is
 * gone. Says whether it did. */
bool address_space_refresh(AddressSpace *space);
