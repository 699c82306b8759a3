#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#include "model/duration.h"
#include "report/metrics_totals.h"

/* How a stored integer is written: the value is its number of decimal places. */
typedef enum { AS_COUNT = 0, AS_SECONDS_FROM_US = 6, AS_SECONDS_FROM_NS = 9 } Scale;

typedef enum { TYPE_COUNTER, TYPE_GAUGE, TYPE_HISTOGRAM } Type;
static const char *const type_names[] = {"counter", "gauge", "histogram"};

/* A family whose values are consecutive uint64_t at `offset`: one, or one for each value of `label`. */
typedef struct {
    const char *name; /* without "looplag_" and "_total" */
    Type type;
    Scale scale;
    size_t offset;
    const char *help;
    const char *label;
    const char *const *label_values;
    int label_count;
} Family;

#define COUNTER_AT(counter) (offsetof(LoopGroup, counters) + (counter) * sizeof(uint64_t))
#define NO_LABEL NULL, NULL, 1

static const Family loop_families[] = {
    {"loops", TYPE_GAUGE, AS_COUNT, offsetof(LoopGroup, loops), "Event loops being measured.", NO_LABEL},
    {"observed_seconds", TYPE_COUNTER, AS_SECONDS_FROM_NS, COUNTER_AT(COUNTER_OBSERVED_NS),
     "Time measured, summed over the loops.", NO_LABEL},
    {"busy_seconds", TYPE_COUNTER, AS_SECONDS_FROM_NS, COUNTER_AT(COUNTER_BUSY_NS),
     "Time in turns. Its share of the time observed is the utilization.", NO_LABEL},
    {"turns", TYPE_COUNTER, AS_COUNT, COUNTER_AT(COUNTER_TURNS), "Turns that have ended.", NO_LABEL},
    {"stalls", TYPE_COUNTER, AS_COUNT, COUNTER_AT(COUNTER_STALLS),
     "Turns longer than the threshold that have ended, by their main cause.", "cause", cause_names,
     CAUSE_COUNT},
    {"blocked_seconds", TYPE_COUNTER, AS_SECONDS_FROM_NS, COUNTER_AT(COUNTER_BLOCKED_NS),
     "Time in stalls that have ended, by how it was spent.", "cause", cause_names, CAUSE_COUNT},
    {"stall_age_seconds", TYPE_GAUGE, AS_SECONDS_FROM_NS, offsetof(LoopGroup, stall_age_ns),
     "Age of the oldest stall in progress, or 0.", NO_LABEL},
    {"worst_loop_p99_seconds", TYPE_GAUGE, AS_SECONDS_FROM_NS, offsetof(LoopGroup, worst_p99_ns),
     "The highest p99 delay of any one loop over the last minute.", NO_LABEL},
};

static const Family service_families[] = {
    {"processes", TYPE_GAUGE, AS_COUNT, offsetof(Service, processes), "Processes that have a loop.",
     NO_LABEL},
    {"cpu_seconds", TYPE_COUNTER, AS_SECONDS_FROM_NS, offsetof(Service, cpu_ns),
     "CPU time of all the threads of those processes.", NO_LABEL},
    {"resident_memory_bytes", TYPE_GAUGE, AS_COUNT, offsetof(Service, rss_bytes),
     "Resident memory, summed over those processes.", NO_LABEL},
    {"pool_threads", TYPE_GAUGE, AS_COUNT, offsetof(Service, pool_threads), "Threads in libuv's pools.",
     NO_LABEL},
    {"pool_busy_seconds", TYPE_COUNTER, AS_SECONDS_FROM_NS, offsetof(Service, pool_busy_ns),
     "Time that pool threads were busy, by kind of work.", "work", pool_work_names, POOL_WORK_COUNT},
    {"pool_saturated_seconds", TYPE_COUNTER, AS_SECONDS_FROM_NS, offsetof(Service, pool_saturated_ns),
     "Time with every thread of a pool busy, summed over the processes.", NO_LABEL},
};

typedef struct {
    const char *name;
    Counter buckets, sum;
    uint64_t bucket_unit; /* what one observation adds to a bucket's counter */
    Scale sum_scale;
    const char *help;
} HistogramFamily;

static const HistogramFamily histogram_families[] = {
    {"delay_seconds", COUNTER_DELAY_NS, COUNTER_DELAY_SUM_US, NS_PER_MS, AS_SECONDS_FROM_US,
     "How long arriving work waits until the loop next polls. One observation for each millisecond of each "
     "loop."},
    {"timer_late_seconds", COUNTER_TIMERS, COUNTER_TIMER_LATE_SUM_NS, 1, AS_SECONDS_FROM_NS,
     "How long after a timer's deadline the loop was free to serve it."},
};

/* A struct that holds figures, and the labels of its series. */
typedef struct {
    const void *figures;
    char *labels;
} Source;

typedef struct {
    GString *text;
    MetricsSyntax syntax;
    const char *family; /* the one being written */
} Writer;

/* Names are printable, so they hold no newline. Empty labels are left out, as Prometheus ignores them. */
static void append_label(GString *labels, const char *name, const char *value)
{
    if (!*value)
        return;
    g_string_append_printf(labels, "%s%s=\"", labels->len > 0 ? "," : "", name);
    for (const char *at = value; *at; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *at);
    }
    g_string_append_c(labels, '"');
}

static char *with_label(const char *labels, const char *name, const char *value)
{
    GString *all = g_string_new(labels);
    if (name)
        append_label(all, name, value);
    return g_string_free(all, FALSE);
}

/* Exact, and in OpenMetrics's canonical form: "12", "0.0", "0.25". */
static void append_number(GString *text, uint64_t value, Scale scale)
{
    g_string_append_printf(text, "%0*" PRIu64, (int)scale + 1, value);
    if (scale == AS_COUNT)
        return;
    g_string_insert_c(text, (gssize)(text->len - scale), '.');
    while (text->str[text->len - 1] == '0' && text->str[text->len - 2] != '.')
        g_string_truncate(text, text->len - 1);
}

static void begin_family(Writer *writer, const char *name, Type type, const char *help)
{
    const char *suffix = type == TYPE_COUNTER && writer->syntax == METRICS_CLASSIC ? "_total" : "";
    writer->family = name;
    g_string_append_printf(writer->text, "# HELP looplag_%s%s %s\n# TYPE looplag_%s%s %s\n", name, suffix,
                           help, name, suffix, type_names[type]);
    const char *unit = strrchr(name, '_');
    if (writer->syntax == METRICS_OPENMETRICS && unit &&
        (!strcmp(unit, "_seconds") || !strcmp(unit, "_bytes")))
        g_string_append_printf(writer->text, "# UNIT looplag_%s %s\n", name, unit + 1);
}

static void write_sample(Writer *writer, const char *suffix, const char *labels, uint64_t value, Scale scale)
{
    g_string_append_printf(writer->text, "looplag_%s%s%s%s%s ", writer->family, suffix, *labels ? "{" : "",
                           labels, *labels ? "}" : "");
    append_number(writer->text, value, scale);
    g_string_append_c(writer->text, '\n');
}

static void write_family(Writer *writer, const Family *family, const Source *sources, guint source_count)
{
    begin_family(writer, family->name, family->type, family->help);
    for (const Source *source = sources; source < sources + source_count; source++) {
        const uint64_t *values = G_STRUCT_MEMBER_P(source->figures, family->offset);
        for (int i = 0; i < family->label_count; i++) {
            g_autofree char *labels =
                with_label(source->labels, family->label, family->label ? family->label_values[i] : NULL);
            write_sample(writer, family->type == TYPE_COUNTER ? "_total" : "", labels, values[i],
                         family->scale);
        }
    }
}

static void write_histogram(Writer *writer, const HistogramFamily *family, const Source *source)
{
    const uint64_t *counters = ((const LoopGroup *)source->figures)->counters;
    g_autoptr(GString) bound = g_string_new(NULL);
    uint64_t count = 0;
    for (guint i = 0; i < METRICS_BUCKET_COUNT; i++) {
        /* Each bucket is rounded by itself, so that the difference between two never falls either. */
        count += counters[family->buckets + i] / family->bucket_unit;
        g_string_assign(bound, i < METRICS_BOUND_COUNT ? "" : "+Inf");
        if (i < METRICS_BOUND_COUNT)
            append_number(bound, metrics_bounds_us[i], AS_SECONDS_FROM_US);
        g_autofree char *labels = with_label(source->labels, "le", bound->str);
        write_sample(writer, "_bucket", labels, count, AS_COUNT);
    }
    write_sample(writer, "_count", source->labels, count, AS_COUNT);
    write_sample(writer, "_sum", source->labels, counters[family->sum], family->sum_scale);
}

static void write_services(Writer *writer, const GPtrArray *all)
{
    static const char *const thread_names[THREAD_KIND_COUNT] = {"main", "worker"};
    Source services[METRICS_MAX_SERVICES + 1], groups[G_N_ELEMENTS(services) * THREAD_KIND_COUNT];
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    guint group_count = 0;
    for (guint i = 0; i < all->len; i++) {
        const Service *service = all->pdata[i];
        g_autofree char *program = with_label("", "program", service->program);
        services[i] = (Source){service, with_label(program, "script", service->script)};
        g_ptr_array_add(owned, services[i].labels);
        for (ThreadKind kind = 0; kind < THREAD_KIND_COUNT; kind++)
            if (service->threads[kind].exists) {
                char *labels = with_label(services[i].labels, "thread", thread_names[kind]);
                groups[group_count++] = (Source){&service->threads[kind], labels};
                g_ptr_array_add(owned, labels);
            }
    }

    for (size_t i = 0; i < G_N_ELEMENTS(histogram_families); i++) {
        begin_family(writer, histogram_families[i].name, TYPE_HISTOGRAM, histogram_families[i].help);
        for (guint group = 0; group < group_count; group++)
            write_histogram(writer, &histogram_families[i], &groups[group]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(loop_families); i++)
        write_family(writer, &loop_families[i], groups, group_count);
    for (size_t i = 0; i < G_N_ELEMENTS(service_families); i++)
        write_family(writer, &service_families[i], services, all->len);
}

/* A gauge, since a counter that appears with its first stall would hide that stall from rate(). */
static void write_culprits(Writer *writer, const GPtrArray *culprits)
{
    begin_family(writer, "culprit_blocked_seconds", TYPE_GAUGE,
                 "Time blocked in the last five minutes, for the lines that blocked longest.");
    /* Two culprits can differ in what the labels leave out, such as the column, and a series must be unique.
     */
    g_autoptr(GPtrArray) series = g_ptr_array_new_with_free_func(g_free);
    uint64_t blocked_ns[METRICS_MAX_CULPRITS] = {0};
    for (guint i = 0; culprits && i < MIN(culprits->len, METRICS_MAX_CULPRITS); i++) {
        const Culprit *culprit = culprits->pdata[i];
        g_autofree char *label = culprit_label(culprit);
        g_autofree char *caller = culprit->caller ? frame_label(culprit->caller) : NULL;
        GString *labels = g_string_new(NULL);
        append_label(labels, "culprit", label);
        append_label(labels, "caller", caller ? caller : "");
        append_label(labels, "cause", cause_names[culprit->cause]);
        guint index = 0;
        if (!g_ptr_array_find_with_equal_func(series, labels->str, g_str_equal, &index)) {
            index = series->len;
            g_ptr_array_add(series, g_strdup(labels->str));
        }
        blocked_ns[index] += culprit->tally.blocked_ns;
        g_string_free(labels, TRUE);
    }
    for (guint i = 0; i < series->len; i++)
        write_sample(writer, "", series->pdata[i], blocked_ns[i], AS_SECONDS_FROM_NS);
}

static void write_own_state(Writer *writer, const Metrics *metrics)
{
    const Overview *overview = summary_overview(metrics->summary);
    begin_family(writer, "lost", TYPE_COUNTER,
                 "What looplag had to drop: stall records, stack samples or loops.");
    write_sample(writer, "_total", "kind=\"stalls\"", overview->lost.stalls, AS_COUNT);
    write_sample(writer, "_total", "kind=\"samples\"", overview->lost.samples, AS_COUNT);
    write_sample(writer, "_total", "kind=\"loops\"", overview->lost.loops, AS_COUNT);

    begin_family(writer, "notices", TYPE_COUNTER,
                 "Processes that could be measured only in part, or not at all.");
    for (NoticeKind kind = 0; kind < NOTICE_KIND_COUNT; kind++) {
        g_autofree char *labels = with_label("", "kind", notice_kind_names[kind]);
        write_sample(writer, "_total", labels, metrics->notices[kind], AS_COUNT);
    }

    begin_family(writer, "threshold_seconds", TYPE_GAUGE, "The length above which a turn is a stall.");
    if (overview->run)
        write_sample(writer, "", "", overview->run->threshold_ns, AS_SECONDS_FROM_NS);
    begin_family(writer, "build_info", TYPE_GAUGE, "Always 1.");
    write_sample(writer, "", "version=\"" LOOPLAG_VERSION "\"", 1, AS_COUNT);
}

char *metrics_text(const Metrics *metrics, MetricsSyntax syntax)
{
    Writer writer = {.text = g_string_new(NULL), .syntax = syntax};
    write_services(&writer, metrics->services);
    write_culprits(&writer, metrics->culprits);
    write_own_state(&writer, metrics);
    if (syntax == METRICS_OPENMETRICS)
        g_string_append(writer.text, "# EOF\n");
    return g_string_free(writer.text, FALSE);
}
