#include "probe/counters.h"

struct CounterReader {
    Probe *probe;
    uint32_t index;
    struct loop_counters *live;
    uint64_t taken[SERIES_COUNT][COUNTER_BUCKETS];
};

CounterReader *counter_reader_new(Probe *probe, uint32_t index)
{
    struct loop_counters *live = probe_map_counters(probe, index);
    if (!live)
        return NULL;
    CounterReader *reader = g_new0(CounterReader, 1);
    reader->probe = probe;
    reader->index = index;
    reader->live = live;
    return reader;
}

void counter_reader_free(CounterReader *reader)
{
    if (reader)
        probe_release_counters(reader->probe, reader->index, reader->live);
    g_free(reader);
}

static uint64_t floor_ns(unsigned bucket)
{
    return looplag_bucket_floor(bucket, COUNTER_BUCKET_BITS) << COUNTER_UNIT_SHIFT;
}

static Bin bin_of(unsigned bucket, uint64_t counter)
{
    uint64_t count = counter >> COUNTER_COUNT_SHIFT;
    uint64_t positions = counter & ((UINT64_C(1) << COUNTER_COUNT_SHIFT) - 1);
    /* A position was rounded down, by half a step on average. */
    double place = ((double)positions / (double)count + 0.5) / (1 << COUNTER_POSITION_BITS);
    return (Bin){floor_ns(bucket) + (uint64_t)(place * (double)(floor_ns(bucket + 1) - floor_ns(bucket))),
                 count};
}

/* Splits the longest duration out of the last bin, whose sum stays as it was. */
static void make_maximum_exact(GArray *bins, unsigned last_bucket, uint64_t max_ns)
{
    Bin *last = &g_array_index(bins, Bin, bins->len - 1);
    /* A turn that ends while we read can be in the maximum and not yet in a bucket, or the reverse. */
    if (max_ns < floor_ns(last_bucket) ||
        (max_ns >= floor_ns(last_bucket + 1) && last_bucket + 1 < COUNTER_BUCKETS))
        return;
    if (last->count == 1 || max_ns <= last->value_ns) {
        last->value_ns = max_ns;
        return;
    }
    last->count--;
    last->value_ns = MAX(last->value_ns - MIN((max_ns - last->value_ns) / last->count, last->value_ns),
                         floor_ns(last_bucket));
    g_array_append_vals(bins, &(Bin){max_ns, 1}, 1);
}

static void take_series(struct counters *live, uint64_t *taken, GArray *bins)
{
    uint64_t max_ns = __atomic_exchange_n(&live->max_ns, 0, __ATOMIC_RELAXED);
    unsigned last_bucket = COUNTER_BUCKETS;
    /* The probe sets the maximum last, so whatever lies above it now is covered by the next one. */
    unsigned top_bucket =
        MIN(looplag_bucket_index(max_ns >> COUNTER_UNIT_SHIFT, COUNTER_BUCKET_BITS), COUNTER_BUCKETS - 1);
    for (unsigned bucket = 0; bucket <= top_bucket; bucket++) {
        uint64_t gained = __atomic_load_n(&live->buckets[bucket], __ATOMIC_RELAXED) - taken[bucket];
        if (!gained)
            continue;
        taken[bucket] += gained;
        if (bins && gained >> COUNTER_COUNT_SHIFT) {
            Bin bin = bin_of(bucket, gained);
            g_array_append_val(bins, bin);
            last_bucket = bucket;
        }
    }
    if (last_bucket < COUNTER_BUCKETS)
        make_maximum_exact(bins, last_bucket, max_ns);
}

void counter_reader_take(CounterReader *reader, GArray *const bins[SERIES_COUNT])
{
    struct counters *live[SERIES_COUNT] = {&reader->live->turn, &reader->live->own_turn,
                                           &reader->live->timer_late};
    for (Series series = 0; series < SERIES_COUNT; series++)
        take_series(live[series], reader->taken[series], bins ? bins[series] : NULL);
}
