#include "summary/call_tree.h"

static guint function_hash(gconstpointer data)
{
    const CallNode *node = data;
    return g_direct_hash(node->parent) * 31 + g_str_hash(node->frame->function);
}

static gboolean function_equal(gconstpointer a, gconstpointer b)
{
    const CallNode *left = a, *right = b;
    return left->parent == right->parent && frame_same_function(left->frame, right->frame);
}

static guint line_hash(gconstpointer data)
{
    return function_hash(data) * 31 + ((const CallNode *)data)->frame->line;
}

static gboolean line_equal(gconstpointer a, gconstpointer b)
{
    return ((const CallNode *)a)->frame->line == ((const CallNode *)b)->frame->line && function_equal(a, b);
}

static CallNode *node_new(CallNode *parent, const Frame *frame)
{
    CallNode *node = g_new(CallNode, 1);
    *node = (CallNode){
        .frame = frame_ref(frame),
        .parent = parent,
        .children = g_ptr_array_new_with_free_func((GDestroyNotify)call_tree_free),
        .depth = parent ? parent->depth + 1 : 0,
    };
    if (parent)
        g_ptr_array_add(parent->children, node);
    return node;
}

static int heavier_first(gconstpointer a, gconstpointer b)
{
    uint64_t left = (*(CallNode *const *)a)->total_ns, right = (*(CallNode *const *)b)->total_ns;
    return (left < right) - (left > right);
}

static void sort_children(gpointer node, G_GNUC_UNUSED gpointer value, G_GNUC_UNUSED gpointer context)
{
    g_ptr_array_sort(((CallNode *)node)->children, heavier_first);
}

CallNode *call_tree_new(const GArray *profile, CallTreeGrouping grouping)
{
    g_autoptr(GHashTable) nodes = grouping == CALL_TREE_BY_LINE
                                      ? g_hash_table_new(line_hash, line_equal)
                                      : g_hash_table_new(function_hash, function_equal);
    CallNode *root = node_new(NULL, NULL);
    for (guint i = 0; i < profile->len; i++) {
        const WeightedStack *entry = &g_array_index(profile, WeightedStack, i);
        CallNode *node = root;
        root->total_ns += entry->weight_ns;
        for (guint depth = entry->stack->depth; depth-- > 0;) {
            CallNode key = {.parent = node, .frame = entry->stack->frames[depth]};
            node = g_hash_table_lookup(nodes, &key);
            if (!node) {
                node = node_new(key.parent, key.frame);
                g_hash_table_add(nodes, node);
            }
            node->total_ns += entry->weight_ns;
        }
        node->self_ns += entry->weight_ns;
    }
    g_hash_table_foreach(nodes, sort_children, NULL);
    sort_children(root, NULL, NULL);
    return root;
}

void call_tree_free(CallNode *root)
{
    if (!root)
        return;
    g_ptr_array_unref(root->children);
    frame_unref((Frame *)root->frame);
    g_free(root);
}
