#include "cmd/tui/loop_rows.h"

struct LoopRows {
    const Summary *summary;
    Window window;
    GHashTable *by_key;
    GPtrArray *queue; /* of LoopRow *: all of them, in the order in which they are brought up to date */
};

static void row_free(gpointer row)
{
    figures_free(((LoopRow *)row)->figures);
    g_free(row);
}

static double rank_of(const LoopRow *row, Order order)
{
    const double ranks[ORDER_COUNT] = {
        [ORDER_P99] = (double)row->p99_ns,   [ORDER_MAX] = (double)row->max_ns,
        [ORDER_BUSY] = row->utilization,     [ORDER_POOL] = process_pool_saturation(&row->process),
        [ORDER_CPU] = row->cpu_cores,        [ORDER_MEMORY] = (double)row->process.total.rss_bytes,
        [ORDER_PID] = -row->seen->loop->pid,
    };
    return ranks[order];
}

static gint compare_rows(gconstpointer a, gconstpointer b, gpointer order)
{
    double left = rank_of(*(LoopRow *const *)a, GPOINTER_TO_UINT(order));
    double right = rank_of(*(LoopRow *const *)b, GPOINTER_TO_UINT(order));
    return (left < right) - (left > right);
}

static gint most_urgent_first(gconstpointer a, gconstpointer b)
{
    guint left = (*(LoopRow *const *)a)->waits, right = (*(LoopRow *const *)b)->waits;
    return left != right ? (left < right) - (left > right) : compare_rows(a, b, GUINT_TO_POINTER(ORDER_P99));
}

LoopRows *loop_rows_new(void)
{
    LoopRows *rows = g_new0(LoopRows, 1);
    rows->by_key = g_hash_table_new_full(NULL, NULL, NULL, row_free);
    rows->queue = g_ptr_array_new();
    return rows;
}

void loop_rows_free(LoopRows *rows)
{
    if (!rows)
        return;
    g_hash_table_unref(rows->by_key);
    g_ptr_array_unref(rows->queue);
    g_free(rows);
}

void loop_rows_reset(LoopRows *rows, const Summary *summary, Window window)
{
    g_autoptr(GHashTable) old = rows->by_key;
    rows->by_key = g_hash_table_new_full(NULL, NULL, NULL, row_free);
    rows->summary = summary;
    rows->window = window;
    g_ptr_array_set_size(rows->queue, 0);
    const GPtrArray *loops = summary_loops(summary);
    for (guint i = 0; i < loops->len; i++) {
        const SeenLoop *seen = loops->pdata[i];
        gpointer key = GUINT_TO_POINTER(seen->key), kept = NULL;
        LoopRow *row = g_hash_table_steal_extended(old, key, NULL, &kept) ? kept : g_new0(LoopRow, 1);
        row->seen = seen;

        row->waits++;
        g_hash_table_insert(rows->by_key, key, row);
        g_ptr_array_add(rows->queue, row);
    }
    g_ptr_array_sort(rows->queue, most_urgent_first);
}

static void update_row(const LoopRows *rows, LoopRow *row)
{
    figures_free(row->figures);
    Figures *figures = summary_figures(rows->summary, row->seen, rows->window);
    SeenProcess process = *row->seen->process;
    if (rows->window != WINDOW_ALL) {
        process.total = process.latest;
        process.observed_ns = process.latest_ns;
    }
    *row = (LoopRow){
        .seen = row->seen,
        .figures = figures,
        .health = figures_health(figures),
        .p99_ns = figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_P99]),
        .max_ns = figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_MAX]),
        .utilization = figures_utilization(figures),
        .cpu_cores = (double)process.total.cpu_ns / (double)MAX(process.observed_ns, 1),
        .process = process,
    };
}

bool loop_rows_work(LoopRows *rows, gint64 budget_us)
{
    gint64 deadline_us = g_get_monotonic_time() + budget_us;
    bool is_done = true;
    for (guint i = 0; i < rows->queue->len; i++) {
        LoopRow *row = rows->queue->pdata[i];
        if (row->waits > 0 && (!row->figures || g_get_monotonic_time() < deadline_us))
            update_row(rows, row);
        is_done = is_done && row->waits == 0;
    }
    return is_done;
}

GPtrArray *loop_rows_list(const LoopRows *rows, uint32_t loop_key, Order order)
{
    GPtrArray *list = g_ptr_array_new();
    const GPtrArray *loops = summary_loops(rows->summary);
    for (guint i = 0; i < loops->len; i++) {
        const SeenLoop *seen = loops->pdata[i];
        LoopRow *row = g_hash_table_lookup(rows->by_key, GUINT_TO_POINTER(seen->key));
        if (loop_key ? seen->key == loop_key : !seen->ended || row->figures->observed_ns > 0)
            g_ptr_array_add(list, row);
    }
    g_ptr_array_sort_with_data(list, compare_rows, GUINT_TO_POINTER(order));
    return list;
}

bool loop_is_stalled(const SeenLoop *loop)
{
    return loop->ongoing && !loop->ended;
}

static bool is_worse(const LoopRow *row, const LoopRow *than)
{
    if (loop_is_stalled(than->seen))
        return loop_is_stalled(row->seen) && row->seen->ongoing->at_ns < than->seen->ongoing->at_ns;
    if (loop_is_stalled(row->seen))
        return true;
    return row->p99_ns != than->p99_ns ? row->p99_ns > than->p99_ns : row->max_ns > than->max_ns;
}

const LoopRow *worst_row(const GPtrArray *list)
{
    const LoopRow *worst = NULL;
    for (guint i = 0; i < list->len; i++)
        if (!worst || is_worse(list->pdata[i], worst))
            worst = list->pdata[i];
    return worst;
}
