/* Frames and stacks: immutable, reference-counted, and compared by value. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define STACK_MAX_FRAMES 512

typedef enum { FRAME_KERNEL, FRAME_NATIVE, FRAME_JS, FRAME_PYTHON, FRAME_KIND_COUNT } FrameKind;

typedef enum {
    OWNER_SYSTEM,     /* the kernel, the runtime, its standard library, system libraries */
    OWNER_DEPENDENCY, /* node_modules, site-packages */
    OWNER_APP,
    OWNER_COUNT,
} FrameOwner;

typedef enum {
    PRECISION_LINE,       /* the line that was running */
    PRECISION_DEFINITION, /* the line on which the function is defined */
    PRECISION_FUNCTION,   /* a name and no line */
    PRECISION_UNRESOLVED, /* no name that can be trusted; `owner` is whose code it may be */
    PRECISION_COUNT,
} FramePrecision;

extern const char *const frame_kind_names[FRAME_KIND_COUNT];
extern const char *const frame_owner_names[OWNER_COUNT];
extern const char *const frame_precision_names[PRECISION_COUNT];

typedef struct {
    const char *function; /* never NULL: "(anonymous)", "(unresolved)", "libfoo.so+0x1a2b" */
    const char *file;     /* never NULL: a source path, else the module's name, else "" */
    uint32_t line;        /* from 1; 0 when unknown */
    uint32_t column;      /* likewise */
    FrameKind kind;
    FrameOwner owner;
    FramePrecision precision;
    guint hash; /* set by frame_new */
} Frame;

/* Copies `fields`, making its text printable. */
Frame *frame_new(const Frame *fields);
Frame *frame_ref(const Frame *frame);
void frame_unref(gpointer frame); /* accepts NULL, as does every destructor in looplag */
guint frame_hash(gconstpointer frame);
gboolean frame_equal(gconstpointer a, gconstpointer b);
/* The same function in the same file, on whatever line. */
bool frame_same_function(const Frame *a, const Frame *b);
/* The same, for a hash table. */
guint frame_function_hash(gconstpointer frame);
gboolean frame_function_equal(gconstpointer a, gconstpointer b);
/* "loadMenu (/srv/app/menu.js:41)", saying so where the line is only the definition's. */
char *frame_label(const Frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frame, frame_unref)

typedef struct {
    guint hash;
    guint depth;
    Frame *frames[]; /* innermost first */
} Stack;

/* Takes its own reference to each frame, and keeps the innermost STACK_MAX_FRAMES. */
Stack *stack_new(Frame *const *frames, guint depth);
Stack *stack_ref(const Stack *stack);
void stack_unref(gpointer stack);
guint stack_hash(gconstpointer stack);
gboolean stack_equal(gconstpointer a, gconstpointer b);
/* The innermost frame that is not the system's, or NULL. It may be unresolved. */
const Frame *stack_culprit(const Stack *stack);
/* Where the culprit is in a dependency, its nearest caller in the application; else NULL. */
const Frame *stack_app_caller(const Stack *stack);
/* The stack without the frames inside its culprit. With no culprit, its outer half. */
Stack *stack_from_culprit(const Stack *stack);
/* Swaps each frame for its equal in `frames`, a set that holds references, or adds it there. */
void stack_share_frames(Stack *stack, GHashTable *frames);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stack, stack_unref)
