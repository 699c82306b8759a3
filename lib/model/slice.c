#include "model/slice.h"

#include "histogram/bucket.h"

void require_memory(bool allocated)
{
    if (!allocated)
        g_error("out of memory");
}

looplag_histogram *histogram_new(void)
{
    looplag_histogram *histogram = looplag_histogram_new();
    require_memory(histogram != NULL);
    return histogram;
}

void bins_add_to(const GArray *bins, looplag_histogram *histogram)
{
    for (guint i = 0; i < bins->len; i++) {
        const Bin *bin = &g_array_index(bins, Bin, i);
        require_memory(looplag_histogram_add(histogram, bin->value_ns, bin->count));
    }
}

void bin_join(Bin *group, Bin bin)
{
    uint64_t count = group->count + bin.count;
    if (count > 0)
        *group =
            (Bin){(group->value_ns * group->count + bin.value_ns * bin.count + count / 2) / count, count};
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* Takes one duration out of the nearest bin, whose mean moves so that the sum stays right. */
static void bins_remove(GArray *bins, uint64_t value_ns)
{
    if (bins->len == 0)
        return;
    guint nearest = bins->len - 1;
    Bin *all = &g_array_index(bins, Bin, 0);
    while (nearest > 0 &&
           distance(all[nearest - 1].value_ns, value_ns) < distance(all[nearest].value_ns, value_ns))
        nearest--;
    Bin *bin = &all[nearest];
    uint64_t sum_ns = bin->value_ns * bin->count;
    if (--bin->count == 0)
        g_array_remove_index(bins, nearest);
    else
        bin->value_ns = (sum_ns - MIN(value_ns, sum_ns)) / bin->count;
}

bool slice_has_turn(const Slice *slice, uint64_t wall_ns)
{
    const GArray *bins = slice->bins[SERIES_TURN];
    for (guint i = bins->len; i-- > 0;)
        if (distance(g_array_index(bins, Bin, i).value_ns, wall_ns) <= wall_ns / 16)
            return true;
    return false;
}

void slice_remove_turn(Slice *slice, TurnLength length)
{
    bins_remove(slice->bins[SERIES_TURN], length.wall_ns);
    bins_remove(slice->bins[SERIES_OWN_TURN], length.own_ns);
}

static void empty_bins(Slice *slice)
{
    for (Series series = 0; series < SERIES_COUNT; series++)
        slice->bins[series] = slice->bins[series] ? g_array_set_size(slice->bins[series], 0)
                                                  : g_array_new(FALSE, FALSE, sizeof(Bin));
}

void slice_set(Slice *slice, const LoopInterval *entry, TurnLength before)
{
    empty_bins(slice);
    for (Series series = 0; series < SERIES_COUNT; series++)
        g_array_append_vals(slice->bins[series], entry->bins[series]->data, entry->bins[series]->len);
    slice->observed_ns = entry->observed_ns;
    slice->before = before;
    slice->carried = entry->carried;
    slice->open = entry->open;
    bool none_ended = entry->bins[SERIES_TURN]->len == 0;
    slice->spanned = before.wall_ns > 0 && entry->carried.wall_ns == 0 &&
                     entry->open.wall_ns >= before.wall_ns &&
                     (none_ended || entry->open.wall_ns >= entry->observed_ns);
    if (entry->carried.wall_ns > 0)
        slice_remove_turn(slice, entry->carried);
    else if (entry->ended && none_ended && !slice->spanned)
        slice->carried = before; /* the thread died in that turn, which lasted at least so long */
}

void slice_clear(Slice *slice)
{
    for (Series series = 0; series < SERIES_COUNT; series++)
        g_clear_pointer(&slice->bins[series], g_array_unref);
    *slice = (Slice){0};
}

/* Cells are 8 us wide near zero and at most 3% wide above. A fixed grid does not drift when joined again. */
static unsigned cell_of(uint64_t value_ns)
{
    return looplag_bucket_index(value_ns + (1U << 18), 5);
}

/* Both are ascending. The last bin stays apart, as it is the exact maximum. */
static void bins_merge(GArray *bins, const Bin *added, guint added_length)
{
    if (added_length == 0)
        return;
    guint length = 0, total = bins->len + added_length;
    g_autofree Bin *merged = g_new(Bin, total);
    unsigned last_cell = UINT_MAX;
    for (guint i = 0, j = 0; i + j < total;) {
        bool is_old =
            j == added_length || (i < bins->len && g_array_index(bins, Bin, i).value_ns <= added[j].value_ns);
        Bin next = is_old ? g_array_index(bins, Bin, i++) : added[j++];
        unsigned cell = cell_of(next.value_ns);
        if (length > 0 && i + j < total && cell == last_cell)
            bin_join(&merged[length - 1], next);
        else
            merged[length++] = next;
        last_cell = cell;
    }
    g_array_append_vals(g_array_set_size(bins, 0), merged, length);
}

void slice_append(Slice *slice, const Slice *next)
{
    if (!slice->bins[SERIES_TURN]) {
        empty_bins(slice);
        slice->before = next->before;
        slice->spanned = true;
    }
    for (Series series = 0; series < SERIES_COUNT; series++)
        bins_merge(slice->bins[series], (const void *)next->bins[series]->data, next->bins[series]->len);
    if (slice->spanned) {
        slice->carried = next->carried;
    } else if (next->carried.wall_ns > 0) {
        bins_merge(slice->bins[SERIES_TURN], &(Bin){next->carried.wall_ns, 1}, 1);
        bins_merge(slice->bins[SERIES_OWN_TURN], &(Bin){next->carried.own_ns, 1}, 1);
    }
    slice->observed_ns += next->observed_ns;
    slice->spanned = slice->spanned && next->spanned;
    slice->open = next->open;
}

uint64_t slice_turns(const Slice *slice)
{
    uint64_t turns = slice->carried.wall_ns > 0;
    for (guint i = 0; i < slice->bins[SERIES_TURN]->len; i++)
        turns += g_array_index(slice->bins[SERIES_TURN], Bin, i).count;
    return turns;
}

void slice_add_delay_by_age(const Slice *slice, looplag_histogram *delay)
{
    bins_add_to(slice->bins[SERIES_TURN], delay);
    uint64_t before_ns = slice->before.wall_ns;
    require_memory(looplag_histogram_add_part(delay, before_ns, slice->carried.wall_ns));
    require_memory(looplag_histogram_add_part(delay, slice->spanned ? before_ns : 0, slice->open.wall_ns));
}
