#include "stack/v8/v8.h"

#include <string.h>

#include "stack/v8/activity.h"
#include "stack/v8/calls.h"
#include "stack/v8/isolate.h"
#include "stack/v8/perf_map.h"

/* Past this, what was learnt is dropped and read again as samples need it. */
#define MAX_NAMES_BYTES (128U << 20)
#define BARE_LABEL "node"

/* What one file says, kept with it for all the processes that map it. */
typedef struct {
    bool is_node;
    ElfSymbol metadata;
    V8Layout layout;
    char *unreadable; /* why the layout is not filled; else NULL */
    bool sizes_sought;
    GBytes *bytecode_sizes;
} NodeBuild;

typedef struct {
    ScriptTarget target;
    Runtime *runtime;
    NodeBuild *build;
    NodeModules modules;
    GHashTable *names; /* from an Isolate's serial to V8Names */
    size_t names_bytes;
    uint64_t last_serial;
    PerfMap *perf_map;
    V8State state; /* from `decode` to `interpret` */
} Decoder;

static void build_free(gpointer data)
{
    NodeBuild *build = data;
    g_bytes_unref(build->bytecode_sizes);
    g_free(build->unreadable);
    g_free(build);
}

static NodeBuild *build_of(ElfFile *file)
{
    NodeBuild *build = elf_file_get_data(file, "v8");
    if (build)
        return build;
    build = g_new0(NodeBuild, 1);
    elf_file_set_data(file, "v8", build, build_free);
    build->is_node =
        elf_file_find_symbol(file, SYMBOLS_EXPORTED, "_ZN4node11per_process8metadataE", &build->metadata);
    if (!build->is_node)
        return build;
#ifdef __x86_64__
    g_autoptr(GHashTable) constants = v8_read_constants(file);
    build->unreadable = v8_layout_init(&build->layout, constants);
#else
    build->unreadable =
        g_strdup("JavaScript frames can be read only on x86-64. To name them here, " V8_PERF_MAP_REMEDY ".");
#endif
    return build;
}

/* Node's metadata begins with its version, a std::string. It is empty until Node's constructors have run. */
static char *read_label(const ScriptTarget *target, const Module *module, const NodeBuild *build)
{
    char version[32] = "";
    uint64_t string = module->bias + build->metadata.address, length = memory_u64(target->memory, string + 8);
    if (length >= sizeof version ||
        !memory_read(target->memory, memory_u64(target->memory, string), version, length) ||
        !g_regex_match_simple("^[0-9]+\\.[0-9]+\\.[-.0-9a-z]+$", version,
                              G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
        return g_strdup(BARE_LABEL);
    return g_strconcat("node ", version, NULL);
}

static void *detect(const ScriptTarget *target, Runtime *runtime)
{
    const GPtrArray *modules = address_space_modules(target->space);
    for (guint i = 0; i < modules->len; i++) {
        const Module *module = modules->pdata[i];
        NodeBuild *build = module->file ? build_of(module->file) : NULL;
        if (!build || !build->is_node)
            continue;
        *runtime = (Runtime){RUNTIME_NODE, read_label(target, module, build), g_strdup(build->unreadable)};
        Decoder *decoder = g_new(Decoder, 1);
        *decoder = (Decoder){
            .target = *target,
            .runtime = runtime,
            .build = build,
            .modules.node = module,
            .names = g_hash_table_new_full(NULL, NULL, NULL, v8_names_free),
            .perf_map = perf_map_new(target->process),
        };
        return decoder;
    }
    return NULL;
}

static void decoder_free(void *data)
{
    Decoder *decoder = data;
    if (!decoder)
        return;
    perf_map_free(decoder->perf_map);
    g_hash_table_unref(decoder->names);
    g_free(decoder);
}

static bool configure(void *data, int32_t inner_tid G_GNUC_UNUSED, const RawSample *sample,
                      struct script_config *config)
{
    Decoder *decoder = data;
    V8Heap heap;
    struct v8_config found;
    v8_heap_init(&heap, decoder->target.memory, &decoder->build->layout);
    bool configured = v8_isolate_configure(&heap, decoder->target.space, sample, &found);
    v8_heap_clear(&heap);
    if (!configured)
        return false;
    found.serial = ++decoder->last_serial;
    *config = (struct script_config){.runtime = SCRIPT_V8};
    memcpy(config->bytes, &found, sizeof found);
    return true;
}

static bool is_from_file(const void *space, uint64_t pc)
{
    const Mapping *mapping = address_space_find(space, pc);
    return mapping && mapping->module;
}

static V8Names *names_of(Decoder *decoder, uint64_t serial)
{
    NodeBuild *build = decoder->build;
    if (!build->sizes_sought)
        build->bytecode_sizes = v8_read_bytecode_sizes(decoder->modules.node->file);
    build->sizes_sought = true;

    if (decoder->names_bytes > MAX_NAMES_BYTES) {
        g_hash_table_remove_all(decoder->names);
        decoder->names_bytes = 0;
    }
    V8Names *names = g_hash_table_lookup(decoder->names, GSIZE_TO_POINTER(serial));
    if (!names) {
        names = v8_names_new(&(V8Image){decoder->target.memory, decoder->target.process, &build->layout,
                                        build->bytecode_sizes, is_from_file, decoder->target.space});
        g_hash_table_insert(decoder->names, GSIZE_TO_POINTER(serial), names);
    }
    return names;
}

static void decode(void *data, const struct script_config *config, const RawSample *sample, GArray *frames)
{
    Decoder *decoder = data;
    struct v8_config own;
    memcpy(&own, config->bytes, sizeof own);
    V8Names *names = names_of(decoder, own.serial);
    size_t bytes_before = v8_names_bytes(names);
    decoder->state = v8_names_decode(names, &own, sample, frames);
    decoder->names_bytes += v8_names_bytes(names) - bytes_before;
}

static void forget(void *data, const struct script_config *config)
{
    Decoder *decoder = data;
    struct v8_config own;
    memcpy(&own, config->bytes, sizeof own);
    V8Names *names = g_hash_table_lookup(decoder->names, GSIZE_TO_POINTER(own.serial));
    decoder->names_bytes -= names ? MIN(v8_names_bytes(names), decoder->names_bytes) : 0;
    g_hash_table_remove(decoder->names, GSIZE_TO_POINTER(own.serial));
}

static Frame *name_jit(void *data, uint64_t pc)
{
    Decoder *decoder = data;
    return decoder->build->unreadable ? perf_map_find(decoder->perf_map, pc) : NULL;
}

static bool is_trampoline(const char *function)
{
    return g_str_has_prefix(function, "Builtins_") ||
           g_str_has_prefix(function, "v8::internal::Execution::") ||
           g_str_has_prefix(function, "v8::internal::(anonymous namespace)::Invoke");
}

/* In a stripped build the interpreter has no name by which is_trampoline could know it. */
static void hide_nameless_builtins(const Module *node, Stack **stack)
{
    Frame *kept[STACK_MAX_FRAMES], *const *frames = (*stack)->frames;
    guint depth = 0;
    for (guint i = 0; i < (*stack)->depth; i++)
        if (i + 1 == (*stack)->depth || frames[i + 1]->kind != FRAME_JS || !nameless_address(node, frames[i]))
            kept[depth++] = frames[i];
    if (depth == (*stack)->depth)
        return;
    Stack *shorter = stack_new(kept, depth);
    stack_unref(*stack);
    *stack = shorter;
}

static void interpret(void *data, const struct script_config *config, const RawSample *sample,
                      const Stack *stack, Reading *reading)
{
    Decoder *decoder = data;
    V8State state = config ? decoder->state : (V8State){0};
    if (strcmp(decoder->runtime->label, BARE_LABEL) == 0) {
        g_free(decoder->runtime->label);
        decoder->runtime->label = read_label(&decoder->target, decoder->modules.node, decoder->build);
    }
    if (decoder->build->unreadable)
        perf_map_restore_caller(decoder->perf_map, sample, &reading->stack);
    hide_nameless_builtins(decoder->modules.node, &reading->stack);
    node_modules_locate(&decoder->modules, decoder->target.space);
    node_read_place(&decoder->modules, &state, stack, reading);
    if (reading->place != PLACE_POOL && reading->place != PLACE_HOUSEKEEPING)
        node_read_activity(&decoder->modules, &state, sample, stack, reading);
}

const ScriptRuntime v8_runtime = {
    .detect = detect,
    .free = decoder_free,
    .configure = configure,
    .decode = decode,
    .forget = forget,
    .name_jit = name_jit,
    .is_trampoline = is_trampoline,
    .interpret = interpret,
};
