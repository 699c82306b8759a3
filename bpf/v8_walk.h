/* Walks V8's frames on x86-64, and notes each function's cookie before the collector can move it. See
 * script_walk.h for what must be defined first. */
#pragma once

#include "bpf/v8_trace.h"

#define V8_MAX_STEPS 400 /* stubs and exits take a step, and no room */

/* The same in every supported version. */
enum {
    V8_ENTRY_MARKER = 2,
    V8_CONSTRUCT_ENTRY_MARKER = 4,
    V8_STATE_COLLECTING = 1,
    V8_BELOW_FP_SAVED_EXIT = 64, /* in an entry frame: the exit frame through which C++ was reached */
    V8_ABOVE_FP_BUILTIN = 24,    /* in a builtin's exit frame: its function */
    V8_BELOW_FP_FUNCTION = 16,
    V8_SMI_VALUE_OFFSET = 4, /* a small integer is the upper half of its word */
};

/* The words around a frame pointer. */
struct v8_slots {
    unsigned long long bytecode_offset, bytecode, argument_count, function;
    unsigned long long marker; /* a tagged context in a JavaScript frame, else twice the frame's type */
    unsigned long long caller_fp, caller_pc;
};

/* 0 where it cannot be read. */
static inline unsigned long long v8_word(unsigned long long address)
{
    unsigned long long word = 0;
    return read_target(&word, sizeof word, address) ? word : 0;
}

static inline unsigned long long v8_field(unsigned long long object, unsigned offset)
{
    return v8_word(object - 1 + offset);
}

static inline unsigned v8_type_of(unsigned long long object)
{
    unsigned long long map = object & 1 ? v8_field(object, 0) : 0;
    /* While the collector moves an object, its old copy is whole but for an untagged link to the new one. */
    if (map && !(map & 1))
        map = v8_word(map);
    return map & 1 ? (unsigned short)v8_field(map, V8_MAP_TYPE_OFFSET) : 0;
}

static inline bool v8_identify(const struct v8_config *config, unsigned long long function,
                               struct v8_frame *frame)
{
    unsigned type = v8_type_of(function);
    if (type < config->type.first_function || type > config->type.last_function)
        return false;
    frame->shared = v8_field(function, config->offset.shared);

    unsigned long long script = v8_field(frame->shared, config->offset.script);
    type = v8_type_of(script);
    if (type == config->type.debug_info) {
        script = v8_field(script, V8_DEBUG_INFO_SCRIPT_OFFSET);
        type = v8_type_of(script);
    }
    /* The id may end a page, so no more is read; and a failed read's 0 would name another function. */
    if (type == config->type.script)
        return read_target(&frame->cookie.script_id, sizeof(int),
                           script - 1 + V8_SCRIPT_ID_OFFSET + V8_SMI_VALUE_OFFSET) &&
               read_target(&frame->cookie.literal_id, sizeof(int),
                           frame->shared - 1 + config->offset.literal_id);
    unsigned long long builtin = v8_field(frame->shared, config->offset.builtin_id);
    frame->cookie.script_id = 0;
    frame->cookie.literal_id = builtin & 1 ? -1 : (int)(builtin >> 32);
    return type != 0;
}

/* Takes one frame. Returns whether to go on. */
WALK_FUNCTION int v8_step(const struct v8_config *config, struct v8_trace *trace, unsigned long long sp,
                          unsigned long long outermost_fp)
{
    struct v8_slots slots = {0};
    if (!config || !trace)
        return 0;
    unsigned long long fp = trace->next_fp, index = trace->count;
    if (index >= V8_MAX_FRAMES || fp < sp || fp > outermost_fp ||
        !read_target(&slots, sizeof slots, fp - __builtin_offsetof(struct v8_slots, caller_fp)))
        return 0;

    struct v8_frame *frame = &trace->frames[index];
    *frame = (struct v8_frame){.fp = fp, .pc = trace->next_pc, .bytecode_offset = -1};
    unsigned long long inner_marker = trace->last_marker;
    trace->last_marker = slots.marker;
    trace->next_fp = slots.caller_fp;
    trace->next_pc = slots.caller_pc;

    if (fp - V8_BELOW_FP_FUNCTION < sp) {
        /* In a prologue: the slots hold what an earlier call left there. */
    } else if (slots.marker == V8_ENTRY_MARKER || slots.marker == V8_CONSTRUCT_ENTRY_MARKER) {
        /* The microtask runner is the only stub that C++ enters directly. */
        frame->kind = inner_marker == config->stub_marker ? V8_FRAME_MICROTASK_ENTRY : V8_FRAME_CALL_ENTRY;
        trace->count++;
        /* The C++ beyond may lack frame pointers. */
        unsigned long long exit_fp = v8_word(fp - V8_BELOW_FP_SAVED_EXIT);
        trace->in_v8_frames = exit_fp > fp;
        if (exit_fp > fp)
            trace->next_fp = exit_fp;
    } else if (slots.marker == config->builtin_exit_marker) {
        trace->count += v8_identify(config, v8_word(fp + V8_ABOVE_FP_BUILTIN), frame);
    } else if (slots.marker & 1) {
        if (v8_identify(config, slots.function, frame))
            trace->in_v8_frames = true;
        else
            frame->kind = V8_FRAME_UNREADABLE;
        frame->bytecode = slots.bytecode;
        if (!(unsigned)slots.bytecode_offset && fp - __builtin_offsetof(struct v8_slots, caller_fp) >= sp)
            frame->bytecode_offset = (int)(slots.bytecode_offset >> 32);
        trace->count += trace->in_v8_frames; /* else it was a C function's frame */
    }
    if (fp == outermost_fp)
        trace->outcome = V8_COMPLETE;
    return fp != outermost_fp && trace->next_fp > fp;
}

/* C++ and OpenSSL use the frame pointer as they please, so start from where V8 says that it was left. */
static inline void v8_start(const struct v8_config *config, const struct registers *registers,
                            struct v8_trace *trace)
{
    unsigned long long sp = registers->value[REGISTER_SP];
    unsigned long long exit_fp = v8_word(config->isolate + config->isolate_offset.exit_fp);
    unsigned long long fast_fp = v8_word(config->isolate + config->isolate_offset.fast_call_fp);

    trace->in_v8_frames = exit_fp >= sp || fast_fp >= sp;
    if (fast_fp >= sp && (exit_fp < sp || fast_fp < exit_fp)) {
        trace->next_fp = fast_fp;
        trace->next_pc = v8_word(config->isolate + config->isolate_offset.fast_call_pc);
    } else if (exit_fp >= sp) {
        trace->next_fp = exit_fp;
        trace->next_pc = 0;
    } else {
        trace->next_fp = registers->value[REGISTER_FP];
        trace->next_pc = registers->value[REGISTER_PC];
    }
}

/* Returns how many bytes of the trace it filled. */
WALK_FUNCTION int v8_walk(const struct v8_config *config, const struct registers *registers,
                          struct v8_trace *trace)
{
    if (!config || !registers || !trace)
        return 0;
    unsigned long long outermost_fp = v8_word(config->isolate + config->isolate_offset.outermost_entry_fp);
    trace->count = 0;
    trace->last_marker = 0;
    trace->outcome = outermost_fp ? V8_CUT_SHORT : V8_NO_SCRIPT;
    trace->in_collector =
        (unsigned short)v8_word(config->isolate + config->isolate_offset.vm_state) == V8_STATE_COLLECTING;
    /* An async id is a double, which leaves the low bits to the count. */
    trace->callback_id = v8_word(config->async_id) ^ v8_word(config->microtask_count) << 1;

    v8_start(config, registers, trace);
    for (int i = 0; i < V8_MAX_STEPS; i++)
        if (!v8_step(config, trace, registers->value[REGISTER_SP], outermost_fp))
            break;
    return (int)(__builtin_offsetof(struct v8_trace, frames) + trace->count * sizeof(struct v8_frame));
}
