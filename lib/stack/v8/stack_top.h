/* The words on top of a sampled stack, among which code with no frame of its own has its return address. */
#pragma once

#include <string.h>

#include "stack/stack_reader.h"

#define V8_STACK_TOP_WORDS 8

/* How many of them lie inside the frame at `fp`. */
static inline size_t v8_stack_top_words(const RawSample *sample, uint64_t fp)
{
    uint64_t bytes = MIN(fp - sample->registers.value[REGISTER_SP], sample->stack_size);
    return MIN(bytes / sizeof(uint64_t), V8_STACK_TOP_WORDS);
}

static inline uint64_t v8_stack_word(const RawSample *sample, size_t index)
{
    uint64_t word;
    memcpy(&word, sample->stack + index * sizeof word, sizeof word);
    return word;
}
