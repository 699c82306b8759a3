/* The value stack holds the callable, but also those of enclosing and of finished calls, and its depth is
 * kept in a register. The bytecode holds the name that was called, but not what that name meant. */
#include "stack/cpython/builtin.h"

#include <string.h>

enum {
    CODE_NAMES_OFFSET = 32,
    FUNCTION_DEFINITION_OFFSET = 16,
    FUNCTION_SELF_OFFSET = 24,
    FUNCTION_MODULE_OFFSET = 32,
    DESCRIPTOR_TYPE_OFFSET = 16,
    DESCRIPTOR_DEFINITION_OFFSET = 40,
};

typedef struct {
    uint8_t opcode, argument;
} Instruction;

static Instruction instruction_at(const Heap *heap, uint64_t code, int64_t offset)
{
    Instruction instruction;
    uint64_t address = code + heap->layout.offset.code_instructions + (uint64_t)offset;
    return memory_read(heap->memory, address, &instruction, sizeof instruction) ? instruction
                                                                                : (Instruction){0};
}

static bool ends_before(const Location *a, const Location *b)
{
    return a->end_line != b->end_line ? a->end_line < b->end_line : a->end_column < b->end_column;
}

static bool is_among(const char *opcodes, Instruction instruction)
{
    return instruction.opcode && strchr(opcodes, (char)instruction.opcode);
}

/* In co_names; -1 unless the instruction there loads a global or an attribute. */
static int64_t name_index_at(const Heap *heap, uint64_t code, int64_t offset)
{
    Instruction load = instruction_at(heap, code, offset);
    uint32_t index = load.argument;
    if (load.opcode == heap->layout.extended_arg) {
        load = instruction_at(heap, code, offset + 2);
        index = index << 8 | load.argument;
    }
    if (is_among(heap->layout.flagged_loads, load))
        return index >> 1;
    return is_among(heap->layout.plain_loads, load) ? (int64_t)index : -1;
}

/* In `a.b(c)` the callee is `a.b`: the longest expression that starts where the call does. Its load shares
 * that location with an inline cache that follows it, and with instructions that load no name. */
static int64_t callee_name_index(const Heap *heap, LocationReader reader, const struct cpython_frame *frame)
{
    Location call, location, callee = {0};
    int64_t index = -1;
    if (!locations_find(reader, frame->instruction, &call) || call.column < 0)
        return -1;
    while (locations_next(&reader, &location) && location.end <= call.start) {
        if (location.line != call.line || location.column != call.column || !ends_before(&location, &call) ||
            ends_before(&location, &callee))
            continue;
        if (index < 0 || ends_before(&callee, &location))
            index = name_index_at(heap, frame->code, location.start);
        callee = location;
    }
    return index;
}

static char *name_at(const Heap *heap, uint64_t code, int64_t index)
{
    uint64_t names = memory_u64(heap->memory, code + CODE_NAMES_OFFSET);
    if (index < 0 || (uint64_t)index >= memory_u64(heap->memory, names + OBJECT_LENGTH_OFFSET))
        return NULL;
    return object_str(heap, memory_u64(heap->memory, names + heap->layout.tuple_items + (uint64_t)index * 8),
                      NULL);
}

/* Without the private module that implements it: "_socket.socket" is "socket", and "_hashlib" "hashlib". */
static char *qualify(const char *scope, const char *name)
{
    if (!scope || strcmp(scope, "builtins") == 0)
        return g_strdup(name);
    if (strcmp(scope, "posix") == 0)
        scope = "os";
    else if (*scope == '_')
        scope = strchr(scope, '.') ? strchr(scope, '.') + 1 : scope + 1;
    return g_strconcat(scope, ".", name, NULL);
}

static uint64_t field(const Heap *heap, uint64_t object, unsigned offset)
{
    return memory_u64(heap->memory, object + offset);
}

static char *function_scope(const Heap *heap, uint64_t function)
{
    uint64_t module = field(heap, function, FUNCTION_MODULE_OFFSET);
    uint64_t self = field(heap, function, FUNCTION_SELF_OFFSET);
    char *scope = module ? object_str(heap, module, NULL) : object_type_name(heap, self);
    if (module || g_strcmp0(scope, "type") != 0)
        return scope;
    g_free(scope);
    return type_name(heap, self);
}

/* NULL unless `object` is a function, a method or a type written in C. */
static char *callable_name(const Heap *heap, uint64_t object)
{
    g_autofree char *type = object_type_name(heap, object), *scope = NULL;
    uint64_t definition;
    if (g_strcmp0(type, "builtin_function_or_method") == 0 || g_strcmp0(type, "builtin_method") == 0) {
        definition = field(heap, object, FUNCTION_DEFINITION_OFFSET);
        scope = function_scope(heap, object);
    } else if (g_strcmp0(type, "method_descriptor") == 0) {
        definition = field(heap, object, DESCRIPTOR_DEFINITION_OFFSET);
        scope = type_name(heap, field(heap, object, DESCRIPTOR_TYPE_OFFSET));
    } else {
        return g_strcmp0(type, "type") == 0 ? type_name(heap, object) : NULL;
    }
    g_autofree char *name = object_c_string(heap, field(heap, definition, 0));
    return name ? qualify(scope, name) : NULL;
}

char *builtin_called(const Heap *heap, CodeCache *codes, const struct cpython_trace *trace)
{
    const struct cpython_frame *frame = &trace->frames[0];
    LocationReader reader;
    if (!is_among(heap->layout.calls, instruction_at(heap, frame->code, frame->instruction)) ||
        !code_locations(codes, frame, &reader))
        return NULL;
    g_autofree char *called = name_at(heap, frame->code, callee_name_index(heap, reader, frame));
    if (!called)
        return NULL;

    g_autofree char *found = NULL;
    uint32_t depth = memory_u32(heap->memory, frame->code + heap->layout.code_stack_size);
    for (uint32_t i = 0; i < MIN(depth, CPYTHON_OPERANDS); i++) {
        g_autofree char *name = callable_name(heap, trace->operands[i] & ~CPYTHON_TAG_BITS);
        if (!name)
            continue;
        const char *last_part = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
        if (strcmp(last_part, called) != 0)
            continue;
        if (found && strcmp(found, name) != 0)
            return NULL;
        if (!found)
            found = g_steal_pointer(&name);
    }
    return g_steal_pointer(&found);
}
