#include "histogram.h"

#include <stdlib.h>
#include <string.h>

#include "bucket.h"

#define PRECISION_BITS 7
#define NEAR_BUCKETS 16

typedef unsigned __int128 Wide;

typedef struct {
    uint64_t count, sum_ns;
    unsigned index;
} Bucket;

/* The buckets in use, ascending. */
typedef struct {
    Bucket *at;
    size_t length, capacity;
    size_t latest; /* the position of the latest insertion */
} Buckets;

struct looplag_histogram {
    Buckets values;
    /* A part of a turn is a turn of its longest wait, less a turn of its shortest: these are the latter. */
    Buckets cuts;
    uint64_t max_ns;
};

static uint64_t narrow(Wide value)
{
    return value > UINT64_MAX ? UINT64_MAX : (uint64_t)value;
}

static void bucket_add(Bucket *bucket, uint64_t count, uint64_t sum_ns)
{
    bucket->count = narrow((Wide)bucket->count + count);
    bucket->sum_ns = narrow((Wide)bucket->sum_ns + sum_ns);
}

static uint64_t bucket_mean(const Bucket *bucket)
{
    /* A sum or a count that has stopped at its limit no longer gives the mean. */
    if (bucket->sum_ns == UINT64_MAX || bucket->count == UINT64_MAX)
        return looplag_bucket_floor(bucket->index, PRECISION_BITS);
    return bucket->sum_ns / bucket->count;
}

static bool reserve(Buckets *buckets, size_t length)
{
    if (length <= buckets->capacity)
        return true;
    size_t capacity = length + length / 4 + 8;
    Bucket *grown = realloc(buckets->at, capacity * sizeof(Bucket));
    if (!grown)
        return false;
    buckets->at = grown;
    buckets->capacity = capacity;
    return true;
}

/* The position of the first bucket that is not below `index`. Written to compile without a branch. */
static size_t find(const Buckets *buckets, unsigned index)
{
    size_t first = 0, length = buckets->length;
    for (; length > 1; length -= length / 2)
        first = buckets->at[first + length / 2 - 1].index < index ? first + length / 2 : first;
    return first + (length == 1 && buckets->at[first].index < index);
}

/* Values mostly come in ascending runs, so the place is usually just past the latest. */
static size_t find_near_latest(const Buckets *buckets, unsigned index)
{
    size_t position = buckets->latest;
    if (position < buckets->length && buckets->at[position].index <= index)
        for (size_t last = position + NEAR_BUCKETS; position < last; position++)
            if (position == buckets->length || buckets->at[position].index >= index)
                return position;
    return find(buckets, index);
}

static bool insert(Buckets *buckets, uint64_t value_ns, uint64_t count)
{
    unsigned index = looplag_bucket_index(value_ns, PRECISION_BITS);
    size_t position = buckets->latest = find_near_latest(buckets, index);
    if (position == buckets->length || buckets->at[position].index != index) {
        if (!reserve(buckets, buckets->length + 1))
            return false;
        Bucket *gap = buckets->at + position;
        memmove(gap + 1, gap, (buckets->length++ - position) * sizeof(Bucket));
        *gap = (Bucket){.index = index};
    }
    bucket_add(&buckets->at[position], count, narrow((Wide)value_ns * count));
    return true;
}

/* Adds to the buckets that both have, and returns how many of `from`'s are left. It searches rather than
 * scans, so adding a second to a day costs what the second holds. */
static size_t add_to_shared(Buckets *into, const Buckets *from)
{
    size_t missing = 0;
    for (size_t i = 0; i < from->length; i++) {
        Bucket added = from->at[i];
        size_t position = into->latest = find_near_latest(into, added.index);
        if (position < into->length && into->at[position].index == added.index)
            bucket_add(&into->at[position], added.count, added.sum_ns);
        else
            missing++;
    }
    return missing;
}

/* `into` has room for both. What it lacks is slotted in from the top down. */
static void merge(Buckets *into, const Buckets *from)
{
    size_t kept = into->length, added = from->length, missing = add_to_shared(into, from);
    into->length += missing;
    while (missing > 0) {
        const Bucket *next = &from->at[added - 1];
        if (kept > 0 && into->at[kept - 1].index >= next->index) {
            kept--;
            added -= into->at[kept].index == next->index;
            into->at[kept + missing] = into->at[kept];
        } else {
            into->at[kept + --missing] = *next;
            added--;
        }
    }
}

looplag_histogram *looplag_histogram_new(void)
{
    return calloc(1, sizeof(looplag_histogram));
}

void looplag_histogram_free(looplag_histogram *histogram)
{
    if (!histogram)
        return;
    free(histogram->values.at);
    free(histogram->cuts.at);
    free(histogram);
}

void looplag_histogram_clear(looplag_histogram *histogram)
{
    histogram->values.length = histogram->cuts.length = 0;
    histogram->max_ns = 0;
}

bool looplag_histogram_add(looplag_histogram *histogram, uint64_t value_ns, uint64_t count)
{
    if (count == 0)
        return true;
    if (!insert(&histogram->values, value_ns, count))
        return false;
    if (value_ns > histogram->max_ns)
        histogram->max_ns = value_ns;
    return true;
}

bool looplag_histogram_add_part(looplag_histogram *histogram, uint64_t shortest_ns, uint64_t longest_ns)
{
    if (shortest_ns >= longest_ns)
        return true;
    if (shortest_ns == 0)
        return looplag_histogram_add(histogram, longest_ns, 1);
    return reserve(&histogram->cuts, histogram->cuts.length + 1) &&
           looplag_histogram_add(histogram, longest_ns, 1) && insert(&histogram->cuts, shortest_ns, 1);
}

bool looplag_histogram_merge(looplag_histogram *into, const looplag_histogram *from)
{
    if (!reserve(&into->values, into->values.length + from->values.length) ||
        !reserve(&into->cuts, into->cuts.length + from->cuts.length))
        return false;
    merge(&into->values, &from->values);
    merge(&into->cuts, &from->cuts);
    if (from->max_ns > into->max_ns)
        into->max_ns = from->max_ns;
    return true;
}

uint64_t looplag_histogram_count(const looplag_histogram *histogram)
{
    Wide count = 0;
    for (size_t i = 0; i < histogram->values.length; i++)
        count += histogram->values.at[i].count;
    return narrow(count);
}

uint64_t looplag_histogram_sum(const looplag_histogram *histogram)
{
    return looplag_histogram_time_above(histogram, 0);
}

uint64_t looplag_histogram_max(const looplag_histogram *histogram)
{
    return histogram->max_ns;
}

uint64_t looplag_histogram_percentile(const looplag_histogram *histogram, uint32_t rank_ppm)
{
    uint64_t count = looplag_histogram_count(histogram);
    Wide rank = ((Wide)count * rank_ppm + LOOPLAG_PPM - 1) / LOOPLAG_PPM, seen = 0;
    for (size_t i = 0; rank < count && i < histogram->values.length; i++) {
        seen += histogram->values.at[i].count;
        if (seen >= rank)
            return bucket_mean(&histogram->values.at[i]);
    }
    return histogram->max_ns;
}

uint64_t looplag_histogram_count_above(const looplag_histogram *histogram, uint64_t value_ns)
{
    const Buckets *values = &histogram->values;
    Wide count = 0;
    for (size_t i = values->length; i > 0 && bucket_mean(&values->at[i - 1]) > value_ns; i--)
        count += values->at[i - 1].count;
    return count == 0 ? histogram->max_ns > value_ns : narrow(count);
}

bool looplag_histogram_bucket(const looplag_histogram *histogram, size_t position, uint64_t *mean_ns,
                              uint64_t *count)
{
    if (position >= histogram->values.length)
        return false;
    *mean_ns = bucket_mean(&histogram->values.at[position]);
    *count = histogram->values.at[position].count;
    return true;
}

static Wide excess(const Buckets *buckets, uint64_t delay_ns)
{
    Wide total_ns = 0;
    for (size_t i = find(buckets, looplag_bucket_index(delay_ns, PRECISION_BITS)); i < buckets->length; i++) {
        Wide below_ns = (Wide)buckets->at[i].count * delay_ns;
        if (buckets->at[i].sum_ns > below_ns)
            total_ns += buckets->at[i].sum_ns - below_ns;
    }
    return total_ns;
}

uint64_t looplag_histogram_time_above(const looplag_histogram *histogram, uint64_t delay_ns)
{
    Wide whole_ns = excess(&histogram->values, delay_ns), cut_ns = excess(&histogram->cuts, delay_ns);
    return whole_ns > cut_ns ? narrow(whole_ns - cut_ns) : 0;
}

uint64_t looplag_histogram_delay(const looplag_histogram *histogram, uint64_t window_ns, uint32_t rank_ppm)
{
    if (rank_ppm >= LOOPLAG_PPM)
        return histogram->max_ns;
    uint64_t allowed_ns = (uint64_t)((Wide)window_ns * (LOOPLAG_PPM - rank_ppm) / LOOPLAG_PPM);
    if (looplag_histogram_time_above(histogram, 0) <= allowed_ns)
        return 0;
    /* The time above a delay falls as the delay rises, so bisect. */
    uint64_t exceeded_ns = 0, delay_ns = histogram->max_ns;
    while (delay_ns - exceeded_ns > 1) {
        uint64_t middle_ns = exceeded_ns + (delay_ns - exceeded_ns) / 2;
        if (looplag_histogram_time_above(histogram, middle_ns) > allowed_ns)
            exceeded_ns = middle_ns;
        else
            delay_ns = middle_ns;
    }
    return delay_ns;
}

static Wide squares_over(const Buckets *buckets, uint64_t window_ns)
{
    Wide total_ns = 0;
    for (size_t i = 0; i < buckets->length; i++)
        total_ns += narrow((Wide)buckets->at[i].sum_ns * bucket_mean(&buckets->at[i]) / window_ns);
    return total_ns;
}

uint64_t looplag_histogram_mean_delay(const looplag_histogram *histogram, uint64_t window_ns)
{
    if (window_ns == 0)
        return 0;
    Wide whole_ns = squares_over(&histogram->values, window_ns);
    Wide cut_ns = squares_over(&histogram->cuts, window_ns);
    return whole_ns > cut_ns ? narrow((whole_ns - cut_ns) / 2) : 0;
}
