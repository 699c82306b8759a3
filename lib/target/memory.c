#include "target/memory.h"

#include <string.h>

/* A remote read costs about the same up to this size. It divides a page, so a block is all there or not. */
#define BLOCK_BYTES 1024
#define BLOCK_COUNT 64
#define LINE_BYTES 64

typedef struct {
    uint64_t address;
    uint64_t generation; /* in which it was read */
    uint8_t bytes[BLOCK_BYTES];
} Block;

typedef struct {
    uint64_t address;
    uint8_t bytes[LINE_BYTES];
} Line;

struct Memory {
    const Process *process;
    Block *blocks;
    GHashTable *lines; /* a set of Line: the source if there is no process, else what is being saved */
    const uint8_t *pattern;
    size_t pattern_size;
    uint64_t generation;
    size_t reads_left, bytes_left;
};

static Memory *memory_alloc(void)
{
    Memory *memory = g_new0(Memory, 1);
    memory_begin_sample(memory);
    return memory;
}

Memory *memory_new(const Process *process)
{
    Memory *memory = memory_alloc();
    memory->process = process;
    return memory;
}

void memory_start_saving(Memory *memory)
{
    if (!memory->lines)
        memory->lines = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

Memory *memory_new_saved(GBytes *saved)
{
    Memory *memory = memory_alloc();
    memory_start_saving(memory);
    gsize size;
    const uint8_t *bytes = g_bytes_get_data(saved, &size);
    for (size_t at = 0; size - at >= sizeof(Line); at += sizeof(Line))
        g_hash_table_add(memory->lines, g_memdup2(bytes + at, sizeof(Line)));
    return memory;
}

Memory *memory_new_repeating(const uint8_t *bytes, size_t size)
{
    Memory *memory = memory_alloc();
    memory->pattern = bytes;
    memory->pattern_size = size;
    return memory;
}

void memory_free(Memory *memory)
{
    if (!memory)
        return;
    g_clear_pointer(&memory->lines, g_hash_table_unref);
    g_free(memory->blocks);
    g_free(memory);
}

void memory_empty_cache(Memory *memory)
{
    memory->generation++;
}

void memory_begin_sample(Memory *memory)
{
    memory_empty_cache(memory);
    memory->reads_left = MEMORY_MAX_READS_PER_SAMPLE;
    memory->bytes_left = MEMORY_MAX_BYTES_PER_SAMPLE;
}

/* Each of the next three gives the bytes at `address`, and how many follow it in one piece. */
static const uint8_t *from_block(Memory *memory, uint64_t address, size_t *size)
{
    if (!memory->blocks)
        memory->blocks = g_new0(Block, BLOCK_COUNT);
    uint64_t start = address - address % BLOCK_BYTES;
    Block *block = &memory->blocks[(start / BLOCK_BYTES) % BLOCK_COUNT];
    if (block->generation != memory->generation || block->address != start) {
        block->generation = 0;
        if (process_read(memory->process, start, block->bytes, BLOCK_BYTES) != BLOCK_BYTES)
            return NULL;
        block->address = start;
        block->generation = memory->generation;
    }
    *size = BLOCK_BYTES - (address - start);
    return block->bytes + (address - start);
}

static const uint8_t *from_line(Memory *memory, uint64_t address, size_t *size)
{
    Line fresh = {.address = address - address % LINE_BYTES};
    if (memory->process) {
        if (process_read(memory->process, fresh.address, fresh.bytes, LINE_BYTES) != LINE_BYTES)
            return NULL;
        g_hash_table_add(memory->lines, g_memdup2(&fresh, sizeof fresh));
    }
    const Line *line = g_hash_table_lookup(memory->lines, &fresh);
    *size = LINE_BYTES - (address - fresh.address);
    return line ? line->bytes + (address - fresh.address) : NULL;
}

static const uint8_t *from_pattern(const Memory *memory, uint64_t address, size_t *size)
{
    if (memory->pattern_size == 0)
        return NULL;
    *size = memory->pattern_size - address % memory->pattern_size;
    return memory->pattern + address % memory->pattern_size;
}

static bool read_range(Memory *memory, uint64_t address, uint8_t *buffer, size_t size, bool use_cache)
{
    if (memory->reads_left == 0 || size > memory->bytes_left || address + size < address)
        return false;
    memory->reads_left--;
    memory->bytes_left -= size;
    if (memory->process && !memory->lines && !use_cache)
        return process_read(memory->process, address, buffer, size) == size;

    for (size_t done = 0, piece = 0; done < size; done += piece) {
        const uint8_t *bytes = memory->lines     ? from_line(memory, address + done, &piece)
                               : memory->process ? from_block(memory, address + done, &piece)
                                                 : from_pattern(memory, address + done, &piece);
        if (!bytes)
            return false;
        piece = MIN(piece, size - done);
        memcpy(buffer + done, bytes, piece);
    }
    return true;
}

bool memory_read(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    return read_range(memory, address, buffer, size, size <= BLOCK_BYTES);
}

bool memory_read_fresh(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    return read_range(memory, address, buffer, size, false);
}

uint64_t memory_u64(Memory *memory, uint64_t address)
{
    uint64_t value = 0;
    return memory_read(memory, address, &value, sizeof value) ? value : 0;
}

uint32_t memory_u32(Memory *memory, uint64_t address)
{
    uint32_t value = 0;
    return memory_read(memory, address, &value, sizeof value) ? value : 0;
}

static gint compare_lines(gconstpointer a, gconstpointer b)
{
    const Line *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

GBytes *memory_saved(const Memory *memory)
{
    GByteArray *saved = g_byte_array_new();
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(memory->lines), compare_lines);
    for (const GList *line = lines; line; line = line->next)
        g_byte_array_append(saved, line->data, sizeof(Line));
    return g_byte_array_free_to_bytes(saved);
}
