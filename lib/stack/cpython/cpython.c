/* Finds the interpreter and a thread's state, and turns a trace into frames. */
#include "stack/cpython/cpython.h"

#include <string.h>

#include "model/text.h"
#include "stack/cpython/builtin.h"
#include "stack/cpython/loops.h"
#include "stack/cpython/meaning.h"

#define MAX_THREAD_STATES 20000
#define THREAD_NEXT_OFFSET 8
#define TRACE_HEAD_BYTES offsetof(struct cpython_trace, frames)

typedef struct {
    Heap heap;
    uint64_t runtime; /* _PyRuntime */
    CodeCache *codes;
    GHashTable *loop_threads; /* the thread states last seen in a loop that stays on their stack */
} Decoder;

/* What a file holds of CPython. */
typedef struct {
    bool is_interpreter;
    uint32_t version; /* 0 before 3.11 */
    uint64_t runtime;
    Layout layout;
    const char *unreadable; /* why, or NULL */
} Build;

static const Build *build_of(ElfFile *file)
{
    Build *build = elf_file_get_data(file, "cpython");
    if (build)
        return build;
    build = g_new0(Build, 1);
    elf_file_set_data(file, "cpython", build, g_free);
    ElfSymbol symbol;
    build->is_interpreter = elf_file_find_symbol(file, SYMBOLS_EXPORTED, "PyEval_EvalFrameEx", &symbol);
    if (!build->is_interpreter)
        return build;
    if (elf_file_find_symbol(file, SYMBOLS_EXPORTED, "Py_Version", &symbol))
        elf_file_read(file, symbol.address, &build->version, sizeof build->version);
    uint8_t runtime_start[DEBUG_OFFSETS_BYTES] = {0};
    if (elf_file_find_symbol(file, SYMBOLS_EXPORTED, "_PyRuntime", &symbol)) {
        build->runtime = symbol.address;
        elf_file_read(file, symbol.address, runtime_start, sizeof runtime_start);
    }
    build->unreadable = layout_find(build->runtime ? build->version : 0, runtime_start, &build->layout);
    return build;
}

void *cpython_decoder_new(Memory *memory, const Layout *layout, uint64_t runtime_address)
{
    Decoder *decoder = g_new(Decoder, 1);
    *decoder = (Decoder){.heap = {memory, *layout}, .runtime = runtime_address};
    decoder->codes = code_cache_new(&decoder->heap);
    decoder->loop_threads = g_hash_table_new(NULL, NULL);
    return decoder;
}

static void *detect(const ScriptTarget *target, Runtime *runtime)
{
    const GPtrArray *modules = address_space_modules(target->space);
    for (guint i = 0; i < modules->len; i++) {
        const Module *module = modules->pdata[i];
        const Build *build = module->file ? build_of(module->file) : NULL;
        if (!build || !build->is_interpreter)
            continue;
        uint32_t version = build->version;
        runtime->kind = RUNTIME_PYTHON;
        runtime->label = version ? g_strdup_printf("python %u.%u.%u", version >> 24, version >> 16 & 0xff,
                                                   version >> 8 & 0xff)
                                 : g_strdup("python");
        runtime->no_script_frames = g_strdup(build->unreadable);
        return cpython_decoder_new(target->memory, &build->layout, build->runtime + module->bias);
    }
    return NULL;
}

static void decoder_free(void *data)
{
    Decoder *decoder = data;
    if (!decoder)
        return;
    code_cache_free(decoder->codes);
    g_hash_table_unref(decoder->loop_threads);
    g_free(decoder);
}

/* Early 3.11 leaves the parent's id in the state of a forked thread. Its _PyCFrame is on its stack. */
static bool runs_on_stack(const Heap *heap, uint64_t thread, const RawSample *sample)
{
    uint64_t cframe = memory_u64(heap->memory, thread + heap->layout.offset.thread_frame);
    return heap->layout.offset.cframe_previous &&
           cframe - sample->registers.value[REGISTER_SP] < sample->stack_size;
}

static struct cpython_config config_for(const Decoder *decoder, uint64_t interpreter, uint64_t thread)
{
    const Layout *layout = &decoder->heap.layout;
    Memory *memory = decoder->heap.memory;
    return (struct cpython_config){
        .thread = thread,
        .native_id = memory_u64(memory, thread + layout->offset.thread_native_id),
        .gil = layout->gil_in_runtime ? decoder->runtime + layout->interpreter.gil
                                      : memory_u64(memory, interpreter + layout->interpreter.gil),
        .gc_collecting = interpreter + layout->interpreter.gc + layout->interpreter.collecting,
        .offset = layout->offset,
    };
}

/* The last match is the oldest: on 3.11 the state of a thread that is starting has its creator's id. */
static bool configure(void *data, int32_t inner_tid, const RawSample *sample, struct script_config *config)
{
    const Decoder *decoder = data;
    const Layout *layout = &decoder->heap.layout;
    Memory *memory = decoder->heap.memory;
    struct cpython_config found = {0};
    int steps = 0;
    uint64_t interpreter = memory_u64(memory, decoder->runtime + layout->interpreter.first_interpreter);
    for (; interpreter && steps++ < MAX_THREAD_STATES;
         interpreter = memory_u64(memory, interpreter + layout->interpreter.next)) {
        uint64_t thread = memory_u64(memory, interpreter + layout->interpreter.first_thread);
        for (; thread && steps++ < MAX_THREAD_STATES;
             thread = memory_u64(memory, thread + THREAD_NEXT_OFFSET))
            if (memory_u64(memory, thread + layout->offset.thread_native_id) == (uint64_t)inner_tid ||
                runs_on_stack(&decoder->heap, thread, sample))
                found = config_for(decoder, interpreter, thread);
    }
    if (!found.gil)
        return false;
    memcpy(config->bytes, &found, sizeof found);
    config->runtime = SCRIPT_CPYTHON;
    return true;
}

/* NULL unless the sample holds all that the trace counts. */
static const struct cpython_trace *trace_of(const RawSample *sample)
{
    const struct cpython_trace *trace = sample->script;
    if (!trace || sample->script_size < TRACE_HEAD_BYTES)
        return NULL;
    size_t room = (sample->script_size - TRACE_HEAD_BYTES) / sizeof trace->frames[0];
    return trace->count <= MIN(room, CPYTHON_MAX_FRAMES) ? trace : NULL;
}

static void decode(void *data, G_GNUC_UNUSED const struct script_config *config, const RawSample *sample,
                   GArray *frames)
{
    Decoder *decoder = data;
    const struct cpython_trace *trace = trace_of(sample);
    for (guint i = 0; trace && i < trace->count; i++) {
        const struct cpython_frame *raw = &trace->frames[i];
        ScriptFrame frame = {
            .frame = code_frame(decoder->codes, raw),
            .stack_address = raw->stack_offset ? sample->registers.value[REGISTER_SP] + raw->stack_offset : 0,
        };
        if (frame.frame)
            g_array_append_val(frames, frame);
    }
}

static bool runs_python(const Stack *stack)
{
    for (guint i = 0; i < stack->depth; i++)
        if (is_eval_frame(stack->frames[i]))
            return true;
    return false;
}

static LoopPosition locate(Decoder *decoder, const struct script_config *config,
                           const struct cpython_trace *trace, const Stack *stack)
{
    LoopPosition position = loops_locate(stack);
    gpointer thread = config ? (gpointer)((const struct cpython_config *)config->bytes)->thread : NULL;
    if (position.has_greenlets)
        g_hash_table_remove(decoder->loop_threads, thread);
    else if (position.place != PLACE_UNKNOWN && g_hash_table_size(decoder->loop_threads) < MAX_THREAD_STATES)
        g_hash_table_add(decoder->loop_threads, thread);
    bool is_outside = trace && trace->complete && g_hash_table_contains(decoder->loop_threads, thread) &&
                      is_whole_stack(stack);
    if (position.place == PLACE_UNKNOWN && (is_outside || is_finalizing(stack)))
        position.place = PLACE_LEFT;
    return position;
}

static void interpret(void *data, const struct script_config *config, const RawSample *sample,
                      const Stack *stack, Reading *reading)
{
    Decoder *decoder = data;
    const struct cpython_trace *trace = config ? trace_of(sample) : NULL;
    bool calls_c =
        meaning_read(stack, locate(decoder, config, trace, stack), trace && trace->waits_for_gil, reading);
    if (!trace) {
        reading->frames_missing = runs_python(stack);
        return;
    }
    reading->frames_missing = !trace->complete && !stack_culprit(reading->stack);
    reading->gc_kind = trace->collecting ? "collection" : NULL;
    reading->callback_id = reading->place == PLACE_HANDLER ? trace->context_version : 0;
    if (calls_c && trace->count > 0) {
        g_autofree char *name = builtin_called(&decoder->heap, decoder->codes, trace);
        reading->api = name ? text_printable(name) : NULL;
    }
}

const ScriptRuntime cpython_runtime = {
    .detect = detect,
    .free = decoder_free,
    .configure = configure,
    .decode = decode,
    .interpret = interpret,
};
