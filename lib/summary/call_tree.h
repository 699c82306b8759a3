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

/* `profile` is of WeightedStack. The tree holds its own references. */
CallNode *call_tree_new(const GArray *profile, CallTreeGrouping grouping);
void call_tree_free(CallNode *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallNode, call_tree_free)
