#include <math.h>
#include <stdlib.h>

#include "model/duration.h"
#include "model/slice.h"

#define SEEDS 40
#define MOST_VALUES 3000

static const uint32_t ranks_ppm[] = {0, 10000, 500000, 900000, 950000, 990000, 999000, 999990, LOOPLAG_PPM};

#define assert_within_percent(actual, exact) \
    g_assert_cmpfloat_with_epsilon((double)(actual), (double)(exact), (double)(exact) / 100 + 1.5)

static int ascending(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Anything from a narrow cluster to a spread from nanoseconds to hours. */
static guint draw_values(GRand *random, uint64_t *values)
{
    guint count = (guint)g_rand_int_range(random, 1, MOST_VALUES);
    double low = g_rand_double_range(random, 0, 20), width = pow(g_rand_double(random), 3) * 10;
    for (guint i = 0; i < count; i++)
        values[i] = (uint64_t)exp(low + width * g_rand_double(random));
    return count;
}

/* From the top down, the time above a delay grows by one more turn at each value passed. */
static double exact_delay(const uint64_t *sorted, guint count, uint64_t window_ns, uint32_t ppm)
{
    double allowed_ns = (double)window_ns * (LOOPLAG_PPM - ppm) / LOOPLAG_PPM, sum_ns = 0;
    for (guint taken = 1; taken <= count; taken++) {
        sum_ns += (double)sorted[count - taken];
        double delay_ns = (sum_ns - allowed_ns) / taken;
        if (delay_ns >= (taken < count ? (double)sorted[count - taken - 1] : 0))
            return delay_ns;
    }
    return 0;
}

static void check_against(const looplag_histogram *histogram, const uint64_t *sorted, guint count,
                          guint idleness)
{
    uint64_t sum_ns = 0;
    for (guint i = 0; i < count; i++)
        sum_ns += sorted[i];
    g_assert_cmpuint(looplag_histogram_count(histogram), ==, count);
    g_assert_cmpuint(looplag_histogram_sum(histogram), ==, sum_ns);
    g_assert_cmpuint(looplag_histogram_max(histogram), ==, sorted[count - 1]);
    for (size_t i = 0; i < G_N_ELEMENTS(ranks_ppm); i++) {
        uint64_t rank = MAX(((uint64_t)count * ranks_ppm[i] + LOOPLAG_PPM - 1) / LOOPLAG_PPM, 1);
        assert_within_percent(looplag_histogram_percentile(histogram, ranks_ppm[i]), sorted[rank - 1]);
        assert_within_percent(looplag_histogram_delay(histogram, sum_ns * idleness, ranks_ppm[i]),
                              exact_delay(sorted, count, sum_ns * idleness, ranks_ppm[i]));
    }
}

static void test_random_values_and_merges(void)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(looplag_histogram) merged = histogram_new();
        g_autofree uint64_t *all = g_new(uint64_t, 4 * MOST_VALUES);
        guint total = 0;
        for (guint part = 0; part < 4; part++) {
            g_autoptr(looplag_histogram) histogram = histogram_new();
            guint count = draw_values(random, all + total);
            for (guint i = 0; i < count; i++)
                g_assert_true(looplag_histogram_add(histogram, all[total + i], 1));
            qsort(all + total, count, sizeof *all, ascending);
            check_against(histogram, all + total, count, 1 + part);

            total += count;
            g_assert_true(looplag_histogram_merge(merged, histogram));
            qsort(all, total, sizeof *all, ascending);
            check_against(merged, all, total, 1 + seed % 7);
        }
    }
}

static uint64_t delay_in_ten_seconds(uint64_t turn_ms, uint64_t count, uint32_t ppm)
{
    g_autoptr(looplag_histogram) histogram = histogram_new();
    looplag_histogram_add(histogram, turn_ms * NS_PER_MS, count);
    return looplag_histogram_delay(histogram, 10 * NS_PER_S, ppm);
}

static void test_known_delays(void)
{
    g_assert_cmpuint(delay_in_ten_seconds(0, 0, 990000), ==, 0);
    g_assert_cmpuint(delay_in_ten_seconds(1000, 1, 500000), ==, 0);
    g_assert_cmpuint(delay_in_ten_seconds(1000, 1, 950000), ==, 500 * NS_PER_MS);
    g_assert_cmpuint(delay_in_ten_seconds(1000, 1, 990000), ==, 900 * NS_PER_MS);
    g_assert_cmpuint(delay_in_ten_seconds(100, 10, 950000), ==, 50 * NS_PER_MS);
    g_assert_cmpuint(delay_in_ten_seconds(100, 10, 990000), ==, 90 * NS_PER_MS);
    g_assert_cmpuint(delay_in_ten_seconds(110, 1, 990000), ==, 10 * NS_PER_MS);
}

static void test_parts_of_a_turn(void)
{
    g_autoptr(looplag_histogram) whole = histogram_new(), last = histogram_new();
    looplag_histogram_add_part(last, 4 * NS_PER_S, 5 * NS_PER_S);
    g_assert_cmpuint(looplag_histogram_sum(last), ==, NS_PER_S);
    g_assert_cmpuint(looplag_histogram_delay(last, NS_PER_S, 500000), ==, 4500 * NS_PER_MS);
    g_assert_cmpuint(looplag_histogram_mean_delay(last, NS_PER_S), ==, 4500 * NS_PER_MS);

    looplag_histogram_add_part(whole, 0, 4 * NS_PER_S);
    looplag_histogram_merge(whole, last);
    g_assert_cmpuint(looplag_histogram_time_above(whole, NS_PER_S), ==, 4 * NS_PER_S);
    g_assert_cmpuint(looplag_histogram_delay(whole, 10 * NS_PER_S, 990000), ==, 4900 * NS_PER_MS);
}

static void test_buckets(void)
{
    g_autoptr(looplag_histogram) histogram = histogram_new();
    looplag_histogram_add(histogram, 2000000, 1);
    looplag_histogram_add(histogram, 1000000, 2);
    looplag_histogram_add(histogram, 1000003, 1);
    looplag_histogram_merge(histogram, histogram);
    uint64_t mean_ns = 0, count = 0;
    g_assert_true(looplag_histogram_bucket(histogram, 0, &mean_ns, &count));
    g_assert_cmpuint(mean_ns, ==, 1000001);
    g_assert_cmpuint(count, ==, 6);
    g_assert_false(looplag_histogram_bucket(histogram, 2, &mean_ns, &count));
    g_assert_cmpuint(looplag_histogram_count_above(histogram, 1500000), ==, 2);
    g_assert_cmpuint(looplag_histogram_count_above(histogram, 2000000), ==, 0);

    looplag_histogram_clear(histogram);
    g_assert_cmpuint(looplag_histogram_count(histogram), ==, 0);
    g_assert_cmpuint(looplag_histogram_percentile(histogram, 500000), ==, 0);
}

static void test_nothing_is_refused(void)
{
    g_autoptr(looplag_histogram) histogram = histogram_new();
    g_assert_true(looplag_histogram_add(histogram, 0, 1));
    g_assert_true(looplag_histogram_add(histogram, UINT64_MAX, 9));
    g_assert_cmpuint(looplag_histogram_max(histogram), ==, UINT64_MAX);
    g_assert_cmpuint(looplag_histogram_sum(histogram), ==, UINT64_MAX);
    assert_within_percent(looplag_histogram_percentile(histogram, 500000), UINT64_MAX);
    g_assert_true(looplag_histogram_add(histogram, 1000, UINT64_MAX));
    g_assert_cmpuint(looplag_histogram_count(histogram), ==, UINT64_MAX);
    assert_within_percent(looplag_histogram_percentile(histogram, 500000), 1000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/histogram/random-values-and-merges", test_random_values_and_merges);
    g_test_add_func("/histogram/known-delays", test_known_delays);
    g_test_add_func("/histogram/parts-of-a-turn", test_parts_of_a_turn);
    g_test_add_func("/histogram/buckets", test_buckets);
    g_test_add_func("/histogram/nothing-is-refused", test_nothing_is_refused);
    return g_test_run();
}
