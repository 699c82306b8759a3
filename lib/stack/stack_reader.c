#include "stack/stack_reader.h"

#include <fcntl.h>

#include "stack/merge.h"
#include "stack/native/kernel.h"
#include "stack/native/meaning.h"
#include "stack/native/owner.h"
#include "stack/walk.h"

/* A library can be unloaded and another take its place, which no miss would reveal. */
#define MAPS_MAX_AGE_US (2 * G_USEC_PER_SEC)

struct SymbolCache {
    ElfCache *files;
    KernelSymbols *kernel;
};

struct StackReader {
    SymbolCache *cache;
    ScriptTarget target;
    gint64 maps_due_us;
    guint modules_seen; /* when the runtime was last looked for */
    Runtime runtime;
    const ScriptRuntime *script;
    void *decoder;
    GHashTable *owners; /* from Module to FrameOwner */
};

SymbolCache *symbol_cache_new(void)
{
    SymbolCache *cache = g_new(SymbolCache, 1);
    cache->files = elf_cache_new();
    cache->kernel = kernel_symbols_new(open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));
    return cache;
}

void symbol_cache_free(SymbolCache *cache)
{
    if (!cache)
        return;
    elf_cache_free(cache->files);
    kernel_symbols_free(cache->kernel);
    g_free(cache);
}

void reading_clear(Reading *reading)
{
    g_clear_pointer(&reading->stack, stack_unref);
    g_clear_pointer(&reading->api, g_free);
}

static void runtime_clear(Runtime *runtime)
{
    g_clear_pointer(&runtime->label, g_free);
    g_clear_pointer(&runtime->no_script_frames, g_free);
}

static bool is_go(const GPtrArray *modules)
{
    for (guint i = 0; i < modules->len; i++) {
        const Module *module = modules->pdata[i];
        if (module->is_main && module->file)
            return elf_file_is_go(module->file);
    }
    return false;
}

static void detect_runtime(StackReader *reader)
{
    const GPtrArray *modules = address_space_modules(reader->target.space);
    if (reader->decoder || (reader->runtime.label && reader->modules_seen == modules->len))
        return;
    reader->modules_seen = modules->len;
    runtime_clear(&reader->runtime);
    g_hash_table_remove_all(reader->owners);
    for (const ScriptRuntime *const *script = script_runtimes; *script; script++) {
        reader->decoder = (*script)->detect(&reader->target, &reader->runtime);
        if (reader->decoder) {
            reader->script = *script;
            return;
        }
    }
    reader->runtime.kind = is_go(modules) ? RUNTIME_GO : RUNTIME_NATIVE;
    reader->runtime.label = g_strdup(reader->runtime.kind == RUNTIME_GO ? "go" : "native");
}

StackReader *stack_reader_new(SymbolCache *cache, const Process *process)
{
    StackReader *reader = g_new0(StackReader, 1);
    reader->cache = cache;
    reader->target = (ScriptTarget){process, address_space_new(cache->files, process), memory_new(process)};
    reader->maps_due_us = g_get_monotonic_time() + MAPS_MAX_AGE_US;
    reader->owners = g_hash_table_new(NULL, NULL);
    return reader;
}

void stack_reader_free(StackReader *reader)
{
    if (!reader)
        return;
    if (reader->decoder)
        reader->script->free(reader->decoder);
    runtime_clear(&reader->runtime);
    g_hash_table_unref(reader->owners);
    memory_free(reader->target.memory);
    address_space_free(reader->target.space);
    g_free(reader);
}

const Runtime *stack_reader_runtime(StackReader *reader)
{
    detect_runtime(reader);
    return &reader->runtime;
}

static void begin_sample(StackReader *reader, const struct registers *registers)
{
    AddressSpace *space = reader->target.space;
    gint64 now_us = g_get_monotonic_time();
    bool is_stale = now_us >= reader->maps_due_us ||
                    !address_space_find(space, registers->value[REGISTER_PC]) ||
                    !address_space_find(space, registers->value[REGISTER_SP]);
    if (is_stale && address_space_refresh(space))
        reader->maps_due_us = now_us + MAPS_MAX_AGE_US;
    memory_begin_sample(reader->target.memory);
    detect_runtime(reader);
}

bool stack_reader_configure(StackReader *reader, int32_t inner_tid, const RawSample *sample,
                            struct script_config *config)
{
    begin_sample(reader, &sample->registers);
    return reader->decoder && !reader->runtime.no_script_frames &&
           reader->script->configure(reader->decoder, inner_tid, sample, config);
}

void stack_reader_forget(StackReader *reader, const struct script_config *config)
{
    if (config->runtime != SCRIPT_NONE && reader->script->forget)
        reader->script->forget(reader->decoder, config);
}

void stack_reader_walk(StackReader *reader, const struct script_config *config,
                       const struct registers *registers, struct script_trace *trace)
{
    memory_begin_sample(reader->target.memory);
    script_walk_memory(reader->target.memory, config, registers, trace);
}

static FrameOwner owner_of(StackReader *reader, const Module *module)
{
    gpointer owner;
    if (!g_hash_table_lookup_extended(reader->owners, module, NULL, &owner)) {
        owner = GUINT_TO_POINTER(module_owner(module, reader->runtime.kind));
        g_hash_table_insert(reader->owners, (gpointer)module, owner);
    }
    return GPOINTER_TO_UINT(owner);
}

static size_t read_native(StackReader *reader, const RawSample *sample, NativeFrame *frames, CodeSite **sites)
{
    const ScriptTarget *target = &reader->target;
    Unwinder unwinder = {
        .process = target->process,
        .space = target->space,
        .memory = target->memory,
        .keeps_frame_pointers = reader->runtime.kind == RUNTIME_NODE || reader->runtime.kind == RUNTIME_GO,
    };
    size_t depth = unwind(&unwinder, sample, frames, STACK_MAX_FRAMES);
    /* The unwinding may have come upon the runtime's library. */
    detect_runtime(reader);
    for (size_t i = depth; i-- > 0;) {
        /* Code that was entered through the C library is the library's, though linked into the program. */
        const CodeSite *entry = i + 1 < depth && frames[i + 1].is_inferred ? sites[i + 1] : NULL;
        const Module *module = frames[i].module;
        sites[i] = module ? code_site_of(target->process, &frames[i],
                                         entry ? code_site_function(entry)->owner : owner_of(reader, module))
                          : NULL;
    }
    return depth;
}

Reading stack_reader_read(StackReader *reader, const struct script_config *config, const RawSample *sample)
{
    begin_sample(reader, &sample->registers);
    /* First, while the objects that the trace points to are most likely still there. */
    g_autoptr(GArray) script_frames = script_frames_new();
    if (!reader->decoder || !config || config->runtime == SCRIPT_NONE || !sample->script)
        config = NULL;
    if (config)
        reader->script->decode(reader->decoder, config, sample, script_frames);

    NativeFrame frames[STACK_MAX_FRAMES];
    CodeSite *sites[STACK_MAX_FRAMES];
    size_t depth = read_native(reader, sample, frames, sites);
    g_autoptr(GPtrArray) all = g_ptr_array_new_full(STACK_MAX_FRAMES, frame_unref);
    kernel_frames(reader->cache->kernel, sample->kernel_pcs, sample->kernel_depth, all);
    MergeInput input = {frames, sites, depth, script_frames, reader->script, reader->decoder};
    Reading reading = {.stack = merge_frames(&input, all)};

    native_interpret_call(sites, depth, &reading);
    if (reader->decoder) {
        g_autoptr(Stack) whole = stack_new((Frame *const *)all->pdata, all->len);
        reader->script->interpret(reader->decoder, config, sample, whole, &reading);
    } else if (reading.place == PLACE_UNKNOWN) {
        reading.place = native_place(frames, sites, depth);
    }
    if (!reading.api)
        reading.api = native_api(reading.stack);
    for (size_t i = 0; i < depth; i++)
        code_site_unref(sites[i]);
    return reading;
}
