#include <string.h>

#include "model/duration.h"
#include "report/metrics_totals.h"

/* Idle time falls at 0, so an idle loop's quantiles are 0. The limits of health, 10 and 50 ms, are bounds. */
const uint32_t metrics_bounds_us[] = {
    0,      100,     250,     500,     1000,    2000,    3000,     5000,     7500,     10000,
    15000,  20000,   30000,   50000,   75000,   100000,  150000,   200000,   300000,   500000,
    750000, 1000000, 1500000, 2000000, 3000000, 5000000, 10000000, 30000000, 60000000,
};

typedef struct {
    bool ended;
    uint64_t counted[COUNTER_COUNT];
} CountedLoop;

static void service_free(gpointer data)
{
    Service *service = data;
    g_free(service->program);
    g_free(service->script);
    g_free(service);
}

Metrics *metrics_new(void)
{
    Metrics *metrics = g_new0(Metrics, 1);
    metrics->summary =
        summary_new(&(SummaryOptions){.reader = READER_METRICS, .endless = true, .rolling = true});
    metrics->services = g_ptr_array_new_with_free_func(service_free);
    metrics->loops = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return metrics;
}

void metrics_free(Metrics *metrics)
{
    if (!metrics)
        return;
    summary_free(metrics->summary);
    g_ptr_array_unref(metrics->services);
    g_hash_table_unref(metrics->loops);
    g_clear_pointer(&metrics->culprits, g_ptr_array_unref);
    g_free(metrics);
}

static Service *find_service(const Metrics *metrics, const char *program, const char *script)
{
    for (guint i = 0; i < metrics->services->len; i++) {
        Service *service = metrics->services->pdata[i];
        if (strcmp(service->program, program) == 0 && strcmp(service->script, script) == 0)
            return service;
    }
    return NULL;
}

static Service *service_of(Metrics *metrics, const Loop *loop)
{
    const char *program = loop->program, *script = loop->script;
    if (metrics->services->len >= METRICS_MAX_SERVICES && !find_service(metrics, program, script)) {
        program = "(other)";
        script = "";
    }
    Service *service = find_service(metrics, program, script);
    if (!service) {
        service = g_new0(Service, 1);
        service->program = g_strdup(program);
        service->script = g_strdup(script);
        g_ptr_array_add(metrics->services, service);
    }
    return service;
}

/* `above` gives how much of `total` lies above a bound. */
static void split_into_buckets(uint64_t *buckets, uint64_t total, const looplag_histogram *histogram,
                               uint64_t (*above)(const looplag_histogram *, uint64_t))
{
    uint64_t left = total;
    for (int i = 0; i < METRICS_BOUND_COUNT; i++) {
        uint64_t beyond = above(histogram, metrics_bounds_us[i] * NS_PER_US);
        buckets[i] = left - MIN(beyond, left);
        left -= buckets[i];
    }
    buckets[METRICS_BOUND_COUNT] = left;
}

/* A turn in progress counts as a turn of its present age. As it grows, its time in each bucket only grows, so
 * a hang shows at once and nothing is ever taken back. A stall counts when it ends, as its cause may change
 * until then. */
static void read_counters(uint64_t *counters, const Summary *summary, const SeenLoop *seen)
{
    g_autoptr(Figures) figures = summary_figures(summary, seen, WINDOW_ALL);
    const looplag_histogram *delay = figures->histograms[MEASURE_DELAY];
    const looplag_histogram *late = figures->histograms[MEASURE_TIMER_LATE];
    counters[COUNTER_OBSERVED_NS] = figures->observed_ns;
    counters[COUNTER_BUSY_NS] = looplag_histogram_time_above(delay, 0);
    counters[COUNTER_TURNS] = figures->turns;
    /* The mean in nanoseconds over one second's 1000 arrivals is their sum in microseconds. */
    counters[COUNTER_DELAY_SUM_US] = looplag_histogram_mean_delay(delay, NS_PER_S);
    counters[COUNTER_TIMER_LATE_SUM_NS] = looplag_histogram_sum(late);
    split_into_buckets(&counters[COUNTER_DELAY_NS], figures->observed_ns, delay,
                       looplag_histogram_time_above);
    split_into_buckets(&counters[COUNTER_TIMERS], looplag_histogram_count(late), late,
                       looplag_histogram_count_above);

    StallTally tally = seen->ended ? summary_tally(summary, seen) : seen->ended_stalls;
    memcpy(&counters[COUNTER_STALLS], tally.count_by_cause, sizeof tally.count_by_cause);
    memcpy(&counters[COUNTER_BLOCKED_NS], tally.time_ns, sizeof tally.time_ns);
}

static void add_to_gauges(LoopGroup *group, const Summary *summary, const SeenLoop *seen)
{
    g_autoptr(Figures) recent = summary_figures(summary, seen, WINDOW_1MIN);
    uint64_t p99_ns = figures_percentile(recent, MEASURE_DELAY, rank_ppm[RANK_P99]);
    group->loops++;
    group->worst_p99_ns = MAX(group->worst_p99_ns, p99_ns);
    if (seen->open.wall_ns > summary_overview(summary)->run->threshold_ns)
        group->stall_age_ns = MAX(group->stall_age_ns, seen->open.wall_ns);
}

/* Returns the loop's service, or NULL while nothing has been observed of it, as of a shell that never polls.
 */
static Service *count_loop(Metrics *metrics, CountedLoop *loop, const SeenLoop *seen)
{
    uint64_t counters[COUNTER_COUNT];
    read_counters(counters, metrics->summary, seen);
    loop->ended = seen->ended;
    if (counters[COUNTER_OBSERVED_NS] == 0)
        return NULL;
    Service *service = service_of(metrics, seen->loop);
    LoopGroup *group = &service->threads[seen->loop->pid == seen->loop->tid ? THREAD_MAIN : THREAD_WORKER];
    group->exists = true;
    /* Rounding can move a bucket back by a little, which Prometheus would take for a restart. */
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (counters[i] > loop->counted[i]) {
            group->counters[i] += counters[i] - loop->counted[i];
            loop->counted[i] = counters[i];
        }
    if (!seen->ended)
        add_to_gauges(group, metrics->summary, seen);
    return service;
}

/* Returns the service of each process that had a loop in the interval, by pid. */
static GHashTable *count_loops(Metrics *metrics)
{
    GHashTable *services = g_hash_table_new(NULL, NULL);
    /* What stays behind in the old table are the loops that the summary has forgotten. */
    g_autoptr(GHashTable) before = metrics->loops;
    metrics->loops = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const GPtrArray *loops = summary_loops(metrics->summary);
    for (guint i = 0; i < loops->len; i++) {
        const SeenLoop *seen = loops->pdata[i];
        CountedLoop *loop = NULL;
        if (!g_hash_table_steal_extended(before, GUINT_TO_POINTER(seen->key), NULL, (gpointer *)&loop))
            loop = g_new0(CountedLoop, 1);
        g_hash_table_insert(metrics->loops, GUINT_TO_POINTER(seen->key), loop);
        Service *service = loop->ended ? NULL : count_loop(metrics, loop, seen);
        if (service)
            g_hash_table_insert(services, GINT_TO_POINTER(seen->loop->pid), service);
    }
    return services;
}

static void count_process(Service *service, const ProcessInterval *process)
{
    service->processes++;
    service->cpu_ns += process->cpu_ns;
    service->rss_bytes += process->rss_bytes;
    service->pool_threads += process->pool_threads;
    service->pool_saturated_ns += process->pool_saturated_ns;
    for (PoolWork work = 0; work < POOL_WORK_COUNT; work++)
        service->pool_busy_ns[work] += process->pool_busy_ns[work];
}

static void reset_gauges(Service *service)
{
    service->processes = service->rss_bytes = service->pool_threads = 0;
    for (ThreadKind kind = 0; kind < THREAD_KIND_COUNT; kind++) {
        LoopGroup *group = &service->threads[kind];
        group->loops = group->stall_age_ns = group->worst_p99_ns = 0;
    }
}

static void count_interval(Metrics *metrics, const Interval *interval)
{
    for (guint i = 0; i < metrics->services->len; i++)
        reset_gauges(metrics->services->pdata[i]);
    g_autoptr(GHashTable) services = count_loops(metrics);
    for (guint i = 0; i < interval->processes->len; i++) {
        const ProcessInterval *process = &g_array_index(interval->processes, ProcessInterval, i);
        Service *service = g_hash_table_lookup(services, GINT_TO_POINTER(process->pid));
        if (service)
            count_process(service, process);
    }
    g_clear_pointer(&metrics->culprits, g_ptr_array_unref);
    metrics->culprits = summary_culprits(metrics->summary, WINDOW_5MIN);
}

void metrics_add(Metrics *metrics, const Event *event)
{
    summary_add(event, metrics->summary);
    if (event->kind == EVENT_NOTICE)
        metrics->notices[event->notice->kind]++;
    if (event->kind == EVENT_INTERVAL)
        count_interval(metrics, event->interval);
}
