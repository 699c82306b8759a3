#include "summary/profile_sum.h"

struct ProfileSum {
    GArray *entries;    /* of WeightedStack, in order of appearance */
    GHashTable *places; /* stack -> its index, plus one */
    Stack *others;
    guint max_stacks;
};

ProfileSum *profile_sum_new(guint max_stacks)
{
    g_autoptr(Frame) frame = frame_new(&(Frame){
        .function = "(other stacks)", .file = "", .kind = FRAME_NATIVE, .precision = PRECISION_UNRESOLVED});
    ProfileSum *sum = g_new(ProfileSum, 1);
    *sum = (ProfileSum){profile_new(), g_hash_table_new(stack_hash, stack_equal), stack_new(&frame, 1),
                        max_stacks};
    return sum;
}

void profile_sum_free(ProfileSum *sum)
{
    if (!sum)
        return;
    g_hash_table_unref(sum->places);
    g_array_unref(sum->entries);
    stack_unref(sum->others);
    g_free(sum);
}

static WeightedStack *entry_of(ProfileSum *sum, Stack *stack)
{
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(sum->places, stack));
    if (place == 0 && sum->entries->len >= sum->max_stacks) {
        stack = sum->others;
        place = GPOINTER_TO_UINT(g_hash_table_lookup(sum->places, stack));
    }
    if (place == 0) {
        WeightedStack entry = {stack_ref(stack), 0};
        place = g_array_append_val(sum->entries, entry)->len;
        g_hash_table_insert(sum->places, stack, GUINT_TO_POINTER(place));
    }
    return &g_array_index(sum->entries, WeightedStack, place - 1);
}

void profile_sum_add(ProfileSum *sum, const GArray *profile)
{
    for (guint i = 0; i < profile->len; i++) {
        const WeightedStack *added = &g_array_index(profile, WeightedStack, i);
        entry_of(sum, added->stack)->weight_ns += added->weight_ns;
    }
}

void profile_sum_merge(ProfileSum *into, const ProfileSum *from)
{
    profile_sum_add(into, from->entries);
}

static int heavier_first(gconstpointer a, gconstpointer b)
{
    uint64_t left = ((const WeightedStack *)a)->weight_ns, right = ((const WeightedStack *)b)->weight_ns;
    return (left < right) - (left > right);
}

GArray *profile_sum_ranked(const ProfileSum *sum)
{
    GArray *ranked = g_array_append_vals(profile_new(), sum->entries->data, sum->entries->len);
    for (guint i = 0; i < ranked->len; i++)
        stack_ref(g_array_index(ranked, WeightedStack, i).stack);
    g_array_sort(ranked, heavier_first);
    return ranked;
}
