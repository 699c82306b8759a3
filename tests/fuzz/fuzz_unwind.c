/* Arbitrary registers and stacks, read as if they were this process's own. */
#include <string.h>
#include <unistd.h>

#include "stack/script.h"
#include "tests/fuzz/fuzz.h"

#define MAX_WORDS 8192

static SymbolCache *cache;
static Process *self;
static StackReader *reader;
static AddressSpace *space;

/* Random words point nowhere, so the low bits turn most into addresses of code or of the stack. */
static uint64_t make_plausible(uint64_t word, uint64_t sp)
{
    const GPtrArray *modules = address_space_modules(space);
    const Module *module = modules->pdata[(word >> 2 & 0x3f) % modules->len];
    GElf_Shdr text;
    if (word % 4 == 1)
        return sp + (word >> 8) % MAX_WORDS * sizeof word;
    if (word % 4 > 1 && module->file && elf_file_section(module->file, ".text", &text))
        return module->bias + text.sh_addr + (word >> 8) % text.sh_size;
    return word;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!reader) {
        cache = symbol_cache_new();
        self = process_open(getpid(), NULL);
        reader = stack_reader_new(cache, self);
        space = address_space_new(elf_cache_new(), self);
    }
    size_t count = MIN(size / sizeof(uint64_t), MAX_WORDS);
    if (count < REGISTER_COUNT)
        return 0;
    g_autofree uint64_t *words = g_memdup2(data, count * sizeof *words);
    uint64_t sp = words[REGISTER_SP];
    for (size_t i = 0; i < count; i++)
        words[i] = i == REGISTER_SP ? sp : make_plausible(words[i], sp);

    RawSample sample = {
        .stack = (const uint8_t *)(words + REGISTER_COUNT),
        .stack_size = (count - REGISTER_COUNT) * sizeof *words,
        .kernel_pcs = words,
        .kernel_depth = count,
    };
    memcpy(&sample.registers, words, sizeof sample.registers);
    g_auto(Reading) reading = stack_reader_read(reader, NULL, &sample);
    g_assert_cmpuint(reading.stack->depth, <=, STACK_MAX_FRAMES);
    return 0;
}
