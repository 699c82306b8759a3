#include "stack/v8/calls.h"

#include <string.h>

int outermost_call(const Stack *stack, const char *const *words)
{
    for (int i = (int)stack->depth - 1; i >= 0; i--)
        for (const char *const *word = words; stack->frames[i]->kind == FRAME_NATIVE && *word; word++)
            if (strstr(stack->frames[i]->function, *word))
                return i;
    return -1;
}
