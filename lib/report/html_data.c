#include "report/html_data.h"

#include "model/duration.h"
#include "model/json.h"
#include "report/numbering.h"
#include "summary/advice.h"
#include "summary/call_tree.h"
#include "summary/verdict.h"
#include "summary/whole_profile.h"

#define MAX_NOTICES 3
#define MAX_LOOPS 100
#define MAX_CULPRITS 100
#define MAX_LONGEST_STALLS 10
#define MAX_STALL_MARKS 600
#define MAX_FLAME_CALLS 10000

static json_int_t wall_ms(int64_t wall_ns)
{
    return wall_ns / (int64_t)NS_PER_MS;
}

static json_t *frame_number(Numbering *frames, const Frame *frame)
{
    return frame ? json_integer(numbering_of(frames, frame)) : json_null();
}

static json_t *frames_json(const Numbering *frames)
{
    json_t *list = json_array();
    for (guint i = 0; i < frames->values->len; i++) {
        const Frame *frame = frames->values->pdata[i];
        json_array_append_new(list, json_pack("[s s I s s s]", frame->function, frame->file,
                                              (json_int_t)frame->line, frame_kind_names[frame->kind],
                                              frame_owner_names[frame->owner],
                                              frame_precision_names[frame->precision]));
    }
    return list;
}

static json_t *tally_json(const StallTally *tally)
{
    return json_pack("{sI sf sf so}", "count", (json_int_t)tally->count, "blocked",
                     ns_to_ms(tally->blocked_ns), "longest", ns_to_ms(tally->longest_ns), "split",
                     split_json(tally->time_ns, cause_names, CAUSE_COUNT));
}

static json_t *figures_json(const Figures *figures)
{
    json_t *object = json_pack("{ss sf sf sI}", "health", health_names[figures_health(figures)], "observed",
                               ns_to_ms(figures->observed_ns), "utilization", figures_utilization(figures),
                               "turns", (json_int_t)figures->turns);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        json_t *ranks = json_object();
        for (Rank rank = 0; rank < RANK_COUNT; rank++)
            json_object_set_new(ranks, rank_names[rank],
                                json_real(ns_to_ms(figures_percentile(figures, measure, rank_ppm[rank]))));
        json_object_set_new(object, measure_names[measure], ranks);
    }
    json_object_set_new(object, "hasTimers",
                        json_boolean(looplag_histogram_count(figures->histograms[MEASURE_TIMER_LATE]) > 0));
    return object;
}

static json_t *bands_json(const Figures *figures)
{
    json_t *bands = json_array();
    for (int band = 0; band < DELAY_BAND_COUNT; band++) {
        uint64_t floor_ns = delay_band_floor_ns[band];
        uint64_t above_ns = looplag_histogram_time_above(figures->histograms[MEASURE_DELAY], floor_ns);
        json_array_append_new(bands, json_pack("{sf sf ss}", "floor", ns_to_ms(floor_ns), "above",
                                               ns_to_ms(above_ns), "health",
                                               health_names[health_of_delay(floor_ns + 1)]));
    }
    return bands;
}

static json_t *timeline_json(const Summary *summary)
{
    g_autoptr(GArray) timeline = summary_timeline(summary);
    json_t *points = json_array();
    for (guint i = 0; i < timeline->len; i++) {
        const Point *point = &g_array_index(timeline, Point, i);
        json_array_append_new(points,
                              json_pack("{sf sf sI sf sf sf sf sf}", "from", ns_to_ms(point->from_ns), "to",
                                        ns_to_ms(point->to_ns), "wall", wall_ms(point->wall_ns), "p99",
                                        ns_to_ms(point->p99_ns), "max", ns_to_ms(point->max_ns),
                                        "utilization", (double)point->utilization, "cpu",
                                        (double)point->cpu_cores, "rss", (double)point->rss_bytes));
    }
    return points;
}

typedef struct {
    const SeenLoop *seen;
    uint64_t p99_ns;
} RankedLoop;

static gint by_worst_delay(gconstpointer a, gconstpointer b)
{
    const RankedLoop *left = a, *right = b;
    return (left->p99_ns < right->p99_ns) - (left->p99_ns > right->p99_ns);
}

static json_t *loops_json(const Summary *summary)
{
    const GPtrArray *loops = summary_loops(summary);
    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(RankedLoop));
    for (guint i = 0; i < loops->len; i++) {
        g_autoptr(Figures) figures = summary_figures(summary, loops->pdata[i], WINDOW_ALL);
        RankedLoop entry = {loops->pdata[i], figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_P99])};
        g_array_append_val(ranked, entry);
    }
    g_array_sort(ranked, by_worst_delay);

    json_t *list = json_array();
    for (guint i = 0; i < MIN(ranked->len, MAX_LOOPS); i++) {
        const SeenLoop *seen = g_array_index(ranked, RankedLoop, i).seen;
        g_autoptr(Figures) figures = summary_figures(summary, seen, WINDOW_ALL);
        g_autofree char *label = loop_label(seen->loop);
        StallTally tally = summary_tally(summary, seen);
        json_array_append_new(list,
                              json_pack("{ss ss si si sf so so}", "label", label, "runtime",
                                        seen->loop->runtime, "pid", seen->loop->pid, "tid", seen->loop->tid,
                                        "startup", ns_to_ms(seen->loop->startup_ns), "figures",
                                        figures_json(figures), "stalls", tally_json(&tally)));
    }
    return list;
}

static json_t *mark_json(Numbering *frames, const SeenStall *seen)
{
    const Stall *stall = seen->stall;
    return json_pack("{sf sI sf sb si ss ss? so}", "at", ns_to_ms(seen->at_ns), "wall",
                     wall_ms(seen->wall_ns), "duration", ns_to_ms(stall->duration_ns), "atLeast",
                     stall->ongoing || stall->lower_bound, "pid", seen->loop->pid, "cause",
                     cause_names[stall->cause], "detail", stall->detail, "culprit",
                     frame_number(frames, stall_culprit(stall)));
}

static gint by_longest(gconstpointer a, gconstpointer b)
{
    uint64_t left_ns = (*(SeenStall *const *)a)->stall->duration_ns;
    uint64_t right_ns = (*(SeenStall *const *)b)->stall->duration_ns;
    return (left_ns < right_ns) - (left_ns > right_ns);
}

/* Longest first: the longest of all, then the longest in each other slice of the timeline. */
static json_t *stalls_json(Numbering *frames, GPtrArray *stalls, const Overview *overview)
{
    g_ptr_array_sort(stalls, by_longest);
    uint64_t slice_ns = (overview->to_ns - overview->from_ns) / MAX_STALL_MARKS + 1;
    bool is_marked[MAX_STALL_MARKS] = {false};
    json_t *list = json_array();
    for (guint i = 0; i < stalls->len; i++) {
        const SeenStall *seen = stalls->pdata[i];
        uint64_t since_ns = seen->at_ns - MIN(seen->at_ns, overview->from_ns);
        uint64_t slice = MIN(since_ns / slice_ns, MAX_STALL_MARKS - 1);
        if (i < MAX_LONGEST_STALLS || !is_marked[slice])
            json_array_append_new(list, mark_json(frames, seen));
        is_marked[slice] = true;
    }
    return list;
}

static json_t *culprit_json(Numbering *frames, const Culprit *culprit)
{
    const Stall *longest = culprit->longest->stall;
    const Stack *stack = stall_stack(longest);
    json_t *numbers = json_array();
    for (guint i = 0; stack && i < stack->depth; i++)
        json_array_append_new(numbers, frame_number(frames, stack->frames[i]));
    g_autofree char *label = culprit_label(culprit);
    return json_pack("{ss so so ss ss? ss? ss? so so}", "label", label, "frame",
                     frame_number(frames, culprit->frame), "caller", frame_number(frames, culprit->caller),
                     "cause", cause_names[culprit->cause], "detail", longest->detail, "api",
                     stall_api(longest), "advice", stall_advice(longest), "stalls",
                     tally_json(&culprit->tally), "stack", numbers);
}

static json_t *culprits_json(Numbering *frames, const GPtrArray *culprits)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(culprits->len, MAX_CULPRITS); i++)
        json_array_append_new(list, culprit_json(frames, culprits->pdata[i]));
    return list;
}

/* Each node comes before its children. */
static json_t *flame_json(Numbering *frames, const CallNode *root)
{
    if (!root)
        return json_null();
    json_t *nodes = json_array();
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, (CallNode *)root);
    while (pending->len > 0) {
        const CallNode *node = g_ptr_array_steal_index(pending, pending->len - 1);
        json_array_append_new(nodes, json_pack("[i o f]", (int)node->depth, frame_number(frames, node->frame),
                                               ns_to_ms(node->total_ns)));
        g_ptr_array_extend(pending, node->children, NULL, NULL);
    }
    return json_pack("{sb so}", "isCut", json_array_size(nodes) > MAX_FLAME_CALLS, "nodes", nodes);
}

/* Takes the profile, which may be NULL. */
static CallNode *tree_of(GArray *profile)
{
    g_autoptr(GArray) owned = profile;
    return owned ? call_tree_new_limited(owned, CALL_TREE_BY_FUNCTION, MAX_FLAME_CALLS) : NULL;
}

/* The verdict has the notices that withhold it. These say why frames are missing, each reason once. */
static void add_notices(json_t *findings, const GPtrArray *notices)
{
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < notices->len && g_hash_table_size(told) < MAX_NOTICES; i++) {
        const Notice *notice = notices->pdata[i];
        if (notice->kind != NOTICE_NOT_MEASURED && g_hash_table_add(told, notice->text))
            json_array_append_new(findings, json_sprintf("Pid %d: %s", notice->pid, notice->text));
    }
}

static json_t *overview_json(const Summary *summary)
{
    const Overview *overview = summary_overview(summary);
    g_autoptr(Verdict) verdict = verdict_new(summary);
    json_t *findings = json_array();
    for (guint i = 0; i < verdict->findings->len; i++)
        json_array_append_new(findings, json_string(verdict->findings->pdata[i]));
    add_notices(findings, summary_notices(summary));
    if (overview->unfinished)
        json_array_append_new(findings,
                              json_string("The recording has no end: it was cut short, or is still going."));
    json_t *phrases = json_object();
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        json_object_set_new(phrases, cause_names[cause], json_string(cause_phrase(cause)));
    return json_pack("{ss ss ss so so sf sf sI sf si si}", "version", LOOPLAG_VERSION, "health",
                     health_names[verdict->health], "headline", verdict->headline, "findings", findings,
                     "causePhrases", phrases, "from", ns_to_ms(overview->from_ns), "to",
                     ns_to_ms(overview->to_ns), "wall", wall_ms(overview->from_wall_ns), "threshold",
                     ns_to_ms(overview->run ? overview->run->threshold_ns : 0), "recordings",
                     (int)overview->runs, "loopCount", (int)summary_loops(summary)->len);
}

json_t *html_data(const Summary *summary)
{
    g_auto(Numbering) frames = numbering_new(frame_hash, frame_equal);
    g_autoptr(Figures) figures = summary_figures(summary, NULL, WINDOW_ALL);
    g_autoptr(GPtrArray) stalls = summary_stalls(summary, WINDOW_ALL);
    g_autoptr(GPtrArray) culprits = summary_culprits(summary, WINDOW_ALL);
    g_autoptr(CallNode) stall_tree = tree_of(whole_stall_profile(summary));
    g_autoptr(CallNode) busy_tree = tree_of(whole_busy_profile(summary));
    StallTally tally = summary_tally(summary, NULL);

    json_t *data = overview_json(summary);
    json_object_set_new(data, "figures", figures_json(figures));
    json_object_set_new(data, "bands", bands_json(figures));
    json_object_set_new(data, "tally", tally_json(&tally));
    json_object_set_new(data, "timeline", timeline_json(summary));
    json_object_set_new(data, "loops", loops_json(summary));
    json_object_set_new(data, "stalls", stalls_json(&frames, stalls, summary_overview(summary)));
    json_object_set_new(data, "longestCount", json_integer(MAX_LONGEST_STALLS));
    json_object_set_new(data, "culprits", culprits_json(&frames, culprits));
    json_object_set_new(data, "culpritCount", json_integer(culprits->len));
    json_object_set_new(data, "stallFlame", flame_json(&frames, stall_tree));
    json_object_set_new(data, "busyFlame", flame_json(&frames, busy_tree));
    json_object_set_new(data, "frames", frames_json(&frames));
    return data;
}
