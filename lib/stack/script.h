/* What a script runtime implements. A new one is a folder here, a walker in bpf/, and a line in
 * stack/runtimes.c. */
#pragma once

#include "stack/stack_reader.h"
#include "target/address_space.h"
#include "target/memory.h"

/* All three outlive the decoder. The memory's cache is emptied before each sample and each walk. */
typedef struct {
    const Process *process; /* for files inside its root */
    AddressSpace *space;
    Memory *memory;
} ScriptTarget;

typedef struct {
    Frame *frame; /* owned */
    /* An address inside the C stack frame that runs it: V8's frame pointer, or the entry frame that
     * CPython keeps in its eval function. The script frame goes just inside that native frame. 0 means
     * the same place as the next outer frame that has one. */
    uint64_t stack_address;
} ScriptFrame;

/* An empty array of ScriptFrame that owns its frames. */
GArray *script_frames_new(void);

typedef struct {
    /* A decoder, or NULL if the process does not hold this runtime. Asked again whenever new modules are
     * mapped, and of every short-lived process, so a "no" must be cheap. On a "yes" it fills `runtime` with
     * strings that the caller frees; an unknown version is a "yes" with `no_script_frames` set.
     * `runtime` outlives the decoder, which may replace its label once it knows better. */
    void *(*detect)(const ScriptTarget *target, Runtime *runtime);
    /* Optional: the thread that had this config has ended. */
    void (*forget)(void *decoder, const struct script_config *config);
    void (*free)(void *decoder);

    /* As stack_reader_configure. Not called where `no_script_frames` is set. */
    bool (*configure)(void *decoder, int32_t inner_tid, const RawSample *sample,
                      struct script_config *config);

    /* Fills the empty `frames`, innermost first. Called only with a configured thread and a trace. */
    void (*decode)(void *decoder, const struct script_config *config, const RawSample *sample,
                   GArray *frames);

    /* Optional. A new reference to the frame for a pc outside every file (from a perf map), or NULL. Asked
     * only where no script frame stands for it. A frame that nobody names is left out. */
    Frame *(*name_jit)(void *decoder, uint64_t pc);

    /* Optional. Whether a native function of the runtime is plumbing that script frames replace. Names
     * are demangled, with no parameter list. Asked once for each address. */
    bool (*is_trampoline)(const char *function);

    /* Fills in what the stack means. `stack` has every frame, trampolines included; `reading->stack` is
     * the one to be shown, and may be replaced. `reading` arrives with only `waits_for_child` and a wait
     * in the resolver (PLACE_HOUSEKEEPING) filled in. Where `api` is left NULL and the culprit is native,
     * the native rule supplies it. Called for every sample, right after `decode` if that was called;
     * `config` is NULL where it was not. */
    void (*interpret)(void *decoder, const struct script_config *config, const RawSample *sample,
                      const Stack *stack, Reading *reading);
} ScriptRuntime;

/* Ends with NULL. */
extern const ScriptRuntime *const script_runtimes[];
