#include "stack/v8/frames.h"

#include <string.h>

#include "stack/v8/code.h"
#include "stack/v8/positions.h"
#include "stack/v8/stack_top.h"

#define DECODE_ATTEMPTS 3

enum { REGISTER_BYTECODE_OFFSET = 9, REGISTER_BYTECODE = 12 };

struct V8Names {
    V8Heap heap;
    V8Image image;
    V8Functions *functions;
    V8Sites *sites;
    Frame *unresolved, *regexp;
};

/* One sample, while it is decoded. */
typedef struct {
    V8Names *names;
    const struct v8_config *config;
    const RawSample *sample;
    GArray *frames;
} Decoding;

V8Names *v8_names_new(const V8Image *image)
{
    V8Names *names = g_new0(V8Names, 1);
    v8_heap_init(&names->heap, image->memory, image->layout);
    names->image = *image;
    names->functions = v8_functions_new(&names->heap, image->process);
    names->sites = v8_sites_new(&names->heap, names->functions, image->bytecode_sizes);
    Frame fields = {"(unresolved)", "", .kind = FRAME_JS, .owner = OWNER_APP,
                    .precision = PRECISION_UNRESOLVED};
    names->unresolved = frame_new(&fields);
    names->regexp =
        frame_new(&(Frame){V8_REGEXP_FRAME, "", .kind = FRAME_JS, .precision = PRECISION_FUNCTION});
    return names;
}

void v8_names_free(gpointer data)
{
    V8Names *names = data;
    if (!names)
        return;
    frame_unref(names->regexp);
    frame_unref(names->unresolved);
    v8_sites_free(names->sites);
    v8_functions_free(names->functions);
    v8_heap_clear(&names->heap);
    g_free(names);
}

size_t v8_names_bytes(const V8Names *names)
{
    return sizeof *names + v8_functions_bytes(names->functions) + v8_sites_bytes(names->sites);
}

static void add_frame(const Decoding *decoding, const Frame *frame, uint64_t stack_address)
{
    if (frame && decoding->frames->len < STACK_MAX_FRAMES)
        g_array_append_val(decoding->frames, ((ScriptFrame){frame_ref(frame), stack_address}));
}

/* All of zlib's synchronous calls are one function, syncBufferWrapper: only the caller's text tells which. */
static void name_zlib_call(const Decoding *decoding, const V8Location *caller)
{
    static const char *const calls[] = {
        "brotliCompressSync", "brotliDecompressSync", "deflateRawSync",
        "deflateSync",        "gunzipSync",           "gzipSync",
        "inflateRawSync",     "inflateSync",          "unzipSync",
        "zstdCompressSync",   "zstdDecompressSync",   NULL,
    };
    GArray *frames = decoding->frames;
    ScriptFrame *callee = frames->len > 0 ? &g_array_index(frames, ScriptFrame, frames->len - 1) : NULL;
    if (!callee || strcmp(callee->frame->function, "syncBufferWrapper") != 0 ||
        strcmp(callee->frame->file, "node:zlib") != 0)
        return;
    g_autofree char *word = v8_function_callee(caller->function, caller->position);
    if (!word || !g_strv_contains(calls, word))
        return;
    Frame fields = *callee->frame;
    fields.function = word;
    Frame *named = frame_new(&fields);
    frame_unref(callee->frame);
    callee->frame = named;
}

static void add_location(const Decoding *decoding, const V8Location *location, uint64_t fp)
{
    name_zlib_call(decoding, location);
    add_frame(decoding, v8_function_frame(location->function, location->position), fp);
}

/* A builtin, the interpreter among them, or C. */
static bool is_fixed_code(const Decoding *decoding, uint64_t pc)
{
    const V8Image *image = &decoding->names->image;
    return (pc >= decoding->config->builtins_start && pc < decoding->config->builtins_end) ||
           image->is_from_file(image->context, pc);
}

static bool has_bytes(const Decoding *decoding, uint64_t address, const char *bytes, size_t length)
{
    char found[4];
    return memory_read(decoding->names->heap.memory, address, found, length) &&
           memcmp(found, bytes, length) == 0;
}

static bool follows_call(const Decoding *decoding, uint64_t address)
{
    return has_bytes(decoding, address - 5, "\xe8", 1) || has_bytes(decoding, address - 2, "\xff", 1) ||
           has_bytes(decoding, address - 4, "\x41\xff\x55", 3) ||
           has_bytes(decoding, address - 7, "\x41\xff\x95", 3);
}

static const V8Site *site_of_call(const Decoding *decoding, uint64_t return_address, V8Function *function)
{
    const V8Site *site = v8_sites_find(decoding->names->sites, return_address, true, function);
    return site && site->depth > 0 ? site : NULL;
}

/* What runs may have no frame of its own: a small builtin, or a callee in its prologue. */
static const V8Site *site_on_stack_top(const Decoding *decoding, uint64_t fp, V8Function *function)
{
    for (size_t i = 0; i < v8_stack_top_words(decoding->sample, fp); i++) {
        uint64_t word = v8_stack_word(decoding->sample, i);
        const V8Site *site = word >> 47 == 0 && !is_fixed_code(decoding, word) && follows_call(decoding, word)
                                 ? site_of_call(decoding, word, function)
                                 : NULL;
        if (site)
            return site;
    }
    return NULL;
}

static int32_t interpreted_position(const Decoding *decoding, const struct v8_frame *frame,
                                    V8Function *function, bool running)
{
    const V8Heap *heap = &decoding->names->heap;
    const unsigned long long *registers = decoding->sample->registers.value;
    int64_t header = (int64_t)heap->layout->offset.bytecode_data - 1,
            offset = frame->bytecode_offset - header;
    /* The frame's offset is brought up to date only before a call. */
    uint64_t live_offset = registers[REGISTER_BYTECODE_OFFSET] - (uint64_t)header;
    if (running && registers[REGISTER_BYTECODE] == frame->bytecode &&
        live_offset < (uint32_t)v8_smi(heap, frame->bytecode, V8_ARRAY_LENGTH))
        offset = (int64_t)live_offset;
    return offset < -1 ? V8_NO_POSITION : v8_function_position(function, (int32_t)offset);
}

static void add_function_frames(const Decoding *decoding, const struct v8_frame *frame, V8Function *function,
                                bool innermost)
{
    bool running = frame->pc == decoding->sample->registers.value[REGISTER_PC];
    bool fixed = is_fixed_code(decoding, frame->pc);
    const V8Site *site = NULL;
    if (!fixed)
        site = running ? v8_sites_find(decoding->names->sites, frame->pc, false, function)
                       : site_of_call(decoding, frame->pc, function);
    if (running && (!site || site->depth == 0))
        site = site_on_stack_top(decoding, frame->fp, function);
    for (unsigned i = 0; site && i < site->depth; i++)
        add_location(decoding, &site->locations[i], frame->fp);
    if (site)
        return;

    /* Further out, a call from fixed code is the interpreter's even if the bytecode has moved since. */
    bool interpreted = innermost ? (fixed || running) && v8_function_runs(function, frame->bytecode) : fixed;
    V8Location location = {function, interpreted ? interpreted_position(decoding, frame, function, running)
                                                 : V8_NO_POSITION};
    add_location(decoding, &location, frame->fp);
}

static void add_frames(const Decoding *decoding, const struct v8_frame *frame, bool innermost)
{
    bool is_read = frame->kind == V8_FRAME_FUNCTION;
    /* With no number it is a way into WebAssembly, or one of Node's C++ functions, which has a native frame.
     */
    if (is_read && frame->cookie.literal_id < 0)
        return;
    V8Function *function =
        is_read ? v8_functions_find(decoding->names->functions, frame->cookie, frame->shared) : NULL;
    if (is_read && frame->cookie.script_id == 0)
        add_frame(decoding, function ? v8_function_frame(function, V8_NO_POSITION) : NULL, frame->fp);
    else if (function)
        add_function_frames(decoding, frame, function, innermost);
    else
        add_frame(decoding, decoding->names->unresolved, frame->fp);
}

/* Compiled regular expressions are called as C is, so the walk starts beyond them. */
static void add_regexp_frame(const Decoding *decoding, const struct v8_trace *trace)
{
    const unsigned long long *registers = decoding->sample->registers.value;
    if (trace->count == 0 || trace->frames[0].pc == registers[REGISTER_PC] ||
        is_fixed_code(decoding, registers[REGISTER_PC]))
        return;
    const V8Site *site = v8_sites_find(decoding->names->sites, registers[REGISTER_PC], false, NULL);
    if (site && site->is_regexp)
        add_frame(decoding, decoding->names->regexp, registers[REGISTER_SP]);
}

static void add_all_frames(const Decoding *decoding, const struct v8_trace *trace, V8State *state)
{
    add_regexp_frame(decoding, trace);
    for (const struct v8_frame *frame = trace->frames; frame < trace->frames + trace->count; frame++) {
        if (frame->kind == V8_FRAME_CALL_ENTRY || frame->kind == V8_FRAME_MICROTASK_ENTRY)
            state->in_microtask |= frame->kind == V8_FRAME_MICROTASK_ENTRY;
        else
            add_frames(decoding, frame, frame == trace->frames);
        state->outermost_fp = trace->outcome == V8_COMPLETE ? frame->fp : 0;
    }
}

V8State v8_names_decode(V8Names *names, const struct v8_config *config, const RawSample *sample,
                        GArray *frames)
{
    struct v8_trace trace;
    size_t header = offsetof(struct v8_trace, frames), size = MIN(sample->script_size, sizeof trace);
    if (size < header)
        return (V8State){0};
    memcpy(&trace, sample->script, size);
    trace.count = MIN(trace.count, (unsigned)((size - header) / sizeof *trace.frames));

    V8State state = {
        .traced = true,
        .script_running = trace.outcome != V8_NO_SCRIPT,
        .in_collector = trace.in_collector,
        .callback_id = config->async_id && config->microtask_count ? trace.callback_id | 1 : 0,
    };
    /* The target runs on, and may compile or move a function just as we read it. */
    unsigned attempts = 0;
    do {
        g_array_set_size(frames, 0);
        v8_heap_forget(&names->heap);
        add_all_frames(&(Decoding){names, config, sample, frames}, &trace, &state);
    } while (names->heap.has_changed && ++attempts < DECODE_ATTEMPTS);
    state.frames_missing = trace.outcome == V8_CUT_SHORT && frames->len == 0;
    return state;
}
