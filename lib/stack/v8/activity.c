#include "stack/v8/activity.h"

#include <string.h>

#include "stack/v8/calls.h"

/* uv__io_poll keeps 1024 events on the stack; nothing else between the loop and JavaScript is that large. */
#define POLL_FRAME_BYTES 12288

static bool has_script_frame(const Stack *stack, const char *function, const char *file_prefix)
{
    for (guint i = 0; i < stack->depth; i++) {
        const Frame *frame = stack->frames[i];
        if (frame->kind == FRAME_JS && g_str_has_prefix(frame->file, file_prefix) &&
            (!function || strcmp(frame->function, function) == 0))
            return true;
    }
    return false;
}

/* For builds that have no name for uv__io_poll. */
static bool has_poll_frame(const NodeModules *modules, const V8State *state, const RawSample *sample)
{
    if (!modules->libuv || (state->script_running && !state->outermost_fp))
        return false;
    uint64_t sp = sample->registers.value[REGISTER_SP], word;
    uint64_t run_start = modules->run.address + modules->libuv->bias;
    for (size_t at = sample->stack_size / sizeof word; at-- > 0;) {
        memcpy(&word, sample->stack + at * sizeof word, sizeof word);
        if (word - run_start < modules->run.size)
            return sp + at * sizeof word >= MAX(state->outermost_fp, sp) + POLL_FRAME_BYTES;
    }
    return false;
}

static Phase read_phase(const NodeModules *modules, const V8State *state, const RawSample *sample,
                        const Stack *stack, Place place)
{
    /* A worker loads its script from inside its loop. */
    if (place == PLACE_STARTUP || has_script_frame(stack, NULL, "node:internal/main/"))
        return PHASE_STARTUP;
    if (state->in_microtask)
        return PHASE_MICROTASKS;
    if (has_script_frame(stack, "processTicksAndRejections", "node:"))
        return PHASE_NEXTTICK;
    if (HAS_CALL(stack, "Environment::RunTimers") || has_script_frame(stack, "processTimers", "node:"))
        return PHASE_TIMERS;
    if (HAS_CALL(stack, "Environment::CheckImmediate") ||
        has_script_frame(stack, "processImmediate", "node:"))
        return PHASE_CHECK;
    if (HAS_CALL(stack, "HandleWrap::OnClose"))
        return PHASE_CLOSE;
    int loop = OUTERMOST_CALL(stack, "uv_run");
    if ((loop > 0 && OUTERMOST_CALL(stack, "uv__io_poll") == loop - 1) ||
        has_poll_frame(modules, state, sample))
        return PHASE_POLL;
    return loop >= 0 &&
                   HAS_CALL(stack, "::AfterUvWrite", "::AfterUvShutdown", "::AfterConnect", "::OnSendDone")
               ? PHASE_PENDING
               : PHASE_UNKNOWN;
}

/* "crypto.pbkdf2Sync" from pbkdf2Sync in node:internal/crypto/pbkdf2. */
static char *module_call(const Frame *frame)
{
    /* The internal folders that are named for a public module. */
    static const char *const folders[] = {"buffer", "child_process", "console", "crypto",
                                          "fs",     "url",           "util",    NULL};
    const char *path = frame->file + strlen("node:"), *function = frame->function;
    bool is_internal = g_str_has_prefix(path, "internal/");
    path += is_internal ? strlen("internal/") : 0;
    g_autofree char *module = g_strndup(path, strcspn(path, "/"));
    if (strcmp(module, "modules") == 0 && strcmp(function, "require") == 0)
        return g_strdup("require");
    if (*function == '(' || *module == '_' || (is_internal && !g_strv_contains(folders, module)))
        return NULL;
    if (strcmp(function, "syncBufferWrapper") == 0)
        function = "*Sync";
    else if (strrchr(function, '.'))
        function = strrchr(function, '.') + 1;
    return g_strjoin(".", module, function, NULL);
}

static bool is_builtin(const Frame *frame)
{
    return frame->kind == FRAME_JS && frame->owner == OWNER_SYSTEM && !*frame->file;
}

static bool is_regexp(const Frame *frame)
{
    if (frame->kind == FRAME_NATIVE)
        return strstr(frame->function, "RegExp") || strstr(frame->function, "Irregexp");
    return is_builtin(frame) &&
           (g_str_has_prefix(frame->function, "RegExp") || strcmp(frame->function, V8_REGEXP_FRAME) == 0);
}

/* The nearest script frame from `index` on, in the direction of `step`. */
static const Frame *script_neighbour(const Stack *stack, int index, int step)
{
    for (index += step; index >= 0 && index < (int)stack->depth; index += step)
        if (stack->frames[index]->kind == FRAME_JS)
            return stack->frames[index];
    return NULL;
}

static char *read_api(const Stack *stack)
{
    const Frame *culprit = stack_culprit(stack);
    if (!culprit || culprit->kind != FRAME_JS || culprit->precision == PRECISION_UNRESOLVED)
        return NULL;
    int index = 0;
    while (stack->frames[index] != culprit)
        index++;

    const Frame *callee = script_neighbour(stack, index, -1), *caller = script_neighbour(stack, index, 1);
    if (callee && g_str_has_prefix(callee->file, "node:"))
        return module_call(callee);
    for (int i = 0; i < index; i++)
        if (is_regexp(stack->frames[i]))
            return g_strdup("RegExp");
    if (callee && is_builtin(callee) && strchr(callee->function, '.'))
        return g_strdup(callee->function);
    /* A comparator, a reviver or a replacer is as slow as the call that drives it. */
    if (caller && is_builtin(caller) && strchr(caller->function, '.'))
        return g_strdup(caller->function);
    return NULL;
}

/* From V8 13 on, only a build with its symbol table has these names. */
static const char *read_gc_kind(const V8State *state, const Stack *stack)
{
    if (HAS_CALL(stack, "::Scavenge", "::MinorMark"))
        return "minor";
    if (HAS_CALL(stack, "::MarkCompact", "::IncrementalMarking"))
        return "major";
    return state->in_collector || HAS_CALL(stack, "Heap::CollectGarbage") ? "collection" : NULL;
}

/* An interpreted frame is in the map only if Node was asked for that too. */
static bool perf_map_names_culprit(const Stack *stack)
{
    const Frame *culprit = stack_culprit(stack);
    for (guint i = 0; culprit && stack->frames[i] != culprit; i++)
        if (strstr(stack->frames[i]->function, "InterpreterEntryTrampoline"))
            return false;
    return culprit && culprit->kind == FRAME_JS;
}

void node_read_activity(const NodeModules *modules, const V8State *state, const RawSample *sample,
                        const Stack *stack, Reading *reading)
{
    reading->phase = read_phase(modules, state, sample, stack, reading->place);
    reading->api = read_api(stack);
    reading->gc_kind = read_gc_kind(state, stack);
    reading->waits_for_child |= HAS_CALL(stack, "node::SyncProcessRunner");
    reading->callback_id = state->script_running ? state->callback_id : 0;
    reading->frames_missing = state->traced ? state->frames_missing
                                            : reading->place != PLACE_LOOP && !perf_map_names_culprit(stack);
}
