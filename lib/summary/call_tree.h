/* A profile as a tree, outermost frames first, for flame graphs. */
#pragma once

#include "model/stall.h"

typedef struct CallNode {
    const Frame *frame; /* NULL at the root */
    struct CallNode *parent;
    GPtrArray *children; /* of CallNode *, heaviest first; never NULL */
    uint64_t total_ns, self_ns;
    guint depth; /* 0 at the root */
} CallNode;

typedef enum {
    CALL_TREE_BY_FUNCTION, /* a node's frame is that of its first stack */
    CALL_TREE_BY_LINE,
} CallTreeGrouping;

#define CALL_TREE_MAX_CALLS 50000

/* `profile` is of WeightedStack. The tree holds its own references. It has the heaviest `max_calls` nodes
 * below the root; the time of the others is their callers' own. */
CallNode *call_tree_new_limited(const GArray *profile, CallTreeGrouping grouping, guint max_calls);
/* With CALL_TREE_MAX_CALLS. */
CallNode *call_tree_new(const GArray *profile, CallTreeGrouping grouping);
void call_tree_free(CallNode *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallNode, call_tree_free)
