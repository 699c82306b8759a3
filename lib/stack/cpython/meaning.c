#include "stack/cpython/meaning.h"

#include <string.h>

#include "stack/cpython/library.h"

/* stack->depth if there is none. */
static guint innermost_python(const Stack *stack, FrameOwner least)
{
    guint index = 0;
    while (index < stack->depth &&
           (stack->frames[index]->kind != FRAME_PYTHON || stack->frames[index]->owner < least))
        index++;
    return index;
}

/* How many of the turn's frames are inside an import statement. */
static guint import_depth(const Stack *stack, guint turn_depth)
{
    while (turn_depth > 0 && !is_import_frame(stack->frames[turn_depth - 1]))
        turn_depth--;
    return turn_depth;
}

/* The C between two Python frames is the interpreter's plumbing. Two kinds of frame are shown and take no
 * blame: those that started the loop, such as the line with asyncio.run; and unresolved ones in an import,
 * since a module's code is freed once it has run, and the statement is then the best that is known. */
static Stack *stack_to_show(const Stack *stack, guint turn_depth)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new_full(stack->depth, frame_unref);
    guint first_python = innermost_python(stack, OWNER_SYSTEM), imported = import_depth(stack, turn_depth);
    for (guint i = 0; i < stack->depth; i++) {
        const Frame *frame = stack->frames[i];
        bool is_plumbing = frame->kind == FRAME_NATIVE && (i > first_python || is_eval_frame(frame));
        if (is_plumbing && first_python < stack->depth)
            continue;
        Frame blameless = *frame;
        blameless.owner = OWNER_SYSTEM;
        bool is_excused = i >= turn_depth || (i < imported && frame->precision == PRECISION_UNRESOLVED);
        g_ptr_array_add(shown, is_excused && frame->owner != OWNER_SYSTEM ? frame_new(&blameless)
                                                                          : frame_ref(frame));
    }
    return stack_new((Frame **)shown->pdata, shown->len);
}

static bool starts_or_awaits_child(const Frame *frame)
{
    return frame->owner == OWNER_SYSTEM &&
           (g_str_has_suffix(frame->file, "/subprocess.py") ||
            g_str_has_suffix(frame->file, "/multiprocessing/popen_fork.py")) &&
           !g_str_has_suffix(frame->file, "/asyncio/subprocess.py");
}

/* The call that the user can change is the application's: requests.get, and not urllib3's recv. */
static bool read_call(const Stack *shown, Reading *reading)
{
    guint innermost = innermost_python(shown, OWNER_SYSTEM);
    guint culprit = innermost_python(shown, OWNER_DEPENDENCY);
    for (guint i = innermost; i < culprit; i++)
        reading->waits_for_child |= starts_or_awaits_child(shown->frames[i]);

    guint caller = innermost_python(shown, OWNER_APP);
    if (caller == shown->depth)
        caller = culprit;
    if (caller == shown->depth || shown->frames[caller]->precision == PRECISION_UNRESOLVED)
        return false;
    if (caller != innermost)
        reading->api = library_function(shown->frames[caller - 1]);
    return caller == innermost;
}

bool meaning_read(const Stack *stack, LoopPosition position, bool waits_for_gil, Reading *reading)
{
    if (reading->place == PLACE_UNKNOWN || position.place == PLACE_HANDLER)
        reading->place = position.place;
    stack_unref(reading->stack);
    /* Whatever line gave up the GIL, it is another thread that does not hand it back. */
    reading->stack = stack_to_show(stack, waits_for_gil ? 0 : position.turn_depth);
    if (waits_for_gil)
        reading->api = g_strdup("GIL");
    return !waits_for_gil && read_call(reading->stack, reading);
}
