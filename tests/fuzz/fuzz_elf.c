/* Arbitrary bytes as a mapped file: its symbols, their names, and its unwind tables. */
#include <sys/mman.h>
#include <unistd.h>

#include "stack/native/cfi.h"
#include "stack/native/functions.h"
#include "tests/fuzz/fuzz.h"

static void look_up(const Process *process, const Module *module, const ElfSymbol *symbol)
{
    uint8_t bytes[16];
    elf_file_read(module->file, symbol->address, bytes, sizeof bytes);
    const FunctionTable *functions = function_table_of(process, module);
    g_assert_cmpuint(function_start(functions, symbol->address), <=, symbol->address);
    g_free(function_name(functions, symbol->address));
    CfiTable *cfi = cfi_table_of(process, module);
    cfi_rule(cfi, symbol->address + 1);
    g_assert_cmpuint(cfi_function_start(cfi, symbol->address), <=, symbol->address);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Process *self;
    static char path[] = "/fuzzed.so";
    if (!self)
        self = process_open(getpid(), NULL);
    int fd = memfd_create("fuzzed", MFD_CLOEXEC);
    g_assert_cmpint(write(fd, data, size), ==, (ssize_t)size);
    g_autoptr(ElfFile) file = elf_file_new(fd);
    if (!file)
        return 0;

    Module module = {.path = path, .name = path + 1, .file = file};
    elf_file_find_symbol(file, SYMBOLS_EXPORTED, "first", &(ElfSymbol){0});
    g_autoptr(GHashTable) symbols = elf_file_find_symbols(file, SYMBOLS_ALL, "_");
    g_autoptr(GList) found = g_hash_table_get_values(symbols);
    for (const GList *symbol = found; symbol; symbol = symbol->next)
        look_up(self, &module, symbol->data);
    return 0;
}
