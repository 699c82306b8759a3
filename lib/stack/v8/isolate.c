#include "stack/v8/isolate.h"

#include <string.h>

#define ISOLATE_SCAN_BYTES 65536
#define MAX_STACK_BYTES (1U << 30)

enum { REGISTER_ROOT = 13, ROOT_REGISTER_BIAS = 128 };

static bool is_address(uint64_t word)
{
    return word % 8 == 0 && word >> 16 != 0 && word >> 47 == 0;
}

/* A compiler thread may refer to the Isolate of a thread whose stack lies just below its own. */
static bool is_on_stack(AddressSpace *space, uint64_t sp, uint64_t limit)
{
    if (limit >= sp || sp - limit > MAX_STACK_BYTES)
        return false;
    if (!space)
        return true;
    if (!address_space_find(space, sp))
        address_space_refresh(space);
    /* The main thread's stack is mapped only as far as it has grown. */
    const Mapping *stack = address_space_find(space, sp), *at_limit = address_space_find(space, limit);
    return stack && (!at_limit || at_limit == stack);
}

/* An Isolate begins with its stack guard, which points back at it and holds its thread's stack limit. */
static bool is_isolate_of(V8Heap *heap, AddressSpace *space, uint64_t sp, uint64_t candidate)
{
    uint64_t words[3];
    return is_address(candidate) && memory_read(heap->memory, candidate, words, sizeof words) &&
           words[1] == candidate && is_on_stack(space, sp, words[2]);
}

static uint64_t find_isolate(V8Heap *heap, AddressSpace *space, const RawSample *sample)
{
    uint64_t sp = sample->registers.value[REGISTER_SP];
    uint64_t candidate = sample->registers.value[REGISTER_ROOT] - ROOT_REGISTER_BIAS;
    if (is_isolate_of(heap, space, sp, candidate))
        return candidate;
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    for (size_t at = 0; at + sizeof candidate <= sample->stack_size; at += sizeof candidate) {
        memcpy(&candidate, sample->stack + at, sizeof candidate);
        if (is_address(candidate) && candidate - sp >= sample->stack_size &&
            g_hash_table_add(tried, GSIZE_TO_POINTER(candidate)) && is_isolate_of(heap, space, sp, candidate))
            return candidate;
    }
    return 0;
}

/* The displacement in the first instruction that begins with `opcode` and addresses the root register, as
 * an offset into the Isolate; 0 if there is none. */
static unsigned root_operand(const uint8_t *code, size_t size, const char opcode[static 3])
{
    const uint8_t *instruction = memmem(code, size - sizeof(uint32_t), opcode, 3);
    uint32_t displacement;
    if (!instruction)
        return 0;
    memcpy(&displacement, instruction + 3, sizeof displacement);
    return displacement + ROOT_REGISTER_BIAS;
}

/* JSEntry, through which C++ calls JavaScript, names the fields that we need, wherever this build has them.
 */
static bool read_js_entry(V8Heap *heap, uint64_t builtin, struct v8_config *config, unsigned *context_offset)
{
    static const char prologue[] = "\x55\x48\x89\xe5\x6a\x02"; /* push rbp; mov rbp, rsp; push ENTRY */
    enum { ENTRY_FP_TO_VM_STATE = 16 };
    uint8_t code[160];
    if (!memory_read(heap->memory, builtin, code, sizeof prologue) ||
        memcmp(code, prologue, sizeof prologue - 1) != 0 ||
        !memory_read(heap->memory, builtin, code, sizeof code))
        return false;
    config->isolate_offset.exit_fp = root_operand(code, sizeof code, "\x49\xc7\x85"); /* mov [], 0 */
    config->isolate_offset.outermost_entry_fp =
        root_operand(code, sizeof code, "\x49\x89\x85"); /* mov [], rax */
    config->isolate_offset.vm_state = config->isolate_offset.outermost_entry_fp + ENTRY_FP_TO_VM_STATE;
    *context_offset = root_operand(code, sizeof code, "\x4d\x8b\x95"); /* mov r10, [] */
    return config->isolate_offset.exit_fp && config->isolate_offset.outermost_entry_fp && *context_offset;
}

/* The builtins' entry points are the one long run of aligned addresses that lie close together. */
static bool find_builtin_table(Memory *memory, uint64_t isolate, uint64_t *start, uint64_t *end)
{
    enum { MIN_BUILTINS = 1000, ALIGNMENT = 32, MAX_SPREAD = 8 << 20 };
    uint64_t first_entry = 0;
    for (*start = *end = isolate; *end < isolate + ISOLATE_SCAN_BYTES; *end += 8) {
        uint64_t entry = memory_u64(memory, *end);
        if (is_address(entry) && entry % ALIGNMENT == 0 && entry - first_entry + MAX_SPREAD < 2 * MAX_SPREAD)
            continue;
        if (*end - *start >= MIN_BUILTINS * 8)
            return true;
        *start = *end;
        first_entry = entry;
    }
    return false;
}

static bool read_builtins(V8Heap *heap, struct v8_config *config, unsigned *context_offset)
{
    enum { LAST_BUILTIN_BYTES = 4096 };
    uint64_t at, end;
    if (!find_builtin_table(heap->memory, config->isolate, &at, &end))
        return false;
    bool found = false;
    for (config->builtins_start = UINT64_MAX; at < end; at += 8) {
        uint64_t entry = memory_u64(heap->memory, at);
        config->builtins_start = MIN(config->builtins_start, entry);
        config->builtins_end = MAX(config->builtins_end, entry + LAST_BUILTIN_BYTES);
        found = found || read_js_entry(heap, entry, config, context_offset);
    }
    return found;
}

static uint64_t native_context_of(V8Heap *heap, uint64_t context)
{
    enum { MAP_NATIVE_CONTEXT = 32, CONTEXT_TYPES = 16 };
    if (v8_type(heap, context) - heap->layout->type.first_context >= CONTEXT_TYPES)
        return 0;
    return v8_pointer(heap, v8_pointer(heap, context, 0), MAP_NATIVE_CONTEXT);
}

/* A native context ends with its MicrotaskQueue, which is in a ring and counts the tasks that it has run. */
static uint64_t find_microtask_count(V8Heap *heap, uint64_t native_context)
{
    enum { MAX_SLOTS = 512, FINISHED_COUNT = 40, NEXT = 48, PREVIOUS = 56 };
    for (uint64_t slot = 0; slot < MAX_SLOTS; slot++) {
        uint64_t queue = memory_u64(heap->memory, native_context - 1 + slot * 8);
        if (is_address(queue) &&
            memory_u64(heap->memory, memory_u64(heap->memory, queue + NEXT) + PREVIOUS) == queue)
            return queue + FINISHED_COUNT;
    }
    return 0;
}

/* Node's Environment shares arrays with JavaScript. That of its four async ids, the first being the running
 * callback's, follows that of its hook counts. */
static uint64_t find_async_id(V8Heap *heap, uint64_t environment, uint64_t isolate)
{
    enum { SCAN_BYTES = 4096, MIN_HOOK_COUNTS = 8, ASYNC_IDS = 4 };
    struct {
        uint64_t isolate, count, byte_offset, buffer;
    } array;
    uint64_t previous_count = 0;
    for (uint64_t at = 0;
         at < SCAN_BYTES && memory_read(heap->memory, environment + at, &array, sizeof array); at += 8) {
        if (array.isolate != isolate)
            continue;
        if (array.count == ASYNC_IDS && previous_count >= MIN_HOOK_COUNTS && is_address(array.buffer))
            return array.buffer;
        previous_count = array.count;
    }
    return 0;
}

static void copy_layout(const V8Layout *layout, struct v8_config *config)
{
    config->isolate_offset.fast_call_fp = layout->version->fast_call_fp;
    config->isolate_offset.fast_call_pc = layout->version->fast_call_pc;
    config->offset.shared = (unsigned short)layout->offset.function_shared;
    config->offset.script = (unsigned short)layout->offset.shared_script;
    config->offset.literal_id = (unsigned short)layout->offset.shared_literal_id;
    config->offset.builtin_id = (unsigned short)layout->version->shared_builtin_id;
    config->type.first_function = (unsigned short)layout->type.first_function;
    config->type.last_function = (unsigned short)layout->type.last_function;
    config->type.script = (unsigned short)layout->type.script;
    config->type.debug_info = (unsigned short)layout->type.debug_info;
    config->builtin_exit_marker = layout->builtin_exit_marker;
    config->stub_marker = layout->stub_marker;
}

bool v8_isolate_configure(V8Heap *heap, AddressSpace *space, const RawSample *sample,
                          struct v8_config *config)
{
    enum { ENVIRONMENT_SLOT = 32 };
    struct v8_config found = {.isolate = find_isolate(heap, space, sample)};
    unsigned context_offset = 0;
    if (!found.isolate || !read_builtins(heap, &found, &context_offset))
        return false;
    copy_layout(heap->layout, &found);

    uint64_t native_context =
        native_context_of(heap, memory_u64(heap->memory, found.isolate + context_offset));
    uint64_t slots = v8_pointer(heap, native_context, heap->layout->offset.context_embedder_data);
    uint64_t environment =
        slots ? memory_u64(heap->memory, slots - 1 + V8_ARRAY_DATA + ENVIRONMENT_SLOT * 8) : 0;
    if (!is_address(environment))
        return false;
    found.async_id = find_async_id(heap, environment, found.isolate);
    found.microtask_count = find_microtask_count(heap, native_context);
    *config = found;
    return true;
}
