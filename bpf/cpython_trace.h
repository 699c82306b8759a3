/* What CPython's walker is told, and what it gives back. Compiled on both sides. */
#pragma once

#include "bpf/script.h"

#define CPYTHON_MAX_FRAMES 480
#define CPYTHON_OPERANDS 32 /* a power of two */
#define CPYTHON_TAIL_BYTES 32
#define CPYTHON_TAG_BITS 3ULL /* of a reference that a frame holds, from 3.14 on */

/* The same in every supported version. */
enum { CPYTHON_CODE_TEXTS_OFFSET = 112, CPYTHON_BYTES_DATA_OFFSET = 32 };

/* Field offsets that differ between versions. */
struct cpython_offsets {
    unsigned short thread_native_id, thread_context_version;
    unsigned short thread_frame; /* of the current frame, or before 3.13 of the _PyCFrame that holds it */
    unsigned short cframe_frame, cframe_previous; /* both 0 where there is no _PyCFrame */
    unsigned short frame_code, frame_previous, frame_instruction, frame_owner, frame_locals;
    unsigned short frame_is_entry; /* 0 from 3.12 on, where a frame on the C stack marks an entry */
    unsigned short code_first_line, code_local_count, code_instructions;
    unsigned short ascii_data, unicode_data;
};

struct cpython_config {
    unsigned long long thread, native_id; /* a PyThreadState, and the id that it holds while it lives */
    unsigned long long gil, gc_collecting;
    struct cpython_offsets offset;
};

/* A code object can be freed, and it and its strings reborn at the same addresses. So it is known by what
 * it points to, and by what is there. */
struct cpython_identity {
    unsigned shape;
    unsigned content; /* 0 where a page was not resident: frozen modules' strings may never have been read */
};

struct cpython_frame {
    unsigned long long code; /* 0 where the frame could not be read */
    struct cpython_identity identity;
    int instruction;       /* in bytes; negative before the first */
    unsigned stack_offset; /* from the stack pointer to the eval function that entered here; else 0 */
};

struct cpython_trace {
    unsigned long long next_frame, next_cframe;    /* the walk's own state */
    unsigned long long context_version;            /* grows as each callback enters and leaves its context */
    unsigned long long operands[CPYTHON_OPERANDS]; /* the innermost frame's value stack, and what follows */
    unsigned count;
    unsigned char complete, collecting, waits_for_gil, padding;
    struct cpython_frame frames[CPYTHON_MAX_FRAMES];
};

_Static_assert(sizeof(struct cpython_config) <= SCRIPT_CONFIG_BYTES, "the config must fit");
_Static_assert(sizeof(struct cpython_trace) <= SCRIPT_TRACE_BYTES, "the trace must fit");

/* Part of a code object. */
struct cpython_code_texts {
    unsigned long long filename, name, qualname, linetable;
};

/* The start of a str, and as far as `length` of a bytes. */
struct cpython_text_head {
    unsigned long long references, type, length, hash;
    unsigned char state;
};

/* 1, 2 or 4 bytes a character; 0 for a str whose characters lie elsewhere. */
static inline unsigned cpython_character_bytes(const struct cpython_text_head *head)
{
    return head->state & 0x20 ? head->state >> 2 & 7 : 0;
}

static inline unsigned cpython_characters_offset(const struct cpython_offsets *offset,
                                                 const struct cpython_text_head *head)
{
    return head->state & 0x40 ? offset->ascii_data : offset->unicode_data;
}

static inline unsigned cpython_mix(unsigned hash, unsigned long long word)
{
    return (unsigned)((word ^ word >> 29 ^ hash) * 0x9e3779b97f4a7c15ULL >> 32) | 1;
}

static inline unsigned cpython_shape(const struct cpython_code_texts *texts, unsigned first_line)
{
    return cpython_mix(cpython_mix(cpython_mix(cpython_mix(1, first_line), texts->filename), texts->qualname),
                       texts->linetable);
}

/* `tail` holds the last CPYTHON_TAIL_BYTES of a text of `size` bytes, or all of it and then zeros. */
static inline unsigned cpython_mix_text(unsigned hash, const unsigned long long *tail,
                                        unsigned long long size)
{
    for (int i = 0; i < CPYTHON_TAIL_BYTES / 8; i++)
        hash = cpython_mix(hash, tail[i]);
    return cpython_mix(hash, size);
}
