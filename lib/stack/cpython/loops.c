#include "stack/cpython/loops.h"

#include <string.h>

#define GEVENT_HUB "/gevent/hub.py"

/* A function is matched by the last part of its qualified name. */
typedef struct {
    const char *file;
    const char *run;         /* on the stack for as long as the loop runs */
    const char *dispatch[2]; /* on the stack while it runs a handler */
} KnownLoop;

/* A handler is known by what called it, never by its being foreign code: tracing libraries wrap the wait
 * itself, and a wait taken for a nested one would be a stall without end. */
static const KnownLoop known_loops[] = {
    {"/asyncio/base_events.py", "run_forever", {"_run"}},
    {"/trio/_core/_run.py", "run", {"unrolled_run"}},
    {"/twisted/internet/base.py", "mainLoop", {"runUntilCurrent", "_doReadOrWrite"}},
    {GEVENT_HUB, "run", {NULL}}, /* its handlers run on stacks of their own */
    {"/socketserver.py", "serve_forever", {"_handle_request_noblock"}},
};

static bool is_function(const Frame *frame, const char *name)
{
    const char *dot = strrchr(frame->function, '.');
    return frame->kind == FRAME_PYTHON && g_strcmp0(dot ? dot + 1 : frame->function, name) == 0;
}

bool is_eval_frame(const Frame *frame)
{
    return frame->kind == FRAME_NATIVE && g_str_has_prefix(frame->function, "_PyEval_EvalFrame");
}

static bool is_python_code(const Frame *frame)
{
    return frame->kind == FRAME_PYTHON || is_eval_frame(frame);
}

/* Each of these two says what the frames inside frames[index] are doing, if that frame runs a loop. */
static Place place_in_known_loop(const Stack *stack, guint index)
{
    const Frame *frame = stack->frames[index];
    for (const KnownLoop *loop = known_loops; loop < known_loops + G_N_ELEMENTS(known_loops); loop++) {
        if (!is_function(frame, loop->run) || !g_str_has_suffix(frame->file, loop->file))
            continue;
        for (guint i = 0; i < index; i++)
            if (is_function(stack->frames[i], loop->dispatch[0]) ||
                is_function(stack->frames[i], loop->dispatch[1]))
                return PLACE_HANDLER;
        return PLACE_LOOP;
    }
    return PLACE_UNKNOWN;
}

/* uvloop is compiled, so all the Python code inside it is a handler's. */
static Place place_in_libuv(const Stack *stack, guint index)
{
    if (stack->frames[index]->kind != FRAME_NATIVE || strcmp(stack->frames[index]->function, "uv_run") != 0)
        return PLACE_UNKNOWN;
    for (guint i = 0; i < index; i++)
        if (is_python_code(stack->frames[i]))
            return PLACE_HANDLER;
    return PLACE_LOOP;
}

LoopPosition loops_locate(const Stack *stack)
{
    /* The outermost loop counts: one that a handler runs blocks it like any other call. */
    LoopPosition position = {.place = PLACE_UNKNOWN, .turn_depth = stack->depth};
    for (guint i = 0; i < stack->depth; i++) {
        const Frame *frame = stack->frames[i];
        /* A forked child keeps the frames of the handler that started it, and never returns to them. */
        if (is_function(frame, "_bootstrap") && g_str_has_suffix(frame->file, "/multiprocessing/process.py"))
            break;
        Place place = frame->kind == FRAME_PYTHON ? place_in_known_loop(stack, i) : place_in_libuv(stack, i);
        if (place != PLACE_UNKNOWN)
            position = (LoopPosition){place, i, g_str_has_suffix(frame->file, GEVENT_HUB)};
    }
    return position;
}

/* A sample can catch a coroutine unlinked from its caller, or a greenlet; and the unwinder may have stopped
 * short of uv_run, or stepped over it and met only uvloop's other frames. */
bool is_whole_stack(const Stack *stack)
{
    const Frame *outermost = NULL;
    for (guint i = 0; i < stack->depth; i++) {
        const Frame *frame = stack->frames[i];
        if (frame->precision == PRECISION_UNRESOLVED ||
            (outermost && frame->kind == FRAME_NATIVE && frame->owner != OWNER_SYSTEM))
            return false;
        if (frame->kind == FRAME_PYTHON)
            outermost = frame;
    }
    return outermost && stack->frames[stack->depth - 1]->kind == FRAME_NATIVE &&
           (is_function(outermost, "<module>") || is_function(outermost, "_run_module_as_main") ||
            is_function(outermost, "_bootstrap"));
}

bool is_finalizing(const Stack *stack)
{
    for (guint i = 0; i < stack->depth; i++)
        if (stack->frames[i]->kind == FRAME_NATIVE &&
            g_str_has_prefix(stack->frames[i]->function, "Py_Finalize"))
            return true;
    return false;
}
