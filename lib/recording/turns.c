/* A day holds 86,400 sets of bins for each loop. As JSON arrays they would take three times the space, and
 * most of a report's time. */
#include "model/slice.h"
#include "recording/format.h"

/* A number is digits of five bits, lowest first. Its last digit counts from '0', the others from '^'. */
#define DIGIT_BITS 5
#define LAST_DIGIT '0'
#define MORE_DIGITS '^'
#define DIGIT_VALUES (1U << DIGIT_BITS)

/* The first and last bins of a series are exact. The others' values are steps of this size. */
#define STEP_NS 128

static void put_number(GString *text, uint64_t number)
{
    for (; number >= DIGIT_VALUES; number >>= DIGIT_BITS)
        g_string_append_c(text, (char)(MORE_DIGITS + number % DIGIT_VALUES));
    g_string_append_c(text, (char)(LAST_DIGIT + number));
}

static bool take_number(const char **text, uint64_t limit, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 60; shift += DIGIT_BITS) {
        unsigned character = (unsigned char)*(*text)++;
        bool is_last = character < MORE_DIGITS;
        uint64_t digit = character - (is_last ? LAST_DIGIT : MORE_DIGITS);
        if (digit >= DIGIT_VALUES)
            return false;
        *number |= digit << shift;
        if (is_last)
            return *number <= limit;
    }
    return false;
}

/* Joining moves no duration by more than this, and so no percentile, by count or by time. */
static bool is_close(uint64_t lower_ns, uint64_t upper_ns)
{
    return upper_ns - lower_ns <= 48000 + lower_ns / 104;
}

/* The last bin stays apart, as it is the exact maximum. */
static GArray *join_close_bins(const GArray *bins)
{
    GArray *joined = g_array_sized_new(FALSE, FALSE, sizeof(Bin), bins->len);
    for (guint i = 0; i < bins->len;) {
        Bin group = g_array_index(bins, Bin, i++);
        for (uint64_t lowest_ns = group.value_ns; i + 1 < bins->len; i++) {
            Bin next = g_array_index(bins, Bin, i), wider = group;
            bin_join(&wider, next);
            if (!is_close(lowest_ns, wider.value_ns) || !is_close(wider.value_ns, next.value_ns))
                break;
            group = wider;
        }
        if (group.count > 0)
            g_array_append_val(joined, group);
    }
    return joined;
}

static uint64_t step_ns(uint64_t position, uint64_t length)
{
    return position == 0 || position + 1 == length ? 1 : STEP_NS;
}

static void put_series(GString *text, const GArray *exact)
{
    g_autoptr(GArray) bins = join_close_bins(exact);
    put_number(text, bins->len);
    uint64_t written_ns = 0;
    for (guint i = 0; i < bins->len; i++) {
        const Bin *bin = &g_array_index(bins, Bin, i);
        uint64_t max_ns = g_array_index(bins, Bin, bins->len - 1).value_ns, unit_ns = step_ns(i, bins->len);
        uint64_t rounded_ns = MIN(bin->value_ns + unit_ns / 2, max_ns);
        uint64_t steps = (MAX(rounded_ns, written_ns) - written_ns) / unit_ns;
        written_ns += steps * unit_ns;
        put_number(text, steps);
        put_number(text, bin->count);
    }
}

static bool take_series(const char **text, GArray *bins)
{
    uint64_t length = 0, value_ns = 0, sum_ns = 0;
    if (!take_number(text, RECORDING_MAX_BINS, &length))
        return false;
    g_array_set_size(bins, (guint)length);
    for (guint i = 0; i < length; i++) {
        uint64_t steps = 0, count = 0, total_ns = 0, unit_ns = step_ns(i, length);
        if (!take_number(text, RECORDING_MAX_DURATION_NS / unit_ns, &steps) ||
            !take_number(text, UINT64_C(1) << 40, &count) || count == 0)
            return false;
        value_ns += steps * unit_ns;
        if (!g_uint64_checked_mul(&total_ns, value_ns, count) ||
            total_ns > RECORDING_MAX_DURATION_NS - sum_ns)
            return false;
        sum_ns += total_ns;
        g_array_index(bins, Bin, i) = (Bin){value_ns, count};
    }
    return true;
}

static void put_length(GString *text, TurnLength length)
{
    put_number(text, length.wall_ns);
    put_number(text, length.wall_ns - MIN(length.own_ns, length.wall_ns));
}

static bool take_length(const char **text, TurnLength *length)
{
    uint64_t others_ns = 0;
    if (!take_number(text, RECORDING_MAX_DURATION_NS, &length->wall_ns) ||
        !take_number(text, length->wall_ns, &others_ns))
        return false;
    length->own_ns = length->wall_ns - others_ns;
    return true;
}

void turns_encode(const LoopInterval *entry, GString *text)
{
    put_length(text, entry->open);
    put_length(text, entry->carried);
    for (Series series = 0; series < SERIES_COUNT; series++)
        put_series(text, entry->bins[series]);
}

bool turns_decode(const char *text, LoopInterval *entry)
{
    if (!take_length(&text, &entry->open) || !take_length(&text, &entry->carried))
        return false;
    for (Series series = 0; series < SERIES_COUNT; series++)
        if (!take_series(&text, entry->bins[series]))
            return false;
    return *text == '\0';
}
