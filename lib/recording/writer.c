#include "recording/writer.h"

#include <errno.h>

#include "model/duration.h"
#include "model/error.h"
#include "model/json.h"
#include "model/slice.h"
#include "recording/format.h"

/* A table that holds this many starts again. One line's stacks still fit in the ids left. */
#define MAX_FRAMES 4096
#define MAX_STACKS 2048
G_STATIC_ASSERT(MAX_FRAMES + STALL_MAX_STACKS * STACK_MAX_FRAMES <= RECORDING_MAX_ID);

typedef struct {
    int32_t pid, tid;
    TurnLength open;
} KnownLoop;

struct RecordingWriter {
    FILE *file;
    char *name;
    int failure;                 /* an errno */
    GHashTable *frames, *stacks; /* to their ids */
    GHashTable *loops;           /* id -> KnownLoop, until it ends */
    int64_t wall_offset_ns;      /* CLOCK_REALTIME less CLOCK_MONOTONIC, as last written */
    Slice slice;
    looplag_histogram *delay;
};

RecordingWriter *recording_writer_new(FILE *file, const char *name)
{
    RecordingWriter *writer = g_new0(RecordingWriter, 1);
    writer->file = file;
    writer->name = g_strdup(name);
    writer->frames = g_hash_table_new_full(frame_hash, frame_equal, frame_unref, NULL);
    writer->stacks = g_hash_table_new_full(stack_hash, stack_equal, stack_unref, NULL);
    writer->loops = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    writer->delay = histogram_new();
    return writer;
}

void recording_writer_free(RecordingWriter *writer)
{
    if (!writer)
        return;
    g_free(writer->name);
    g_hash_table_unref(writer->frames);
    g_hash_table_unref(writer->stacks);
    g_hash_table_unref(writer->loops);
    slice_clear(&writer->slice);
    looplag_histogram_free(writer->delay);
    g_free(writer);
}

/* Takes `fields`. An `id` of 0 is left out. */
static void put_line(RecordingWriter *writer, const char *type, guint id, json_t *fields)
{
    g_autoptr(json_t) line = json_pack("{ss so*}", "type", type, "id", id ? json_integer(id) : NULL);
    bool is_whole = json_object_update_new(line, fields) == 0;
    if (writer->failure)
        return;
    g_autofree char *text = is_whole ? json_dumps(line, JSON_LINE_FLAGS) : NULL;
    if (!text)
        writer->failure = EILSEQ;
    else if (fputs(text, writer->file) < 0 || fputc('\n', writer->file) < 0)
        writer->failure = errno;
}

static guint intern_frame(RecordingWriter *writer, const Frame *frame)
{
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->frames, frame));
    if (id == 0) {
        id = g_hash_table_size(writer->frames) + 1;
        g_hash_table_insert(writer->frames, frame_ref(frame), GUINT_TO_POINTER(id));
        put_line(writer, "frame", id, frame_json(frame));
    }
    return id;
}

static guint intern_stack(RecordingWriter *writer, const Stack *stack)
{
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->stacks, stack));
    if (id == 0) {
        json_t *frames = json_array();
        for (guint i = 0; i < stack->depth; i++)
            json_array_append_new(frames, json_integer(intern_frame(writer, stack->frames[i])));
        id = g_hash_table_size(writer->stacks) + 1;
        g_hash_table_insert(writer->stacks, stack_ref(stack), GUINT_TO_POINTER(id));
        put_line(writer, "stack", id, json_pack("{so}", "frames", frames));
    }
    return id;
}

/* One line's worth of stacks, from `first`. */
static json_t *intern_profile(RecordingWriter *writer, const GArray *profile, guint first)
{
    bool renumbers_frames = g_hash_table_size(writer->frames) >= MAX_FRAMES;
    if (renumbers_frames)
        g_hash_table_remove_all(writer->frames);
    if (renumbers_frames || g_hash_table_size(writer->stacks) >= MAX_STACKS)
        g_hash_table_remove_all(writer->stacks);
    json_t *pairs = json_array();
    for (guint i = first; i < MIN(profile->len, first + STALL_MAX_STACKS); i++) {
        const WeightedStack *entry = &g_array_index(profile, WeightedStack, i);
        json_array_append_new(pairs, json_pack("[oo]", json_integer(intern_stack(writer, entry->stack)),
                                               ms_json(entry->weight_ns)));
    }
    return pairs;
}

static KnownLoop *known_loop(RecordingWriter *writer, uint32_t id)
{
    KnownLoop *known = g_hash_table_lookup(writer->loops, GUINT_TO_POINTER(id));
    if (!known) {
        known = g_new0(KnownLoop, 1);
        g_hash_table_insert(writer->loops, GUINT_TO_POINTER(id), known);
    }
    return known;
}

static void put_run(RecordingWriter *writer, const Run *run)
{
    writer->wall_offset_ns = run->start_wall_ns - (int64_t)run->start_ns;
    put_line(writer, "run", 0,
             json_pack("{si ss so sI so sb sb ss? ss?}", "format", RECORDING_FORMAT, "version",
                       LOOPLAG_VERSION, "start_ns", count_json(run->start_ns), "wall_ns",
                       (json_int_t)run->start_wall_ns, "threshold_ms", ms_json(run->threshold_ns), "launched",
                       run->launched, "profiled", run->profiled, "kernel", run->kernel, "hook", run->hook));
}

static void put_loop(RecordingWriter *writer, const Loop *loop)
{
    KnownLoop *known = known_loop(writer, loop->id);
    known->pid = loop->pid;
    known->tid = loop->tid;
    put_line(writer, "loop", loop->id, loop_json(loop));
}

static json_t *rounded_ms_json(uint64_t duration_ns)
{
    return ms_json((duration_ns + NS_PER_US / 2) / NS_PER_US * NS_PER_US);
}

/* The three figures are for people with jq: the reader works them out again from "turns". */
static json_t *loop_interval_json(RecordingWriter *writer, const LoopInterval *entry, uint64_t length_ns)
{
    KnownLoop *known = known_loop(writer, entry->loop_id);
    slice_set(&writer->slice, entry, known->open);
    known->open = entry->open;
    looplag_histogram_clear(writer->delay);
    slice_add_delay_by_age(&writer->slice, writer->delay);
    g_autoptr(GString) turns = g_string_sized_new(256);
    turns_encode(entry, turns);
    if (entry->ended)
        g_hash_table_remove(writer->loops, GUINT_TO_POINTER(entry->loop_id));
    return json_pack("{so so so so so* so* ss}", "id", json_integer(entry->loop_id), "p99_ms",
                     rounded_ms_json(looplag_histogram_delay(writer->delay, entry->observed_ns, 990000)),
                     "max_ms", rounded_ms_json(looplag_histogram_max(writer->delay)), "busy",
                     share_json(share_of(looplag_histogram_sum(writer->delay), entry->observed_ns)),
                     "observed_ns", entry->observed_ns == length_ns ? NULL : count_json(entry->observed_ns),
                     "ended", entry->ended ? json_true() : NULL, "turns", turns->str);
}

static json_t *process_json(const ProcessInterval *process)
{
    json_t *pool = NULL;
    if (process->pool_threads > 0) {
        pool = json_pack("[oo]", count_json(process->pool_threads), count_json(process->pool_saturated_ns));
        for (PoolWork work = 0; work < POOL_WORK_COUNT; work++)
            json_array_append_new(pool, count_json(process->pool_busy_ns[work]));
        while (json_integer_value(json_array_get(pool, json_array_size(pool) - 1)) == 0)
            json_array_remove(pool, json_array_size(pool) - 1);
    }
    return json_pack("{si so so so*}", "pid", process->pid, "cpu_ns", count_json(process->cpu_ns),
                     "rss_bytes", count_json(process->rss_bytes), "pool", pool);
}

static void put_interval(RecordingWriter *writer, const Interval *interval)
{
    json_t *loops = json_array(), *processes = json_array();
    for (guint i = 0; i < interval->loops->len; i++)
        json_array_append_new(loops,
                              loop_interval_json(writer, &g_array_index(interval->loops, LoopInterval, i),
                                                 interval->end_ns - interval->start_ns));
    for (guint i = 0; i < interval->processes->len; i++)
        json_array_append_new(processes,
                              process_json(&g_array_index(interval->processes, ProcessInterval, i)));

    int64_t offset_ns = interval->end_wall_ns - (int64_t)interval->end_ns;
    bool clock_moved = (uint64_t)ABS(offset_ns - writer->wall_offset_ns) > NS_PER_MS;
    if (clock_moved)
        writer->wall_offset_ns = offset_ns;
    const Lost *lost = &interval->lost;
    put_line(writer, "interval", 0,
             json_pack("{so so so* so so so*}", "start_ns", count_json(interval->start_ns), "end_ns",
                       count_json(interval->end_ns), "wall_ns",
                       clock_moved ? json_integer(interval->end_wall_ns) : NULL, "loops", loops, "processes",
                       processes, "lost",
                       lost->stalls || lost->samples || lost->loops ? lost_json(lost) : NULL));
}

static void put_stall(RecordingWriter *writer, const Stall *stall)
{
    const KnownLoop *known = known_loop(writer, stall->loop_id);
    json_t *fields = stall_json(stall, known->pid, known->tid);
    json_object_update_new(fields, json_pack("{so sb sb so}", "loop", json_integer(stall->loop_id), "startup",
                                             stall->startup, "blamed", stall->blamed, "profile",
                                             intern_profile(writer, stall->profile, 0)));
    if (stall->api)
        json_object_set_new(fields, "api", json_string(stall->api));
    put_line(writer, "stall", 0, fields);
}

static void put_profile(RecordingWriter *writer, const BusyProfile *busy)
{
    for (guint first = 0; first < busy->profile->len; first += STALL_MAX_STACKS)
        put_line(writer, "profile", 0,
                 json_pack("{so so so so}", "loop", json_integer(busy->loop_id), "start_ns",
                           count_json(busy->start_ns), "end_ns", count_json(busy->end_ns), "profile",
                           intern_profile(writer, busy->profile, first)));
}

static void put_event(RecordingWriter *writer, const Event *event)
{
    switch (event->kind) {
    case EVENT_RUN:
        put_run(writer, event->run);
        break;
    case EVENT_LOOP:
        put_loop(writer, event->loop);
        break;
    case EVENT_INTERVAL:
        put_interval(writer, event->interval);
        break;
    case EVENT_STALL:
        put_stall(writer, event->stall);
        break;
    case EVENT_PROFILE:
        put_profile(writer, event->profile);
        break;
    case EVENT_NOTICE:
        put_line(writer, "notice", 0, notice_json(event->notice));
        break;
    case EVENT_MARK:
        put_line(writer, "mark", 0,
                 json_pack("{ss so}", "kind", mark_kind_names[event->mark.kind], "time_ns",
                           count_json(event->mark.time_ns)));
        break;
    case EVENT_END:
        put_line(writer, "end", 0,
                 json_pack("{ss so si}", "reason", end_reason_names[event->end.reason], "time_ns",
                           count_json(event->end.time_ns), "command_status", event->end.command_status));
        break;
    }
}

bool recording_writer_add(RecordingWriter *writer, const Event *event, GError **error)
{
    if (!writer->failure)
        put_event(writer, event);
    if (!writer->failure && fflush(writer->file) != 0)
        writer->failure = errno;
    if (!writer->failure)
        return true;
    return fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                "cannot write to %s: %s. What was written so far is readable; %s.", writer->name,
                g_strerror(writer->failure),
                writer->failure == EPIPE ? "check the program that was reading it"
                                         : "free some space, or write to another place");
}
