#include "model/frame.h"

#include <string.h>

#include "model/text.h"

const char *const frame_kind_names[] = {"kernel", "native", "js", "python"};
const char *const frame_owner_names[] = {"system", "dependency", "app"};
const char *const frame_precision_names[] = {"line", "definition", "function", "unresolved"};

static guint mix(guint hash, guint value)
{
    return hash * 31 + value;
}

Frame *frame_new(const Frame *fields)
{
    Frame *frame = g_rc_box_new(Frame);
    *frame = *fields;
    frame->function = text_printable(fields->function);
    frame->file = text_printable(fields->file);
    frame->hash =
        mix(mix(mix(g_str_hash(frame->function), g_str_hash(frame->file)), frame->line), frame->column);
    return frame;
}

Frame *frame_ref(const Frame *frame)
{
    return frame ? g_rc_box_acquire((Frame *)frame) : NULL;
}

static void frame_clear(gpointer data)
{
    Frame *frame = data;
    g_free((char *)frame->function);
    g_free((char *)frame->file);
}

void frame_unref(gpointer frame)
{
    if (frame)
        g_rc_box_release_full(frame, frame_clear);
}

guint frame_hash(gconstpointer frame)
{
    return ((const Frame *)frame)->hash;
}

bool frame_same_function(const Frame *a, const Frame *b)
{
    return a->kind == b->kind && strcmp(a->function, b->function) == 0 && strcmp(a->file, b->file) == 0;
}

guint frame_function_hash(gconstpointer frame)
{
    return mix(g_str_hash(((const Frame *)frame)->function), g_str_hash(((const Frame *)frame)->file));
}

gboolean frame_function_equal(gconstpointer a, gconstpointer b)
{
    return a == b || frame_same_function(a, b);
}

gboolean frame_equal(gconstpointer a, gconstpointer b)
{
    const Frame *left = a, *right = b;
    return left == right || (left->hash == right->hash && left->line == right->line &&
                             left->column == right->column && left->owner == right->owner &&
                             left->precision == right->precision && frame_same_function(left, right));
}

char *frame_label(const Frame *frame)
{
    if (!*frame->file)
        return g_strdup(frame->function);
    if (frame->line == 0)
        return g_strdup_printf("%s (%s)", frame->function, frame->file);
    return g_strdup_printf("%s (%s%s:%u)", frame->function,
                           frame->precision == PRECISION_DEFINITION ? "defined at " : "", frame->file,
                           frame->line);
}

Stack *stack_new(Frame *const *frames, guint depth)
{
    depth = MIN(depth, STACK_MAX_FRAMES);
    Stack *stack = g_rc_box_alloc0(sizeof(Stack) + depth * sizeof(Frame *));
    stack->depth = depth;
    for (guint i = 0; i < depth; i++) {
        stack->frames[i] = frame_ref(frames[i]);
        stack->hash = mix(stack->hash, frames[i]->hash);
    }
    return stack;
}

Stack *stack_ref(const Stack *stack)
{
    return stack ? g_rc_box_acquire((Stack *)stack) : NULL;
}

static void stack_clear(gpointer data)
{
    Stack *stack = data;
    for (guint i = 0; i < stack->depth; i++)
        frame_unref(stack->frames[i]);
}

void stack_unref(gpointer stack)
{
    if (stack)
        g_rc_box_release_full(stack, stack_clear);
}

guint stack_hash(gconstpointer stack)
{
    return ((const Stack *)stack)->hash;
}

gboolean stack_equal(gconstpointer a, gconstpointer b)
{
    const Stack *left = a, *right = b;
    if (left == right)
        return TRUE;
    if (left->hash != right->hash || left->depth != right->depth)
        return FALSE;
    for (guint i = 0; i < left->depth; i++)
        if (!frame_equal(left->frames[i], right->frames[i]))
            return FALSE;
    return TRUE;
}

static const Frame *innermost_owned_by(const Stack *stack, FrameOwner least)
{
    for (guint i = 0; i < stack->depth; i++)
        if (stack->frames[i]->owner >= least)
            return stack->frames[i];
    return NULL;
}

const Frame *stack_culprit(const Stack *stack)
{
    return innermost_owned_by(stack, OWNER_DEPENDENCY);
}

const Frame *stack_app_caller(const Stack *stack)
{
    const Frame *caller = innermost_owned_by(stack, OWNER_APP);
    return caller == stack_culprit(stack) ? NULL : caller;
}

Stack *stack_from_culprit(const Stack *stack)
{
    guint inner = 0;
    while (inner < stack->depth && stack->frames[inner]->owner == OWNER_SYSTEM)
        inner++;
    if (inner == stack->depth)
        inner /= 2;
    return stack_new(stack->frames + inner, stack->depth - inner);
}

void stack_share_frames(Stack *stack, GHashTable *frames)
{
    for (guint i = 0; i < stack->depth; i++) {
        const Frame *equal = g_hash_table_lookup(frames, stack->frames[i]);
        if (!equal) {
            g_hash_table_add(frames, frame_ref(stack->frames[i]));
        } else if (equal != stack->frames[i]) {
            frame_unref(stack->frames[i]);
            stack->frames[i] = frame_ref(equal);
        }
    }
}
