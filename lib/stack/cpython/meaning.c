#include "stack/cpython/meaning.h"

#include <string.h>

#include "stack/cpython/library.h"
#include "stack/cpython/loops.h"

/* Among the first `depth` frames; `depth` if there is none. */
static guint innermost_python(const Stack *stack, guint depth, FrameOwner least)
{
    guint index = 0;
    while (index < depth &&
           (stack->frames[index]->kind != FRAME_PYTHON || stack->frames[index]->owner < least))
        index++;
    return index;
}

/* The C between two Python frames is the interpreter's plumbing. The frames that started the loop, such as
 * the line with asyncio.run, are shown and take no blame for what it does. */
static Stack *stack_to_show(const Stack *stack, guint turn_depth)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new_full(stack->depth, frame_unref);
    guint first_python = innermost_python(stack, stack->depth, OWNER_SYSTEM);
    for (guint i = 0; i < stack->depth; i++) {
        const Frame *frame = stack->frames[i];
        bool is_plumbing = frame->kind == FRAME_NATIVE && (i > first_python || is_eval_frame(frame));
        if (is_plumbing && first_python < stack->depth)
            continue;
        Frame blameless = *frame;
        blameless.owner = OWNER_SYSTEM;
        bool is_excused = frame->owner != OWNER_SYSTEM && i >= turn_depth;
        g_ptr_array_add(shown, is_excused ? frame_new(&blameless) : frame_ref(frame));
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

bool meaning_read(const Stack *stack, bool waits_for_gil, Reading *reading)
{
    LoopPosition position = loops_locate(stack);
    if (reading->place == PLACE_UNKNOWN || position.place == PLACE_HANDLER)
        reading->place = position.place;
    stack_unref(reading->stack);
    /* Whatever line gave up the GIL, it is another thread that does not hand it back. */
    reading->stack = stack_to_show(stack, waits_for_gil ? 0 : position.turn_depth);
    if (waits_for_gil) {
        reading->api = g_strdup("GIL");
        return false;
    }

    guint innermost = innermost_python(stack, position.turn_depth, OWNER_SYSTEM);
    guint culprit = innermost_python(stack, position.turn_depth, OWNER_DEPENDENCY);
    for (guint i = innermost; i < culprit; i++)
        reading->waits_for_child |= starts_or_awaits_child(stack->frames[i]);

    /* The call that the user can change is the application's: requests.get, and not urllib3's recv. */
    guint caller = innermost_python(stack, position.turn_depth, OWNER_APP);
    if (caller == position.turn_depth)
        caller = culprit;
    if (caller == position.turn_depth || stack->frames[caller]->precision == PRECISION_UNRESOLVED)
        return false;
    for (guint i = caller; i-- > innermost;) {
        if (stack->frames[i]->kind == FRAME_PYTHON) {
            reading->api = library_function(stack->frames[i]);
            return false;
        }
    }
    return true;
}
