#include "cmd/tui/folding.h"

void stack_fold(const Stack *stack, bool is_folded[STACK_MAX_FRAMES])
{
    bool has_culprit = stack_culprit(stack) != NULL, has_left_kernel = false;
    for (guint i = 0; i < stack->depth; i++) {
        const Frame *frame = stack->frames[i], *caller = i + 1 < stack->depth ? stack->frames[i + 1] : NULL;
        bool is_innermost = !has_left_kernel && frame->kind != FRAME_KERNEL;
        bool is_called_by_program = caller && caller->owner != OWNER_SYSTEM && frame->kind != FRAME_KERNEL;
        has_left_kernel = has_left_kernel || is_innermost;
        is_folded[i] = has_culprit && frame->owner == OWNER_SYSTEM && !is_innermost && !is_called_by_program;
    }
}

void profile_fold(GArray *profile)
{
    for (guint i = 0; i < profile->len; i++) {
        WeightedStack *entry = &g_array_index(profile, WeightedStack, i);
        g_autoptr(Stack) whole = entry->stack;
        bool is_folded[STACK_MAX_FRAMES];
        stack_fold(whole, is_folded);
        Frame *kept[STACK_MAX_FRAMES];
        guint depth = 0;
        for (guint j = 0; j < whole->depth; j++)
            if (!is_folded[j])
                kept[depth++] = whole->frames[j];
        entry->stack = stack_new(kept, depth);
    }
}
