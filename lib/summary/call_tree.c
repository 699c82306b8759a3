/* The tree grows heaviest call first, so that stopping at any size leaves the calls that matter most, and
 * costs no memory for the rest. */
#include "summary/call_tree.h"

/* The stacks that go from `parent` on to one call. */
typedef struct {
    CallNode *parent;
    const Frame *frame;
    uint64_t total_ns;
    GQueue stacks; /* of WeightedStack *, in the profile's order; the links are the builder's */
} Branch;

typedef struct {
    GSequence *waiting;   /* of Branch *, heaviest first */
    GHashTable *by_frame; /* the branches of the node being split */
} Builder;

static guint line_hash(gconstpointer frame)
{
    return frame_function_hash(frame) * 31 + ((const Frame *)frame)->line;
}

static gboolean line_equal(gconstpointer a, gconstpointer b)
{
    return ((const Frame *)a)->line == ((const Frame *)b)->line && frame_function_equal(a, b);
}

static int heavier_first(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer context)
{
    const Branch *left = a, *right = b;
    if (left->total_ns != right->total_ns)
        return left->total_ns > right->total_ns ? -1 : 1;
    return (left->stacks.head > right->stacks.head) - (left->stacks.head < right->stacks.head);
}

static void split_into_branches(Builder *builder, CallNode *node, GQueue *stacks)
{
    Branch *branch = NULL;
    for (GList *link; (link = g_queue_pop_head_link(stacks));) {
        const WeightedStack *entry = link->data;
        if (entry->stack->depth == node->depth)
            continue;
        Frame *frame = entry->stack->frames[entry->stack->depth - 1 - node->depth];
        if (!branch || branch->frame != frame)
            branch = g_hash_table_lookup(builder->by_frame, frame);
        if (!branch) {
            branch = g_new(Branch, 1);
            *branch = (Branch){.parent = node, .frame = frame};
            g_hash_table_insert(builder->by_frame, frame, branch);
        }
        branch->total_ns += entry->weight_ns;
        g_queue_push_tail_link(&branch->stacks, link);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, builder->by_frame);
    for (gpointer found; g_hash_table_iter_next(&iterator, NULL, &found);)
        g_sequence_insert_sorted(builder->waiting, found, heavier_first, NULL);
    g_hash_table_remove_all(builder->by_frame);
}

static CallNode *grow(Builder *builder, Branch *branch)
{
    CallNode *node = g_new(CallNode, 1);
    *node = (CallNode){
        .frame = frame_ref(branch->frame),
        .parent = branch->parent,
        .children = g_ptr_array_new_with_free_func((GDestroyNotify)call_tree_free),
        .total_ns = branch->total_ns,
        .self_ns = branch->total_ns,
        .depth = branch->parent ? branch->parent->depth + 1 : 0,
    };
    if (node->parent) {
        g_ptr_array_add(node->parent->children, node);
        node->parent->self_ns -= node->total_ns;
    }
    split_into_branches(builder, node, &branch->stacks);
    return node;
}

CallNode *call_tree_new_limited(const GArray *profile, CallTreeGrouping grouping, guint max_calls)
{
    g_autoptr(GSequence) waiting = g_sequence_new(g_free);
    g_autoptr(GHashTable) by_frame = grouping == CALL_TREE_BY_LINE
                                         ? g_hash_table_new(line_hash, line_equal)
                                         : g_hash_table_new(frame_function_hash, frame_function_equal);
    Builder builder = {waiting, by_frame};
    g_autofree GList *links = g_new0(GList, profile->len);
    Branch trunk = {0};
    for (guint i = 0; i < profile->len; i++) {
        WeightedStack *entry = &g_array_index(profile, WeightedStack, i);
        links[i].data = entry;
        g_queue_push_tail_link(&trunk.stacks, &links[i]);
        trunk.total_ns += entry->weight_ns;
    }
    CallNode *root = grow(&builder, &trunk);
    for (guint calls = 0; calls < max_calls && !g_sequence_is_empty(waiting); calls++) {
        GSequenceIter *heaviest = g_sequence_get_begin_iter(waiting);
        Branch branch = *(Branch *)g_sequence_get(heaviest);
        g_sequence_remove(heaviest);
        grow(&builder, &branch);
    }
    return root;
}

CallNode *call_tree_new(const GArray *profile, CallTreeGrouping grouping)
{
    return call_tree_new_limited(profile, grouping, CALL_TREE_MAX_CALLS);
}

void call_tree_free(CallNode *root)
{
    if (!root)
        return;
    g_ptr_array_unref(root->children);
    frame_unref((Frame *)root->frame);
    g_free(root);
}
