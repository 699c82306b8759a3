#include "summary/stall_store.h"

struct StallStore {
    guint latest_limit, longest_limit;
    GQueue latest;
    GSequence *longest; /* shortest first */
};

StallStore *stall_store_new(guint latest, guint longest)
{
    StallStore *store = g_new(StallStore, 1);
    *store = (StallStore){latest, longest, G_QUEUE_INIT, g_sequence_new(seen_stall_unref)};
    return store;
}

void stall_store_free(StallStore *store)
{
    if (!store)
        return;
    g_queue_clear_full(&store->latest, seen_stall_unref);
    g_sequence_free(store->longest);
    g_free(store);
}

static int shorter_first(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer context)
{
    uint64_t left = ((const SeenStall *)a)->stall->duration_ns,
             right = ((const SeenStall *)b)->stall->duration_ns;
    return (left > right) - (left < right);
}

void stall_store_add(StallStore *store, const SeenStall *seen)
{
    g_queue_push_tail(&store->latest, seen_stall_ref(seen));
    if (store->latest.length <= store->latest_limit)
        return;
    g_sequence_insert_sorted(store->longest, g_queue_pop_head(&store->latest), shorter_first, NULL);
    if ((guint)g_sequence_get_length(store->longest) > store->longest_limit)
        g_sequence_remove(g_sequence_get_begin_iter(store->longest));
}

typedef struct {
    uint64_t from_ns;
    GPtrArray *stalls;
} Collector;

static void collect(gpointer data, gpointer context)
{
    const SeenStall *seen = data;
    Collector *collector = context;
    if (seen->at_ns + seen->stall->duration_ns >= collector->from_ns)
        g_ptr_array_add(collector->stalls, seen_stall_ref(seen));
}

void stall_store_collect(const StallStore *store, uint64_t from_ns, GPtrArray *stalls)
{
    Collector collector = {from_ns, stalls};
    g_sequence_foreach(store->longest, collect, &collector);
    g_list_foreach(store->latest.head, collect, &collector);
}
