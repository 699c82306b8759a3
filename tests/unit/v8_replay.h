/* Runs the V8 walker and decoder on saved memory: a SavedIsolate, and then what memory_saved gave. */
#pragma once

#include <string.h>

#include "stack/v8/frames.h"
#include "stack/v8/isolate.h"
#include "stack/walk.h"

#define REPLAY_STACK_BYTES 4096

typedef struct {
    struct registers registers;
    struct {
        uint64_t start, end;
    } file_code[16];
    char constants[1536]; /* lines of NAME=VALUE */
    uint64_t bytecode_sizes_length;
    uint8_t bytecode_sizes[768];
} SavedIsolate;

/* `size` must be at least that of a SavedIsolate. */
static inline Memory *replay_open_isolate(const uint8_t *data, size_t size, SavedIsolate *saved)
{
    memcpy(saved, data, sizeof *saved);
    g_autoptr(GBytes) lines = g_bytes_new_static(data + sizeof *saved, size - sizeof *saved);
    return memory_new_saved(lines);
}

static inline GHashTable *replay_constants(const SavedIsolate *saved)
{
    GHashTable *constants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *text = g_strndup(saved->constants, sizeof saved->constants);
    for (char *rest = text, *name, *value; (name = strsep(&rest, "=")) && (value = strsep(&rest, "\n"));)
        g_hash_table_insert(constants, g_strdup(name), GINT_TO_POINTER(g_ascii_strtoll(value, NULL, 10)));
    return constants;
}

static inline bool replay_is_from_file(const void *context, uint64_t pc)
{
    const SavedIsolate *saved = context;
    for (size_t i = 0; i < G_N_ELEMENTS(saved->file_code); i++)
        if (pc >= saved->file_code[i].start && pc < saved->file_code[i].end)
            return true;
    return false;
}

/* Walks `sampled`, and then names what it found from `later`: twice, the second time from the caches. */
static inline V8State replay_decode(const SavedIsolate *saved, Memory *sampled, Memory *later, GArray *frames)
{
    static struct script_trace trace;
    static uint8_t stack[REPLAY_STACK_BYTES];
    g_autoptr(GHashTable) constants = replay_constants(saved);
    V8Layout layout;
    g_autofree char *problem = v8_layout_init(&layout, constants);
    RawSample sample = {.registers = saved->registers, .stack = stack, .stack_size = sizeof stack};
    if (problem || !memory_read(sampled, saved->registers.value[REGISTER_SP], stack, sizeof stack))
        return (V8State){0};

    V8Heap heap;
    struct v8_config own;
    v8_heap_init(&heap, sampled, &layout);
    bool configured = v8_isolate_configure(&heap, NULL, &sample, &own);
    v8_heap_clear(&heap);
    if (!configured)
        return (V8State){0};
    struct script_config config = {.runtime = SCRIPT_V8};
    memcpy(config.bytes, &own, sizeof own);
    script_walk_memory(sampled, &config, &sample.registers, &trace);
    sample.script = trace.bytes;
    sample.script_size = trace.size;

    g_autoptr(GBytes) sizes = g_bytes_new_static(
        saved->bytecode_sizes, MIN(saved->bytecode_sizes_length, sizeof saved->bytecode_sizes));
    V8Names *names = v8_names_new(&(V8Image){later, NULL, &layout, sizes, replay_is_from_file, saved});
    v8_names_decode(names, &own, &sample, frames);
    V8State state = v8_names_decode(names, &own, &sample, frames);
    v8_names_free(names);
    return state;
}
