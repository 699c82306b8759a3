#include "recording/parser.h"

#include <string.h>

#include "model/duration.h"
#include "recording/fields.h"
#include "recording/format.h"

#define REQUIRE(fields, ...) fields_require(fields, (const char *const[]){__VA_ARGS__, NULL})
#define MAX_TALLY (UINT64_C(1) << 40)
#define MAX_BYTES (UINT64_C(1) << 52)

struct Parser {
    GHashTable *frames, *stacks; /* by id */
    GHashTable *loops;           /* id -> the number of the last interval that named it */
    guint intervals;
    uint64_t run_start_ns, interval_end_ns;
    int64_t wall_offset_ns;
};

Parser *parser_new(void)
{
    Parser *parser = g_new0(Parser, 1);
    parser->frames = g_hash_table_new_full(NULL, NULL, NULL, frame_unref);
    parser->stacks = g_hash_table_new_full(NULL, NULL, NULL, stack_unref);
    parser->loops = g_hash_table_new(NULL, NULL);
    return parser;
}

void parser_free(Parser *parser)
{
    if (!parser)
        return;
    g_hash_table_unref(parser->frames);
    g_hash_table_unref(parser->stacks);
    g_hash_table_unref(parser->loops);
    g_free(parser);
}

static uint64_t field_time(Fields fields, const char *key)
{
    REQUIRE(fields, key);
    return field_count(fields, key, RECORDING_MAX_TIME_NS - 1);
}

static int32_t field_pid(Fields fields, const char *key)
{
    return (int32_t)field_count(fields, key, INT32_MAX);
}

static uint32_t field_loop(const Parser *parser, Fields fields, const char *key)
{
    uint32_t id = (uint32_t)field_count(fields, key, UINT32_MAX);
    fields_check(fields, key, g_hash_table_contains(parser->loops, GUINT_TO_POINTER(id)));
    return id;
}

/* With room for rounding, and for clocks that were not read at one instant. */
static bool fits_in(uint64_t part_ns, uint64_t whole_ns)
{
    return part_ns <= whole_ns + whole_ns / 64 + NS_PER_MS;
}

static void take_frame(Parser *parser, Fields fields)
{
    REQUIRE(fields, "id", "function");
    Frame frame = {
        .function = field_raw_text(fields, "function"),
        .file = field_raw_text(fields, "file"),
        .line = (uint32_t)field_count(fields, "line", UINT32_MAX),
        .column = (uint32_t)field_count(fields, "column", UINT32_MAX),
        .kind = field_name(fields, "kind", frame_kind_names, FRAME_KIND_COUNT, FRAME_NATIVE),
        .owner = field_name(fields, "owner", frame_owner_names, OWNER_COUNT, OWNER_SYSTEM),
        .precision =
            field_name(fields, "precision", frame_precision_names, PRECISION_COUNT, PRECISION_FUNCTION),
    };
    g_hash_table_insert(parser->frames, GUINT_TO_POINTER(field_count(fields, "id", RECORDING_MAX_ID)),
                        frame_new(&frame));
}

static gpointer defined_earlier(GHashTable *table, Fields fields, const char *key, const json_t *id)
{
    gpointer found =
        g_hash_table_lookup(table, GUINT_TO_POINTER(value_count(fields, key, id, RECORDING_MAX_ID)));
    fields_check(fields, key, found != NULL);
    return found;
}

static void take_stack(Parser *parser, Fields fields)
{
    REQUIRE(fields, "id", "frames");
    const json_t *ids = field_array(fields, "frames", STACK_MAX_FRAMES);
    Frame *frames[STACK_MAX_FRAMES];
    guint depth = 0;
    for (; depth < json_array_size(ids); depth++) {
        frames[depth] = defined_earlier(parser->frames, fields, "frames", json_array_get(ids, depth));
        if (!frames[depth])
            return;
    }
    g_hash_table_insert(parser->stacks, GUINT_TO_POINTER(field_count(fields, "id", RECORDING_MAX_ID)),
                        stack_new(frames, depth));
}

/* Returns the sum of the weights. */
static uint64_t take_weights(const Parser *parser, Fields fields, GArray *profile)
{
    const json_t *pairs = field_array(fields, "profile", STALL_MAX_STACKS);
    uint64_t total_ns = 0;
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        WeightedStack entry = {
            stack_ref(defined_earlier(parser->stacks, fields, "profile", json_array_get(pair, 0))),
            value_ms(fields, "profile", json_array_get(pair, 1)),
        };
        g_array_append_val(profile, entry);
        total_ns += entry.weight_ns;
        fields_check(fields, "profile", json_array_size(pair) == 2 && total_ns <= RECORDING_MAX_DURATION_NS);
    }
    return total_ns;
}

static void take_run(Parser *parser, Fields fields, Event *event)
{
    REQUIRE(fields, "threshold_ms");
    Run *run = event->run;
    fields_check(fields, "format", field_count(fields, "format", UINT32_MAX) == RECORDING_FORMAT);
    run->start_ns = field_time(fields, "start_ns");
    run->start_wall_ns = (int64_t)field_time(fields, "wall_ns");
    run->threshold_ns = field_ms(fields, "threshold_ms");
    run->launched = field_flag(fields, "launched");
    run->profiled = field_flag(fields, "profiled");
    run->kernel = field_text(fields, "kernel");
    run->hook = field_text(fields, "hook");

    g_hash_table_remove_all(parser->loops);
    g_hash_table_remove_all(parser->stacks);
    g_hash_table_remove_all(parser->frames);
    parser->run_start_ns = run->start_ns;
    parser->interval_end_ns = 0;
    parser->wall_offset_ns = run->start_wall_ns - (int64_t)run->start_ns;
}

static void take_loop(Parser *parser, Fields fields, Event *event)
{
    REQUIRE(fields, "pid", "tid");
    Loop *loop = event->loop;
    loop->id = (uint32_t)field_count(fields, "id", UINT32_MAX);
    loop->pid = field_pid(fields, "pid");
    loop->tid = field_pid(fields, "tid");
    loop->parent_pid = field_pid(fields, "parent_pid");
    loop->start_ns = field_time(fields, "start_ns");
    loop->startup_ns = field_ms(fields, "startup_ms");
    loop->program = field_text(fields, "program");
    loop->script = field_text(fields, "script");
    loop->runtime = field_text(fields, "runtime");
    loop->wait = field_text(fields, "wait");
    g_hash_table_insert(parser->loops, GUINT_TO_POINTER(loop->id), NULL);
    fields_check(fields, "id", loop->id > 0 && g_hash_table_size(parser->loops) <= RECORDING_MAX_LOOPS);
}

static uint64_t bins_sum_ns(const GArray *bins)
{
    uint64_t sum_ns = 0;
    for (guint i = 0; i < bins->len; i++)
        sum_ns += g_array_index(bins, Bin, i).value_ns * g_array_index(bins, Bin, i).count;
    return sum_ns;
}

static void take_loop_interval(Parser *parser, Fields fields, Interval *interval)
{
    LoopInterval *entry = interval_add_loop(interval, field_loop(parser, fields, "id"));
    gpointer id = GUINT_TO_POINTER(entry->loop_id), number = GUINT_TO_POINTER(parser->intervals);
    fields_check(fields, "id", g_hash_table_lookup(parser->loops, id) != number);
    g_hash_table_insert(parser->loops, id, number);

    /* Nothing that a loop did can be longer than the run so far. */
    uint64_t run_ns = interval->end_ns - MIN(parser->run_start_ns, interval->start_ns) + NS_PER_S;
    entry->observed_ns = field_is_set(fields, "observed_ns") ? field_count(fields, "observed_ns", run_ns)
                                                             : interval->end_ns - interval->start_ns;
    entry->ended = field_flag(fields, "ended");
    fields_check(fields, "turns",
                 turns_decode(field_raw_text(fields, "turns"), entry) &&
                     fits_in(bins_sum_ns(entry->bins[SERIES_TURN]), run_ns) &&
                     fits_in(bins_sum_ns(entry->bins[SERIES_OWN_TURN]), run_ns) &&
                     fits_in(MAX(entry->open.wall_ns, entry->carried.wall_ns), run_ns));
}

static void take_process(Fields fields, Interval *interval)
{
    const json_t *pool = field_array(fields, "pool", SIZE_MAX);
    ProcessInterval process = {
        .pid = field_pid(fields, "pid"),
        .cpu_ns = field_count(fields, "cpu_ns", RECORDING_MAX_DURATION_NS),
        .rss_bytes = field_count(fields, "rss_bytes", MAX_BYTES),
        .pool_threads = (uint32_t)value_count(fields, "pool", json_array_get(pool, 0), UINT32_MAX),
        .pool_saturated_ns = value_count(fields, "pool", json_array_get(pool, 1), RECORDING_MAX_DURATION_NS),
    };
    for (PoolWork work = 0; work < POOL_WORK_COUNT; work++)
        process.pool_busy_ns[work] =
            value_count(fields, "pool", json_array_get(pool, 2 + work), RECORDING_MAX_DURATION_NS);
    g_array_append_val(interval->processes, process);
}

static void take_interval(Parser *parser, Fields fields, Event *event)
{
    Interval *interval = event->interval;
    interval->start_ns = field_time(fields, "start_ns");
    interval->end_ns = field_time(fields, "end_ns");
    fields_check(fields, "start_ns", interval->start_ns >= parser->interval_end_ns);
    fields_check(fields, "end_ns",
                 interval->end_ns >= interval->start_ns &&
                     interval->end_ns - MIN(parser->run_start_ns, interval->start_ns) <=
                         RECORDING_MAX_DURATION_NS);
    parser->interval_end_ns = interval->end_ns;
    parser->intervals++;
    if (field_is_set(fields, "wall_ns"))
        parser->wall_offset_ns = (int64_t)field_time(fields, "wall_ns") - (int64_t)interval->end_ns;
    interval->end_wall_ns = (int64_t)interval->end_ns + parser->wall_offset_ns;

    const json_t *loops = field_array(fields, "loops", RECORDING_MAX_LOOPS);
    for (size_t i = 0; i < json_array_size(loops) && !*fields.bad_key; i++)
        take_loop_interval(parser, fields_inside(fields, "loops", json_array_get(loops, i)), interval);
    const json_t *processes = field_array(fields, "processes", RECORDING_MAX_LOOPS);
    for (size_t i = 0; i < json_array_size(processes); i++)
        take_process(fields_inside(fields, "processes", json_array_get(processes, i)), interval);
    Fields lost = fields_inside(fields, "lost", json_object_get(fields.object, "lost"));
    interval->lost = (Lost){field_count(lost, "stalls", MAX_TALLY), field_count(lost, "samples", MAX_TALLY),
                            field_count(lost, "loops", MAX_TALLY)};
}

static void take_time_split(Fields fields, Stall *stall)
{
    Fields split = fields_inside(fields, "time_ms", json_object_get(fields.object, "time_ms"));
    uint64_t total_ns = 0;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        stall->time_ns[cause] = field_ms(split, cause_names[cause]);
        total_ns += stall->time_ns[cause];
    }
    fields_check(fields, "time_ms", fits_in(total_ns, stall->duration_ns));
    /* What is missing was under a cause from a later version. What is over is rounding. */
    if (total_ns < stall->duration_ns)
        stall->time_ns[CAUSE_UNKNOWN] += stall->duration_ns - total_ns;
    for (Cause cause = 0; cause < CAUSE_COUNT && total_ns > stall->duration_ns; cause++) {
        uint64_t over_ns = MIN(total_ns - stall->duration_ns, stall->time_ns[cause]);
        stall->time_ns[cause] -= over_ns;
        total_ns -= over_ns;
    }
}

static void take_stall(Parser *parser, Fields fields, Event *event)
{
    REQUIRE(fields, "duration_ms", "cause", "time_ms");
    Stall *stall = event->stall;
    stall->loop_id = field_loop(parser, fields, "loop");
    stall->start_ns = field_time(fields, "start_ns");
    stall->duration_ns = field_ms(fields, "duration_ms");
    stall->ongoing = field_flag(fields, "ongoing");
    stall->lower_bound = field_flag(fields, "lower_bound");
    stall->startup = field_flag(fields, "startup");
    stall->cause = field_name(fields, "cause", cause_names, CAUSE_COUNT, CAUSE_UNKNOWN);
    stall->detail = field_is_set(fields, "detail") ? field_text(fields, "detail") : NULL;
    stall->api = field_is_set(fields, "api") ? field_text(fields, "api") : NULL;
    stall->phase = field_name(fields, "phase", phase_names, PHASE_COUNT, PHASE_UNKNOWN);
    stall->pattern = field_name(fields, "pattern", pattern_names, PATTERN_COUNT, PATTERN_UNKNOWN);
    stall->samples = (uint32_t)field_count(fields, "samples", UINT32_MAX);
    stall->blamed = field_flag(fields, "blamed");
    take_time_split(fields, stall);
    fields_check(fields, "profile",
                 fits_in(take_weights(parser, fields, stall->profile), stall->duration_ns));
}

static void take_profile(Parser *parser, Fields fields, Event *event)
{
    BusyProfile *busy = event->profile;
    busy->loop_id = field_loop(parser, fields, "loop");
    busy->start_ns = field_time(fields, "start_ns");
    busy->end_ns = field_time(fields, "end_ns");
    fields_check(fields, "end_ns", busy->end_ns >= busy->start_ns);
    take_weights(parser, fields, busy->profile);
}

static void take_notice(G_GNUC_UNUSED Parser *parser, Fields fields, Event *event)
{
    /* A kind from a later version may mean anything, so it withholds the verdict. */
    event->notice->kind =
        field_name(fields, "kind", notice_kind_names, NOTICE_KIND_COUNT, NOTICE_NOT_MEASURED);
    event->notice->pid = field_pid(fields, "pid");
    event->notice->text = field_text(fields, "text");
}

static void take_mark(G_GNUC_UNUSED Parser *parser, Fields fields, Event *event)
{
    event->mark.kind = field_name(fields, "kind", mark_kind_names, MARK_KIND_COUNT, MARK_KIND_COUNT);
    event->mark.time_ns = field_time(fields, "time_ns");
}

static void take_end(G_GNUC_UNUSED Parser *parser, Fields fields, Event *event)
{
    event->end.reason = field_name(fields, "reason", end_reason_names, END_REASON_COUNT, END_STOPPED);
    event->end.time_ns = field_time(fields, "time_ns");
    event->end.command_status = (int)field_count(fields, "command_status", INT32_MAX);
}

bool parser_take(Parser *parser, const json_t *line, Event *event, const char **bad_key)
{
    static const struct {
        const char *type;
        EventKind kind;
        void (*take)(Parser *parser, Fields fields, Event *event);
    } types[] = {
        {"interval", EVENT_INTERVAL, take_interval},
        {"stall", EVENT_STALL, take_stall},
        {"profile", EVENT_PROFILE, take_profile},
        {"loop", EVENT_LOOP, take_loop},
        {"run", EVENT_RUN, take_run},
        {"notice", EVENT_NOTICE, take_notice},
        {"mark", EVENT_MARK, take_mark},
        {"end", EVENT_END, take_end},
    };
    Fields fields = {line, bad_key};
    const char *type = field_raw_text(fields, "type");
    fields_check(fields, "type", *type != '\0');
    if (strcmp(type, "frame") == 0)
        take_frame(parser, fields);
    else if (strcmp(type, "stack") == 0)
        take_stack(parser, fields);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (strcmp(type, types[i].type) != 0)
            continue;
        g_auto(Event) taken = event_new(types[i].kind);
        types[i].take(parser, fields, &taken);
        if (*bad_key || (taken.kind == EVENT_MARK && taken.mark.kind == MARK_KIND_COUNT))
            return false;
        *event = event_copy(&taken);
        return true;
    }
    return false;
}
