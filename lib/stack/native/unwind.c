#include "stack/native/unwind.h"

#include <dwarf.h>
#include <unistd.h>

#include "stack/native/call_site.h"
#include "stack/native/cfi.h"
#include "stack/native/expression.h"

#define WORD 8
#define SEARCH_BYTES 24576
/* Bounds the work on a stack that is full of code addresses. */
#define MAX_CALLS_EXAMINED 512
#define CALLERS_CHECKED 4
/* Above these, arm64 signs its return addresses. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

typedef struct {
    struct registers registers;
    bool pc_is_exact; /* else it is a return address */
    bool fp_is_lost;  /* it was not sampled, or code that we stepped over may have changed it */
} Cursor;

typedef struct {
    const Unwinder *unwinder;
    StackCopy stack, red_zone;
    unsigned calls_examined;
    const Module *cfi_module; /* neighbouring frames mostly share one */
    CfiTable *cfi;
} Walk;

static uint64_t cursor_pc(const Cursor *cursor)
{
    return cursor->registers.value[REGISTER_PC] - !cursor->pc_is_exact;
}

/* NULL outside every readable file. */
static CfiTable *table_at(Walk *walk, uint64_t pc, uint64_t *bias)
{
    const Mapping *mapping = address_space_find(walk->unwinder->space, pc);
    if (!mapping || !mapping->module || !mapping->module->file)
        return NULL;
    if (mapping->module != walk->cfi_module) {
        walk->cfi_module = mapping->module;
        walk->cfi = cfi_table_of(walk->unwinder->process, mapping->module);
    }
    *bias = mapping->bias;
    return walk->cfi;
}

static const CfiRule *rule_at(Walk *walk, uint64_t pc)
{
    uint64_t bias;
    CfiTable *table = table_at(walk, pc, &bias);
    return table ? cfi_rule(table, pc - bias) : NULL;
}

static CallKind examine_call(Walk *walk, uint64_t return_address, uint64_t *target)
{
    const Mapping *mapping = address_space_find(walk->unwinder->space, return_address);
    if (!mapping || !mapping->module || walk->calls_examined++ >= MAX_CALLS_EXAMINED)
        return CALL_NONE;
    return call_before(walk->unwinder->space, walk->unwinder->memory, return_address, target);
}

static CallKind examine_slot(Walk *walk, uint64_t slot, uint64_t *target)
{
    uint64_t word;
    return stack_copy_read(&walk->stack, slot, &word) ? examine_call(walk, word, target) : CALL_NONE;
}

/* Finds the record of the function at the cursor: the one whose return address follows a call of that
 * function, or failing that the first that follows an indirect call and links further up. */
static void recover_fp(Walk *walk, Cursor *cursor)
{
    unsigned long long *fp = &cursor->registers.value[REGISTER_FP];
    uint64_t sp = cursor->registers.value[REGISTER_SP], bias = 0, target, link, indirect = 0;
    cursor->fp_is_lost = false;
    if (*fp >= sp && examine_slot(walk, *fp + WORD, &target) != CALL_NONE)
        return;
    CfiTable *table = table_at(walk, cursor_pc(cursor), &bias);
    uint64_t function = table ? cfi_function_start(table, cursor_pc(cursor) - bias) + bias : 0;
    for (uint64_t at = sp; at - sp < SEARCH_BYTES && stack_copy_read(&walk->stack, at, &link); at += WORD) {
        CallKind call = examine_slot(walk, at + WORD, &target);
        if (call == CALL_DIRECT && target == function) {
            *fp = at;
            return;
        }
        if (call == CALL_INDIRECT && !indirect && link > at &&
            examine_slot(walk, link + WORD, &target) != CALL_NONE)
            indirect = at;
    }
    *fp = indirect;
}

static bool rule_needs_fp(const CfiRule *rule)
{
    const Dwarf_Op *op = &rule->ops[rule->cfa.first];
    return op->atom == DW_OP_breg0 + REGISTER_FP || (op->atom == DW_OP_bregx && op->number == REGISTER_FP);
}

static bool step_by_cfi(Walk *walk, const CfiRule *rule, Cursor *cursor)
{
    if (rule->is_outermost)
        return false;
    if (cursor->fp_is_lost && rule_needs_fp(rule))
        recover_fp(walk, cursor);
    const struct registers callee = cursor->registers;
    ExpressionInput input = {.stack = &walk->stack, .registers = &callee, .red_zone = walk->red_zone};
    if (!expression_value(&input, rule->ops + rule->cfa.first, rule->cfa.count, &input.cfa))
        return false;

    unsigned long long *caller = cursor->registers.value;
    caller[REGISTER_SP] = input.cfa;
    for (const CfiExpression *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++) {
        uint64_t value;
        /* A slot below the copy was popped by an epilogue, so its register is restored already. */
        if (expression_load(&input, rule->ops + saved->first, saved->count, &value)) {
            caller[saved->target] = value;
            cursor->fp_is_lost &= saved->target != REGISTER_FP || value < input.cfa;
        } else if (saved->target == rule->return_register) {
            return false;
        }
    }
    caller[REGISTER_PC] = caller[rule->return_register] & CODE_ADDRESS_MASK;
    bool may_be_frameless = cursor->pc_is_exact && caller[REGISTER_PC] != callee.value[REGISTER_PC];
    cursor->pc_is_exact = rule->is_signal_frame;
    return caller[REGISTER_SP] > callee.value[REGISTER_SP] ||
           (may_be_frameless && caller[REGISTER_SP] == callee.value[REGISTER_SP]);
}

static bool step_by_fp(Walk *walk, Cursor *cursor)
{
    if (cursor->fp_is_lost)
        recover_fp(walk, cursor);
    unsigned long long *value = cursor->registers.value;
    uint64_t fp = value[REGISTER_FP], caller_fp, return_address;
    if (fp < value[REGISTER_SP] || !stack_copy_read(&walk->stack, fp, &caller_fp) ||
        !stack_copy_read(&walk->stack, fp + WORD, &return_address))
        return false;
    value[REGISTER_SP] = fp + FRAME_RECORD_BYTES;
    value[REGISTER_FP] = caller_fp;
    value[REGISTER_PC] = return_address & CODE_ADDRESS_MASK;
    cursor->pc_is_exact = false;
    return true;
}

/* An earlier call may have left a return address behind. Its callers then give it away: their slots hold
 * something else by now, or the live call into code without tables. */
static bool has_live_callers(Walk *walk, Cursor cursor)
{
    const CfiRule *rule;
    for (int i = 0; i < CALLERS_CHECKED && (rule = rule_at(walk, cursor_pc(&cursor))); i++) {
        if (rule->is_outermost)
            return true;
        if (!step_by_cfi(walk, rule, &cursor))
            return false;
        const Mapping *caller = address_space_find(walk->unwinder->space, cursor_pc(&cursor));
        if (caller && caller->executable && !caller->module)
            return true;
        uint64_t target;
        CallKind call = examine_call(walk, cursor.registers.value[REGISTER_PC], &target);
        if (call == CALL_NONE || (call == CALL_DIRECT && !rule_at(walk, target)))
            return false;
    }
    return true;
}

/* Steps over a run of frames that have neither tables nor frame pointers, as musl's have not, to the call
 * that entered it. Gives the function that was called. */
static bool step_by_search(Walk *walk, Cursor *cursor, uint64_t *entered)
{
    uint64_t sp = cursor->registers.value[REGISTER_SP], word;
    for (uint64_t at = sp; at - sp < SEARCH_BYTES && stack_copy_read(&walk->stack, at, &word); at += WORD) {
        if (examine_call(walk, word, entered) != CALL_DIRECT || !rule_at(walk, word - 1) ||
            rule_at(walk, *entered))
            continue;
        Cursor caller = {.registers = cursor->registers, .fp_is_lost = true};
        caller.registers.value[REGISTER_PC] = word;
        caller.registers.value[REGISTER_SP] = at + WORD;
        if (has_live_callers(walk, caller)) {
            *cursor = caller;
            return true;
        }
    }
    return false;
}

/* False if the pc is not in code. */
static bool locate(const Unwinder *unwinder, uint64_t pc, uint64_t sp, NativeFrame *frame)
{
    const Mapping *mapping = address_space_find(unwinder->space, pc);
    if ((!mapping || !mapping->executable) && pc >= (uint64_t)getpagesize() &&
        address_space_refresh(unwinder->space))
        mapping = address_space_find(unwinder->space, pc);
    *frame = (NativeFrame){.pc = pc, .sp = sp, .end = sp};
    if (mapping && mapping->module) {
        frame->module = mapping->module;
        frame->address = pc - mapping->bias;
    }
    /* Generated code comes and goes faster than the maps are read. */
    return (mapping && mapping->executable) || unwinder->keeps_frame_pointers;
}

static bool may_be_musl(const Unwinder *unwinder, const Module *module)
{
    return g_str_has_prefix(module->name, "ld-musl-") || strcmp(module->name, "libc.so") == 0 ||
           (module->is_static && !unwinder->keeps_frame_pointers);
}

static bool step(Walk *walk, Cursor *cursor, NativeFrame *frame, uint64_t *entered)
{
    const CfiRule *rule = frame->module ? rule_at(walk, frame->pc) : NULL;
    if (rule && rule->is_signal_frame && !cursor->pc_is_exact)
        frame->address++; /* the kernel made up this return address, and no call precedes it */
    if (rule)
        return step_by_cfi(walk, rule, cursor);
    bool is_in_musl = frame->module && may_be_musl(walk->unwinder, frame->module);
    if (is_in_musl && step_by_search(walk, cursor, entered))
        return true;
    frame->caller_unsure = is_in_musl || !walk->unwinder->keeps_frame_pointers;
    *entered = 0;
    return step_by_fp(walk, cursor);
}

size_t unwind(const Unwinder *unwinder, const RawSample *sample, NativeFrame *frames, size_t capacity)
{
    Cursor cursor = {
        .registers = sample->registers,
        .pc_is_exact = true,
        .fp_is_lost = sample->registers.value[REGISTER_FP] == 0,
    };
    const unsigned long long *value = cursor.registers.value;
    Walk walk = {.unwinder = unwinder, .stack = {value[REGISTER_SP], sample->stack, sample->stack_size}};
    if (sample->red_zone)
        walk.red_zone = (StackCopy){value[REGISTER_SP] - RED_ZONE_BYTES, sample->red_zone, RED_ZONE_BYTES};
    size_t depth = 0;
    while (depth < capacity && value[REGISTER_PC] &&
           locate(unwinder, cursor_pc(&cursor), value[REGISTER_SP], &frames[depth])) {
        NativeFrame *frame = &frames[depth++];
        uint64_t entered = 0;
        if (!step(&walk, &cursor, frame, &entered))
            break;
        frame->end = value[REGISTER_SP];
        if (entered && depth < capacity && locate(unwinder, entered, frame->end, &frames[depth]))
            frames[depth++].is_inferred = true;
    }
    return depth;
}
