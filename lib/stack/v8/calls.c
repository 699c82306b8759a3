#include "stack/v8/calls.h"

#include <string.h>

uint64_t nameless_address(const Module *module, const Frame *frame)
{
    if (!module || frame->kind != FRAME_NATIVE || !g_str_has_prefix(frame->function, module->name))
        return 0;
    const char *rest = frame->function + strlen(module->name);
    return g_str_has_prefix(rest, "+0x") ? g_ascii_strtoull(rest + 1, NULL, 16) : 0;
}

int outermost_call(const Stack *stack, const char *const *words)
{
    for (int i = (int)stack->depth - 1; i >= 0; i--)
        for (const char *const *word = words; stack->frames[i]->kind == FRAME_NATIVE && *word; word++)
            if (strstr(stack->frames[i]->function, *word))
                return i;
    return -1;
}
