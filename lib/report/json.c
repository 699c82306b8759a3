/* Written piece by piece, one entry a line: as one tree, a day's stalls would take a gigabyte. */
#include "model/json.h"
#include "model/duration.h"
#include "report/report.h"
#include "summary/advice.h"
#include "summary/verdict.h"

#define REPORT_FORMAT 1

typedef struct {
    FILE *out;
    const Summary *summary;
    GHashTable *frames; /* Frame -> its JSON text */
} Writer;

/* Takes `object`, and writes its members without the braces. */
static void put_members(const Writer *writer, json_t *object)
{
    g_autofree char *text = json_dumps(object, JSON_LINE_FLAGS | JSON_EMBED);
    fputs(text ? text : "", writer->out);
    json_decref(object);
}

static void put_stack(const Writer *writer, const Stack *stack)
{
    fputs("\"stack\":[", writer->out);
    for (guint i = 0; stack && i < stack->depth; i++) {
        char *text = g_hash_table_lookup(writer->frames, stack->frames[i]);
        if (!text) {
            g_autoptr(json_t) frame = frame_json(stack->frames[i]);
            text = json_dumps(frame, JSON_LINE_FLAGS);
            g_hash_table_insert(writer->frames, frame_ref(stack->frames[i]), text);
        }
        if (i > 0)
            fputc(',', writer->out);
        fputs(text, writer->out);
    }
    fputc(']', writer->out);
}

static void put_list(const Writer *writer, const char *key, const GPtrArray *entries,
                     void (*put_entry)(const Writer *writer, const void *entry))
{
    fprintf(writer->out, ",\n\"%s\":[", key);
    for (guint i = 0; i < entries->len; i++) {
        fputs(i ? ",\n{" : "\n{", writer->out);
        put_entry(writer, entries->pdata[i]);
        fputc('}', writer->out);
    }
    fputc(']', writer->out);
}

static json_t *wall_json(int64_t wall_ns)
{
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc(wall_ns / (int64_t)NS_PER_S);
    g_autoptr(GDateTime) time = g_date_time_add(second, wall_ns % (int64_t)NS_PER_S / (int64_t)NS_PER_US);
    g_autofree char *text = g_date_time_format_iso8601(time);
    return json_string(text);
}

static json_t *figures_json(const Summary *summary, const SeenLoop *loop)
{
    g_autoptr(Figures) figures = summary_figures(summary, loop, WINDOW_ALL);
    json_t *object =
        json_pack("{ss so so so so}", "health", health_names[figures_health(figures)], "observed_ms",
                  ms_json(figures->observed_ns), "turns", count_json(figures->turns), "utilization",
                  share_json(figures_utilization(figures)), "own_utilization",
                  share_json(figures_own_utilization(figures)));
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        json_t *ranks = json_object();
        for (Rank rank = 0; rank < RANK_COUNT; rank++)
            json_object_set_new(ranks, rank_names[rank],
                                ms_json(figures_percentile(figures, measure, rank_ppm[rank])));
        g_autofree char *key = g_strconcat(measure_names[measure], "_ms", NULL);
        json_object_set_new(object, key, ranks);
    }
    json_object_set_new(object, "timers",
                        count_json(looplag_histogram_count(figures->histograms[MEASURE_TIMER_LATE])));
    return object;
}

static json_t *with_tally(json_t *object, StallTally tally)
{
    json_object_update_new(object,
                           json_pack("{so so so so}", "stalls", count_json(tally.count), "blocked_ms",
                                     ms_json(tally.blocked_ns), "longest_ms", ms_json(tally.longest_ns),
                                     "time_ms", split_json(tally.time_ns, cause_names, CAUSE_COUNT)));
    return object;
}

static void put_loop(const Writer *writer, const void *entry)
{
    const SeenLoop *loop = entry;
    json_t *object = json_pack("{so sb}", "id", count_json(loop->key), "ended", loop->ended);
    json_object_update_new(object, loop_json(loop->loop));
    json_object_update_new(object, figures_json(writer->summary, loop));
    put_members(writer, with_tally(object, summary_tally(writer->summary, loop)));
}

static void put_process(const Writer *writer, const void *entry)
{
    const SeenProcess *process = entry;
    const ProcessInterval *total = &process->total;
    json_t *pool = json_null();
    if (total->pool_threads > 0)
        pool = json_pack("{so so so sb so}", "threads", count_json(total->pool_threads), "saturated_ms",
                         ms_json(total->pool_saturated_ns), "saturation",
                         share_json(process_pool_saturation(process)), "saturated",
                         process_pool_is_saturated(process), "busy_ms",
                         split_json(total->pool_busy_ns, pool_work_names, POOL_WORK_COUNT));
    put_members(writer, json_pack("{si so so so so}", "pid", process->pid, "observed_ms",
                                  ms_json(process->observed_ns), "cpu_ms", ms_json(total->cpu_ns),
                                  "peak_rss_bytes", count_json(total->rss_bytes), "pool", pool));
}

static void put_culprit(const Writer *writer, const void *entry)
{
    const Culprit *culprit = entry;
    const Stall *longest = culprit->longest->stall;
    json_t *object = json_pack("{so so ss ss? ss? ss?}", "culprit", frame_json(culprit->frame), "caller",
                               frame_json(culprit->caller), "cause", cause_names[culprit->cause], "detail",
                               longest->detail, "api", stall_api(longest), "advice", stall_advice(longest));
    put_members(writer, with_tally(object, culprit->tally));
    fputc(',', writer->out);
    put_stack(writer, stall_stack(longest));
}

static void put_stall(const Writer *writer, const void *entry)
{
    const SeenStall *seen = entry;
    const Stall *stall = seen->stall;
    json_t *object = stall_json(stall, seen->loop->pid, seen->loop->tid);
    json_object_update_new(object, json_pack("{so so so ss?}", "loop", count_json(seen->loop_key), "time",
                                             wall_json(seen->wall_ns), "own_ms", ms_json(stall_own_ns(stall)),
                                             "advice", stall_advice(stall)));
    put_members(writer, object);
    fputc(',', writer->out);
    put_stack(writer, stall_stack(stall));
    fputs(",\"profile\":[", writer->out);
    for (guint i = 0; i < stall->profile->len; i++) {
        const WeightedStack *weighted = &g_array_index(stall->profile, WeightedStack, i);
        fprintf(writer->out, "%s{\"weight_ms\":%.15g,", i ? "," : "", ns_to_ms(weighted->weight_ns));
        put_stack(writer, weighted->stack);
        fputc('}', writer->out);
    }
    fputc(']', writer->out);
}

static void put_notice(const Writer *writer, const void *entry)
{
    put_members(writer, notice_json(entry));
}

/* Takes `profile`. */
static json_t *total_weight_json(GArray *profile)
{
    uint64_t total_ns = 0;
    for (guint i = 0; i < profile->len; i++)
        total_ns += g_array_index(profile, WeightedStack, i).weight_ns;
    g_array_unref(profile);
    return ms_json(total_ns);
}

static json_t *run_json(const Overview *overview)
{
    const Run *run = overview->run;
    if (!run)
        return json_null();
    return json_pack("{so so so si so sb sb sb ss? ss?}", "from", wall_json(overview->from_wall_ns), "to",
                     wall_json(overview->to_wall_ns), "duration_ms",
                     ms_json(overview->to_ns - overview->from_ns), "recordings", (int)overview->runs,
                     "threshold_ms", ms_json(run->threshold_ns), "finished", !overview->unfinished,
                     "launched", run->launched, "profiled", run->profiled, "kernel", run->kernel, "hook",
                     run->hook);
}

static json_t *head_json(const Summary *summary)
{
    const Overview *overview = summary_overview(summary);
    g_autoptr(Verdict) verdict = verdict_new(summary);
    json_t *findings = json_array();
    for (guint i = 0; i < verdict->findings->len; i++)
        json_array_append_new(findings, json_string(verdict->findings->pdata[i]));
    return json_pack("{si s{ss ss so} so so so so so}", "format", REPORT_FORMAT, "verdict", "health",
                     health_names[verdict->health], "headline", verdict->headline, "findings", findings,
                     "run", run_json(overview), "lost", lost_json(&overview->lost), "merged",
                     with_tally(figures_json(summary, NULL), summary_tally(summary, NULL)),
                     "stall_profile_ms", total_weight_json(summary_stall_profile(summary, WINDOW_ALL)),
                     "busy_profile_ms", total_weight_json(summary_busy_profile(summary)));
}

bool report_json(const Summary *summary, FILE *out, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GHashTable) frames = g_hash_table_new_full(frame_hash, frame_equal, frame_unref, free);
    g_autoptr(GPtrArray) culprits = summary_culprits(summary, WINDOW_ALL);
    g_autoptr(GPtrArray) stalls = summary_stalls(summary, WINDOW_ALL);
    g_autoptr(GPtrArray) startups = summary_startups(summary);
    Writer writer = {out, summary, frames};
    fputc('{', out);
    put_members(&writer, head_json(summary));
    put_list(&writer, "loops", summary_loops(summary), put_loop);
    put_list(&writer, "processes", summary_processes(summary), put_process);
    put_list(&writer, "notices", summary_notices(summary), put_notice);
    put_list(&writer, "culprits", culprits, put_culprit);
    put_list(&writer, "startup", startups, put_stall);
    put_list(&writer, "stalls", stalls, put_stall);
    fputs("}\n", out);
    return true;
}
