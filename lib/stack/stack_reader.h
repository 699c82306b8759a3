/* Turns a raw sample into one stack of kernel, native and script frames, and says what that stack means. */
#pragma once

#include "bpf/script.h"
#include "model/event.h"
#include "target/process.h"

/* Symbol and unwind tables, shared by all processes that map the same files. */
typedef struct SymbolCache SymbolCache;

SymbolCache *symbol_cache_new(void);
void symbol_cache_free(SymbolCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolCache, symbol_cache_free)

typedef struct {
    struct registers registers;
    const uint8_t *stack; /* a copy, from the stack pointer up; at most 64 KiB */
    size_t stack_size;
    const uint8_t *red_zone;    /* the RED_ZONE_BYTES below the stack pointer, or NULL */
    const uint64_t *kernel_pcs; /* innermost first; may begin with the probe's own frames */
    size_t kernel_depth;
    const void *script; /* the bytes of a script_trace; NULL if the thread was not configured yet */
    size_t script_size;
} RawSample;

/* What the stack says of the thread's place in its program. */
typedef enum {
    PLACE_UNKNOWN,
    PLACE_LOOP,         /* inside a loop known by name, and in none of its handlers as far as can be told */
    PLACE_HANDLER,      /* inside a handler of such a loop: a wait here is nested, as in execSync */
    PLACE_STARTUP,      /* a Node main or worker thread that has not reached its loop */
    PLACE_HOUSEKEEPING, /* a runtime's own thread, or a wait inside the resolver: never a loop */
    PLACE_POOL,         /* a thread of libuv's pool */
    PLACE_LEFT,         /* the thread ran a loop known by name, and has returned from it */
} Place;

typedef struct {
    Stack *stack; /* never NULL */
    Place place;
    Phase phase;
    char *api;            /* the blocking call that the culprit made, or NULL */
    const char *gc_kind;  /* static: "major", "minor", "collection"; NULL outside the collector */
    bool waits_for_child; /* in execSync, subprocess.run, system() and the like */
    bool frames_missing;  /* script code may be running, and its frames could not be walked */
    uint64_t callback_id; /* differs from one callback of a turn to the next; 0 if unknown */
    bool pool_idle;       /* for PLACE_POOL: waiting for work */
    PoolWork pool_work;   /* for PLACE_POOL, when not idle */
} Reading;

void reading_clear(Reading *reading);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

typedef enum { RUNTIME_NATIVE, RUNTIME_NODE, RUNTIME_PYTHON, RUNTIME_GO } RuntimeKind;

typedef struct {
    RuntimeKind kind;       /* from what the binaries hold, never from their names */
    char *label;            /* "node 22.11.0", "python 3.12.1", "native", "go" */
    char *no_script_frames; /* why there will be none, and the remedy; else NULL */
} Runtime;

/* One program image: make a new one after an exec. Both arguments must outlive it. It keeps what it needs
 * to name native frames after the process has exited. */
typedef struct StackReader StackReader;

StackReader *stack_reader_new(SymbolCache *cache, const Process *process);
void stack_reader_free(StackReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackReader, stack_reader_free)

/* As of the last sample read: just after an exec, a runtime's shared library may not be mapped yet. */
const Runtime *stack_reader_runtime(StackReader *reader);

/* Finds the thread's Isolate or thread state. `inner_tid` is its id in its own PID namespace. False where
 * it has none, or none yet: cheap enough to try again on each sample. */
bool stack_reader_configure(StackReader *reader, int32_t inner_tid, const RawSample *sample,
                            struct script_config *config);

/* Drops what was learnt for a thread that has ended. */
void stack_reader_forget(StackReader *reader, const struct script_config *config);

/* Walks script frames from outside. Right only if the thread stayed asleep meanwhile. */
void stack_reader_walk(StackReader *reader, const struct script_config *config,
                       const struct registers *registers, struct script_trace *trace);

Reading stack_reader_read(StackReader *reader, const struct script_config *config, const RawSample *sample);
