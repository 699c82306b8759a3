#include "stack/merge.h"

typedef struct {
    const MergeInput *input;
    GPtrArray *all;
    Frame *shown[STACK_MAX_FRAMES];
    guint shown_depth;
    guint next_script;
    bool has_culprit;
} Merge;

/* Takes the reference. */
static void add(Merge *merge, Frame *frame, bool is_shown)
{
    g_ptr_array_add(merge->all, frame);
    merge->has_culprit |= frame->owner != OWNER_SYSTEM;
    if (is_shown && merge->shown_depth < STACK_MAX_FRAMES)
        merge->shown[merge->shown_depth++] = frame;
}

static void fill_in_addresses(GArray *script_frames)
{
    uint64_t outer = UINT64_MAX;
    for (guint i = script_frames->len; i > 0; i--) {
        ScriptFrame *script = &g_array_index(script_frames, ScriptFrame, i - 1);
        if (script->stack_address == 0)
            script->stack_address = outer;
        outer = script->stack_address;
    }
}

static void add_script_frames_up_to(Merge *merge, uint64_t address)
{
    for (const GArray *frames = merge->input->script_frames; merge->next_script < frames->len;
         merge->next_script++) {
        const ScriptFrame *script = &g_array_index(frames, ScriptFrame, merge->next_script);
        if (script->stack_address > address)
            return;
        add(merge, frame_ref(script->frame), true);
    }
}

static bool is_trampoline(const ScriptRuntime *runtime, CodeSite *site)
{
    if (site->judge != runtime) {
        site->judge = runtime;
        site->is_trampoline =
            runtime->is_trampoline && runtime->is_trampoline(code_site_function(site)->function);
    }
    return site->is_trampoline;
}

static void add_site(Merge *merge, CodeSite *site)
{
    bool is_replaced = merge->input->script_frames->len > 0 && is_trampoline(merge->input->runtime, site);
    for (guint i = 0; i < site->frames->len; i++)
        add(merge, frame_ref(site->frames->pdata[i]), !is_replaced);
}

static void add_native(Merge *merge, size_t index)
{
    const MergeInput *input = merge->input;
    const NativeFrame *frame = &input->frames[index];
    CodeSite *site = input->sites[index];
    if (frame->is_inferred && site && input->sites[index - 1] &&
        frame_same_function(code_site_function(site), code_site_function(input->sites[index - 1])))
        return;

    /* A script frame at the record itself goes outside: the code may be a frameless helper that it called. */
    guint scripts_before = merge->next_script;
    add_script_frames_up_to(merge, MAX(frame->end, FRAME_RECORD_BYTES + 1) - FRAME_RECORD_BYTES - 1);
    if (site)
        add_site(merge, site);
    add_script_frames_up_to(merge, MAX(frame->end, 1) - 1);

    if (!site && merge->next_script == scripts_before && input->runtime && input->runtime->name_jit) {
        Frame *named = input->runtime->name_jit(input->decoder, frame->pc);
        if (named)
            add(merge, named, true);
    }
    /* A compiled regular expression, say: it has no name, and often no way to its caller. */
    if (!site && !input->runtime && index == 0)
        add(merge,
            frame_new(&(Frame){.function = "(generated code)",
                               .file = "",
                               .kind = FRAME_NATIVE,
                               .precision = PRECISION_UNRESOLVED}),
            true);
    /* The function that is really to blame may have been stepped over, and its caller must not stand in. */
    if (frame->caller_unsure && !input->runtime && !merge->has_culprit && index + 1 < input->depth)
        add(merge,
            frame_new(&(Frame){.function = UNRESOLVED_FUNCTION,
                               .file = "",
                               .kind = FRAME_NATIVE,
                               .owner = OWNER_APP,
                               .precision = PRECISION_UNRESOLVED}),
            true);
}

Stack *merge_frames(const MergeInput *input, GPtrArray *all)
{
    Merge merge = {.input = input, .all = all};
    for (; merge.shown_depth < MIN(all->len, STACK_MAX_FRAMES); merge.shown_depth++)
        merge.shown[merge.shown_depth] = all->pdata[merge.shown_depth];
    fill_in_addresses(input->script_frames);
    for (size_t i = 0; i < input->depth; i++)
        add_native(&merge, i);
    add_script_frames_up_to(&merge, UINT64_MAX);
    return stack_new(merge.shown, merge.shown_depth);
}
