/* Runs the CPython walker and decoder on saved memory, for the unit test and the fuzzer. */
#pragma once

#include "stack/cpython/cpython.h"
#include "stack/walk.h"

/* A saved file starts with this; what memory_saved gave follows. */
typedef struct {
    uint64_t version, runtime, tid;
} SavedThread;

static inline Memory *replay_open(const void *file, size_t size, SavedThread *thread)
{
    *thread = *(const SavedThread *)file;
    g_autoptr(GBytes) rest = g_bytes_new_static((const char *)file + sizeof *thread, size - sizeof *thread);
    return memory_new_saved(rest);
}

/* Walks `sampled`, and then names what it found from `later`. The stack is NULL if there is no such thread.
 */
static inline Reading replay_read(const SavedThread *thread, Memory *sampled, Memory *later)
{
    static struct script_trace trace;
    uint8_t runtime_start[DEBUG_OFFSETS_BYTES];
    Layout layout;
    Reading reading = {0};
    if (!memory_read(later, thread->runtime, runtime_start, sizeof runtime_start) ||
        layout_find((uint32_t)thread->version, runtime_start, &layout))
        return reading;
    void *decoder = cpython_decoder_new(later, &layout, thread->runtime);
    struct script_config config = {0};
    RawSample sample = {.script = trace.bytes};
    if (cpython_runtime.configure(decoder, (int32_t)thread->tid, &sample, &config)) {
        script_walk_memory(sampled, &config, &sample.registers, &trace);
        sample.script_size = trace.size;
        g_autoptr(GArray) decoded = script_frames_new();
        cpython_runtime.decode(decoder, &config, &sample, decoded);
        Frame *frames[CPYTHON_MAX_FRAMES];
        for (guint i = 0; i < decoded->len; i++)
            frames[i] = g_array_index(decoded, ScriptFrame, i).frame;
        g_autoptr(Stack) stack = stack_new(frames, decoded->len);
        cpython_runtime.interpret(decoder, &config, &sample, stack, &reading);
    }
    cpython_runtime.free(decoder);
    return reading;
}
