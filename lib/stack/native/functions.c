#include "stack/native/functions.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "model/text.h"
#include "stack/native/debug_info.h"

#define MAX_FUNCTIONS (4U << 20)
#define MAX_ALIASES 16

typedef struct {
    uint64_t start;
    uint32_t size, name_offset;
} Function;

struct FunctionTable {
    const ElfFile *file;
    ElfSymbolTable symbols;
    GArray *functions; /* ascending; of aliases, the largest last */
};

static void add_function(const GElf_Sym *symbol, void *functions)
{
    Function function = {symbol->st_value, (uint32_t)symbol->st_size, symbol->st_name};
    if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC && ((GArray *)functions)->len < MAX_FUNCTIONS)
        g_array_append_val(functions, function);
}

static gint compare_functions(gconstpointer a, gconstpointer b)
{
    const Function *left = a, *right = b;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->size > right->size) - (left->size < right->size);
}

static void function_table_free(gpointer table)
{
    g_array_unref(((FunctionTable *)table)->functions);
    g_free(table);
}

FunctionTable *function_table_of(const Process *process, const Module *module)
{
    FunctionTable *table = elf_file_get_data(module->file, "functions");
    if (table)
        return table;
    table = g_new0(FunctionTable, 1);
    const ElfFile *full = debug_file_with(process, module, ".symtab");
    table->file = full ? full : module->file;
    table->functions = g_array_new(FALSE, FALSE, sizeof(Function));
    if (elf_file_symbol_table(table->file, SYMBOLS_ALL, &table->symbols))
        elf_file_each_symbol(table->file, &table->symbols, add_function, table->functions);
    g_array_sort(table->functions, compare_functions);
    elf_file_set_data(module->file, "functions", table, function_table_free);
    return table;
}

static guint count_up_to(const FunctionTable *table, uint64_t address)
{
    guint low = 0, high = table->functions->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(table->functions, Function, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t function_start(const FunctionTable *table, uint64_t address)
{
    guint count = count_up_to(table, address);
    const Function *function = count > 0 ? &g_array_index(table->functions, Function, count - 1) : NULL;
    return function && address - function->start < function->size ? function->start : 0;
}

/* "read" rather than "__read", and "open" rather than "open64". */
static bool is_plainer(const char *name, const char *other)
{
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
    return underscores != other_underscores ? underscores < other_underscores : strlen(name) < strlen(other);
}

char *function_name(const FunctionTable *table, uint64_t start)
{
    char *best = NULL;
    guint count = count_up_to(table, start);
    for (guint i = 1; i <= MIN(count, MAX_ALIASES); i++) {
        const Function *function = &g_array_index(table->functions, Function, count - i);
        if (function->start != start)
            break;
        g_autofree char *symbol = elf_file_symbol_name(table->file, &table->symbols, function->name_offset);
        g_autofree char *name = symbol && *symbol ? function_readable_name(symbol) : NULL;
        if (name && (!best || is_plainer(name, best))) {
            g_free(best);
            best = g_steal_pointer(&name);
        }
    }
    return best;
}

typedef struct {
    GString *text;
    jmp_buf full;
} Demangling;

/* Back references let a short symbol expand without bound, and the demangler cannot be told to stop. It
 * works on the stack, so jumping out of it is safe. */
static void append_piece(const char *piece, size_t size, void *context)
{
    Demangling *demangling = context;
    g_string_append_len(demangling->text, piece, (gssize)size);
    if (demangling->text->len >= TEXT_MAX_BYTES)
        longjmp(demangling->full, 1);
}

static bool demangle(const char *symbol, GString *text)
{
    Demangling demangling = {.text = text};
    if (setjmp(demangling.full))
        return true;
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append_piece, &demangling))
        return true;
    g_string_truncate(text, 0);
    return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, append_piece, &demangling);
}

char *function_readable_name(const char *symbol)
{
    static const char *const suffixes[] = {"@",      ".cold",      ".isra.", ".constprop.",
                                           ".part.", ".lto_priv.", ".llvm.", ".localalias"};
    g_autofree char *plain = g_strdup(symbol);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(plain, suffixes[i]);
        if (suffix && suffix != plain)
            *suffix = '\0';
    }
    g_autoptr(GString) text = g_string_new(NULL);
    return demangle(plain, text) ? g_strdup(text->str) : g_steal_pointer(&plain);
}
