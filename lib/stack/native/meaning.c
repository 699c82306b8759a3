#include "stack/native/meaning.h"

#include <string.h>

static bool has_role(const CodeSite *site, FunctionRole role)
{
    return site && site->known && site->known->role == role;
}

static bool is_system(const CodeSite *site)
{
    return site && code_site_function(site)->owner == OWNER_SYSTEM;
}

void native_interpret_call(CodeSite *const *sites, size_t depth, Reading *reading)
{
    /* Only in the system's code: a program may have a `wait` of its own. */
    for (size_t i = 0; i < depth && is_system(sites[i]); i++) {
        if (has_role(sites[i], ROLE_CHILD))
            reading->waits_for_child = true;
        if (has_role(sites[i], ROLE_RESOLVER))
            reading->place = PLACE_HOUSEKEEPING;
    }
}

/* Whether the frames inside the loop function, which is at index `loop`, are more than its own wait. */
static bool is_in_handler(const NativeFrame *frames, CodeSite *const *sites, size_t loop)
{
    unsigned wait_depth = sites[loop]->known->wait_depth;
    const Module *home = frames[loop].module;
    size_t first = 0;
    while (first < loop && is_system(sites[first]) && (frames[first].module != home || home->is_main))
        first++;
    for (size_t i = first; i < loop; i++) {
        bool is_foreign = frames[i].module != home;
        /* A program may give such a loop its own poll function, which has nothing of the loop's inside. */
        if (has_role(sites[i], ROLE_DISPATCH) || (is_foreign && (wait_depth != ANY_DEPTH || loop - i > 2)))
            return true;
    }
    return loop - first > wait_depth;
}

Place native_place(const NativeFrame *frames, CodeSite *const *sites, size_t depth)
{
    size_t loop = 0;
    while (loop < depth && !has_role(sites[loop], ROLE_LOOP))
        loop++;
    if (loop == depth)
        return PLACE_UNKNOWN;
    if (is_in_handler(frames, sites, loop))
        return PLACE_HANDLER;
    /* A loop inside a handler may be the outer one run again, which still serves, or another, which blocks
     * it. */
    for (size_t i = loop + 2; i < depth; i++)
        if (has_role(sites[i], ROLE_LOOP) && !has_role(sites[i - 1], ROLE_LOOP))
            return PLACE_UNKNOWN;
    return PLACE_LOOP;
}

char *native_api(const Stack *stack)
{
    const Frame *culprit = stack_culprit(stack), *called = NULL;
    if (!culprit || culprit->kind != FRAME_NATIVE || culprit->precision == PRECISION_UNRESOLVED)
        return NULL;
    for (guint i = 0; stack->frames[i] != culprit; i++)
        called = stack->frames[i];
    bool is_named = called && called->kind == FRAME_NATIVE && called->function[0] != '(' &&
                    !strstr(called->function, "+0x");
    if (!is_named)
        return NULL;
    /* glibc's system() ends in a tail call, so it is never on the stack. */
    return g_strdup(strcmp(called->function, "do_system") == 0 ? "system" : called->function);
}
