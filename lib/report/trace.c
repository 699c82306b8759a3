/* The Trace Event format, for Perfetto: a track of stalls for each loop, and counters. Times are microseconds
 * from the start of the first recording. */
#include "model/duration.h"
#include "model/json.h"
#include "report/exports.h"

#define STACK_FRAMES_SHOWN 12
/* Above the kernel's highest process id. */
#define ALL_LOOPS_PID (1 << 22)

/* Takes the event. The array's first element is written without this. */
static void write_event(FILE *out, json_t *event)
{
    g_autofree char *text = json_dumps(event, JSON_LINE_FLAGS);
    fprintf(out, ",\n%s", text);
    json_decref(event);
}

static double to_us(uint64_t time_ns)
{
    return (double)time_ns / (double)NS_PER_US;
}

typedef struct {
    int32_t pid, tid;
} Track;

/* Two hosts can use the same ids at the same time, so the loops of merged recordings get new ones. */
static Track track_of(const Summary *summary, const Loop *loop, uint32_t key)
{
    int32_t id = ALL_LOOPS_PID + (int32_t)key;
    return summary_overview(summary)->runs > 1 ? (Track){id, id} : (Track){loop->pid, loop->tid};
}

static void write_name(FILE *out, const char *kind, Track track, const char *name)
{
    write_event(out, json_pack("{ss ss ss si si si s{ss}}", "ph", "M", "cat", "__metadata", "name", kind,
                               "ts", 0, "pid", track.pid, "tid", track.tid, "args", "name", name));
}

/* The innermost frame, then the program's own: the whole of every stack would make the trace ten times the
 * size. */
static json_t *brief_stack(const Stack *stack)
{
    json_t *labels = json_array();
    for (guint i = 0; stack && i < stack->depth && json_array_size(labels) < STACK_FRAMES_SHOWN; i++)
        if (i == 0 || stack->frames[i]->owner != OWNER_SYSTEM) {
            g_autofree char *label = frame_label(stack->frames[i]);
            json_array_append_new(labels, json_string(label));
        }
    return labels;
}

static void write_stall(FILE *out, const Summary *summary, const SeenStall *seen)
{
    Track track = track_of(summary, seen->loop, seen->loop_key);
    const Stall *stall = seen->stall;
    json_t *split = split_json(stall->time_ns, cause_names, CAUSE_COUNT);
    json_t *args = json_pack("{ss ss* ss* ss sb sb so so}", "cause", cause_names[stall->cause], "detail",
                             stall->detail, "api", stall_api(stall), "phase", phase_names[stall->phase],
                             "ongoing", stall->ongoing, "lower_bound", stall->lower_bound, "time_ms", split,
                             "stack", brief_stack(stall_stack(stall)));

    const Frame *culprit = stall_culprit(stall);
    g_autofree char *name = stall->startup ? g_strdup("start-up")
                            : culprit      ? frame_label(culprit)
                                           : g_strdup(cause_phrase(stall->cause));
    write_event(out,
                json_pack("{ss ss ss sf sf si si so}", "ph", "X", "cat", stall->startup ? "startup" : "stall",
                          "name", name, "ts", to_us(seen->at_ns), "dur", to_us(stall->duration_ns), "pid",
                          track.pid, "tid", track.tid, "args", args));
}

static void write_counter(FILE *out, uint64_t at_ns, const char *name, const char *unit, double value)
{
    write_event(out,
                json_pack("{ss ss ss sf si si s{sf}}", "ph", "C", "cat", "loop", "name", name, "ts",
                          to_us(at_ns), "pid", ALL_LOOPS_PID, "tid", ALL_LOOPS_PID, "args", unit, value));
}

static void write_point(FILE *out, const Point *point)
{
    write_counter(out, point->from_ns, "p99 delay", "ms", ns_to_ms(point->p99_ns));
    write_counter(out, point->from_ns, "max delay", "ms", ns_to_ms(point->max_ns));
    write_counter(out, point->from_ns, "utilization", "%", 100.0 * point->utilization);
    write_counter(out, point->from_ns, "CPU", "cores", point->cpu_cores);
    write_counter(out, point->from_ns, "memory", "bytes", (double)point->rss_bytes);
}

bool report_trace(const Summary *summary, FILE *out, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) startups = summary_startups(summary);
    g_autoptr(GPtrArray) stalls = summary_stalls(summary, WINDOW_ALL);
    uint64_t left_out = summary_tally(summary, NULL).count - stalls->len;
    g_autofree char *remark = g_strdup_printf(" (%" G_GUINT64_FORMAT " shorter stalls left out)", left_out);
    fprintf(out,
            "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{\"ph\":\"M\",\"cat\":\"__metadata\",\"name\":"
            "\"process_name\",\"ts\":0,\"pid\":%d,\"tid\":%d,\"args\":{\"name\":\"all loops%s\"}}",
            ALL_LOOPS_PID, ALL_LOOPS_PID, left_out > 0 ? remark : "");

    const GPtrArray *loops = summary_loops(summary);
    for (guint i = 0; i < loops->len; i++) {
        const SeenLoop *seen = loops->pdata[i];
        const Loop *loop = seen->loop;
        Track track = track_of(summary, loop, seen->key);
        g_autofree char *label = loop_label(loop);
        g_autofree char *name = g_strdup_printf("%s (pid %d)", label, loop->pid);
        write_name(out, "process_name", track, name);
        write_name(out, "thread_name", track, loop->pid == loop->tid ? "main loop" : "worker loop");
    }
    for (guint i = 0; i < startups->len; i++)
        write_stall(out, summary, startups->pdata[i]);
    for (guint i = 0; i < stalls->len; i++)
        write_stall(out, summary, stalls->pdata[i]);
    g_autoptr(GArray) timeline = summary_timeline(summary);
    for (guint i = 0; i < timeline->len; i++)
        write_point(out, &g_array_index(timeline, Point, i));
    fputs("\n]}\n", out);
    return true;
}
