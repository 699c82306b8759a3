#include "cmd/tui/folding.h"

static void mark_plumbing(const Stack *stack, bool is_folded[STACK_MAX_FRAMES])
{
    bool has_left_kernel = false;
    for (guint i = 0; i < stack->depth; i++) {
        const Frame *frame = stack->frames[i];
        bool is_innermost = !has_left_kernel && frame->kind != FRAME_KERNEL;
        bool is_called_by_program = i + 1 < stack->depth && stack->frames[i + 1]->owner != OWNER_SYSTEM &&
                                    frame->kind != FRAME_KERNEL;
        has_left_kernel = has_left_kernel || is_innermost;
        is_folded[i] = frame->owner == OWNER_SYSTEM && !is_innermost && !is_called_by_program;
    }
}

void stack_fold(const Stack *stack, bool is_folded[STACK_MAX_FRAMES])
{
    if (stack_culprit(stack))
        mark_plumbing(stack, is_folded);
}

void profile_fold(GArray *profile)
{
    bool has_culprit = false;
    for (guint i = 0; i < profile->len && !has_culprit; i++)
        has_culprit = stack_culprit(g_array_index(profile, WeightedStack, i).stack) != NULL;
    for (guint i = 0; i < profile->len && has_culprit; i++) {
        WeightedStack *entry = &g_array_index(profile, WeightedStack, i);
        g_autoptr(Stack) whole = entry->stack;
        bool is_folded[STACK_MAX_FRAMES];
        mark_plumbing(whole, is_folded);
        Frame *kept[STACK_MAX_FRAMES];
        guint depth = 0;
        for (guint j = 0; j < whole->depth; j++)
            if (!is_folded[j] || (depth == 0 && j + 1 == whole->depth))
                kept[depth++] = whole->frames[j];
        entry->stack = stack_new(kept, depth);
    }
}
