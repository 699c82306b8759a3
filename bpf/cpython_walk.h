/* Walks CPython's frames, which are reused as soon as they return. See script_walk.h for what must be
 * defined first. */
#pragma once

#include "bpf/cpython_trace.h"

#define CPYTHON_MAX_STEPS 640 /* an entry frame takes a step, and no room */
#define CPYTHON_PAGE_BYTES 4096

enum { CPYTHON_FIRST_ENTRY_OWNER = 3, CPYTHON_GIL_HOLDER_OFFSET = 8, CPYTHON_GIL_BYTES = 224 };

/* 0 where it cannot be read. */
static inline unsigned long long cpython_read(unsigned long long address, unsigned size)
{
    unsigned long long value = 0;
    return read_target(&value, size, address) ? value : 0;
}

/* Adds a str, or a bytes, to `hash`. Gives 0 if it cannot be read or `hash` was 0. */
WALK_FUNCTION int cpython_hash_text(const struct cpython_config *config, unsigned hash,
                                    unsigned long long text, int is_bytes)
{
    struct cpython_text_head head = {0};
    unsigned long long tail[CPYTHON_TAIL_BYTES / 8] = {0};
    if (!config || !hash ||
        !read_target(&head, __builtin_offsetof(struct cpython_text_head, state) + 1, text))
        return 0;
    unsigned long long size = head.length * (is_bytes ? 1 : cpython_character_bytes(&head));
    unsigned long long data =
        text + (is_bytes ? CPYTHON_BYTES_DATA_OFFSET : cpython_characters_offset(&config->offset, &head));
    /* A mask bounds the size for every verifier, whatever the compiler makes of the comparison. */
    volatile unsigned long long short_size = size;
    bool was_read = size >= CPYTHON_TAIL_BYTES
                        ? read_target(tail, CPYTHON_TAIL_BYTES, data + size - CPYTHON_TAIL_BYTES)
                        : read_target(tail, short_size & (CPYTHON_TAIL_BYTES - 1), data);
    return was_read ? (int)cpython_mix_text(hash, tail, size) : 0;
}

static inline void cpython_identify(const struct cpython_config *config, unsigned long long code,
                                    struct cpython_frame *frame)
{
    struct cpython_code_texts texts = {0};
    if (!read_target(&texts, sizeof texts, code + CPYTHON_CODE_TEXTS_OFFSET))
        return;
    frame->code = code;
    frame->identity.shape =
        cpython_shape(&texts, (unsigned)cpython_read(code + config->offset.code_first_line, 4));
    int hash = cpython_hash_text(config, 1, texts.qualname, false);
    hash = cpython_hash_text(config, (unsigned)hash, texts.filename, false);
    frame->identity.content = (unsigned)cpython_hash_text(config, (unsigned)hash, texts.linetable, true);
}

/* The callable of a call in progress is among them. The next page may never have been touched. */
static inline void cpython_copy_operands(const struct cpython_config *config, unsigned long long address,
                                         unsigned long long code, struct cpython_trace *trace)
{
    unsigned long long locals = cpython_read(code + config->offset.code_local_count, 4);
    unsigned long long operands = address + config->offset.frame_locals + locals * 8;
    volatile unsigned long long in_page = -operands % CPYTHON_PAGE_BYTES;
    if (read_target(trace->operands, sizeof trace->operands, operands))
        return;
    __builtin_memset(trace->operands, 0, sizeof trace->operands);
    read_target(trace->operands, in_page & (sizeof trace->operands - 1), operands);
}

/* Takes one frame. Returns whether to go on. */
WALK_FUNCTION int cpython_step(const struct cpython_config *config, struct cpython_trace *trace,
                               unsigned long long sp)
{
    if (!config || !trace)
        return 0;
    const struct cpython_offsets *offset = &config->offset;
    unsigned long long address = trace->next_frame, index = trace->count;
    trace->complete = !address;
    if (!address || index >= CPYTHON_MAX_FRAMES)
        return 0;
    struct cpython_frame *frame = &trace->frames[index];
    *frame = (struct cpython_frame){0};
    if (!read_target(&trace->next_frame, sizeof trace->next_frame, address + offset->frame_previous)) {
        trace->count++;
        return 0;
    }
    if (cpython_read(address + offset->frame_owner, 1) >= CPYTHON_FIRST_ENTRY_OWNER) {
        if (index > 0)
            frame[-1].stack_offset = (unsigned)(address - sp);
        return 1;
    }

    unsigned long long code = cpython_read(address + offset->frame_code, 8) & ~CPYTHON_TAG_BITS;
    cpython_identify(config, code, frame);
    frame->instruction =
        (int)(cpython_read(address + offset->frame_instruction, 8) - code - offset->code_instructions);
    if (offset->frame_is_entry && cpython_read(address + offset->frame_is_entry, 1)) {
        frame->stack_offset = (unsigned)(trace->next_cframe - sp);
        trace->next_cframe = cpython_read(trace->next_cframe + offset->cframe_previous, 8);
    }
    if (index == 0)
        cpython_copy_operands(config, address, code, trace);
    trace->count++;
    return 1;
}

/* Returns how many bytes of the trace it filled. */
WALK_FUNCTION int cpython_walk(const struct cpython_config *config, const struct registers *registers,
                               struct cpython_trace *trace)
{
    if (!config || !registers || !trace)
        return 0;
    const struct cpython_offsets *offset = &config->offset;
    if (cpython_read(config->thread + offset->thread_native_id, 8) != config->native_id)
        return 0;

    /* The last holder: it stays so through a wait, until another thread wants the interpreter. */
    bool has_gil = cpython_read(config->gil + CPYTHON_GIL_HOLDER_OFFSET, 8) == config->thread;
    bool is_locked = (int)cpython_read(config->gil + CPYTHON_GIL_HOLDER_OFFSET + 8, 4) > 0;
    trace->collecting = has_gil && is_locked && cpython_read(config->gc_collecting, 4);
    trace->waits_for_gil = !has_gil && registers->value[REGISTER_ARGUMENT] - config->gil < CPYTHON_GIL_BYTES;
    trace->context_version = cpython_read(config->thread + offset->thread_context_version, 8);
    trace->count = trace->complete = trace->padding = 0;
    trace->next_frame = trace->next_cframe = cpython_read(config->thread + offset->thread_frame, 8);
    if (offset->cframe_previous)
        trace->next_frame = cpython_read(trace->next_cframe + offset->cframe_frame, 8);

    for (int i = 0; i < CPYTHON_MAX_STEPS; i++)
        if (!cpython_step(config, trace, registers->value[REGISTER_SP]))
            break;
    return (int)(__builtin_offsetof(struct cpython_trace, frames) +
                 trace->count * sizeof(struct cpython_frame));
}
