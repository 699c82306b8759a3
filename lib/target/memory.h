/* Bounded reads of a target's memory, live or saved. Reads within one sample share a small cache and a
 * budget, so a cycle in hostile memory ends in failed reads. */
#pragma once

#include "target/process.h"

#define MEMORY_MAX_READS_PER_SAMPLE 1000000
#define MEMORY_MAX_BYTES_PER_SAMPLE (256U << 20)

typedef struct Memory Memory;

/* The process must outlive it. */
Memory *memory_new(const Process *process);
/* Replays what memory_saved gave. Any bytes are accepted. */
Memory *memory_new_saved(GBytes *saved);
/* For fuzzers: `bytes` repeated over the whole address space. They must outlive it. */
Memory *memory_new_repeating(const uint8_t *bytes, size_t size);
void memory_free(Memory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Memory, memory_free)

void memory_empty_cache(Memory *memory);
/* Empties the cache and renews the budget. */
void memory_begin_sample(Memory *memory);

/* False unless the whole range was read. */
bool memory_read(Memory *memory, uint64_t address, void *buffer, size_t size);
/* Past the cache: to see whether something has changed since it was read. */
bool memory_read_fresh(Memory *memory, uint64_t address, void *buffer, size_t size);
/* 0 where it cannot be read. */
uint64_t memory_u64(Memory *memory, uint64_t address);
uint32_t memory_u32(Memory *memory, uint64_t address);

/* From now on, keeps whatever is read, for tests to replay. */
void memory_start_saving(Memory *memory);
/* Records of an 8-byte address, a multiple of 64, and the 64 bytes at it; ascending. */
GBytes *memory_saved(const Memory *memory);
