/* Turns a JSON script on standard input into a recording of exactly those turns, in intervals of a second.
 * tests/live/scripted.py writes the scripts. Times are in milliseconds from the start of the run. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "model/duration.h"
#include "model/text.h"
#include "recording/writer.h"

#define START_NS (1000 * NS_PER_S)
#define THRESHOLD_NS (10 * NS_PER_MS)

static void emit(RecordingWriter *writer, const Event *event)
{
    if (!recording_writer_add(writer, event, NULL))
        exit(1);
}

static uint64_t ns_of(const json_t *object, const char *key)
{
    return (uint64_t)(json_number_value(json_object_get(object, key)) * 1e6);
}

static uint32_t count_of(const json_t *object, const char *key)
{
    return (uint32_t)json_integer_value(json_object_get(object, key));
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* The turn as it stands at `now_ns`. It waits for a CPU first, and then runs. */
static Stall *stall_of(const json_t *turn, uint32_t loop_id, uint64_t now_ns)
{
    Stall *stall = stall_new();
    uint64_t queued_ns = ns_of(turn, "queued"), whole_ns = queued_ns + ns_of(turn, "own");
    stall->loop_id = loop_id;
    stall->start_ns = START_NS + ns_of(turn, "at");
    stall->duration_ns = MIN(whole_ns, now_ns - stall->start_ns);
    stall->ongoing = stall->duration_ns < whole_ns;
    stall->startup = json_is_true(json_object_get(turn, "startup"));
    stall->time_ns[CAUSE_RUNQUEUE] = MIN(queued_ns, stall->duration_ns);
    stall->time_ns[CAUSE_CPU] = stall->duration_ns - stall->time_ns[CAUSE_RUNQUEUE];
    stall->blamed = true;
    stall->cause = stall->time_ns[CAUSE_CPU] > stall->time_ns[CAUSE_RUNQUEUE] ? CAUSE_CPU : CAUSE_RUNQUEUE;
    const json_t *places = json_object_get(turn, "stack");
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_unref);
    for (size_t i = 0; i < json_array_size(places); i++) {
        const json_t *place = json_array_get(places, i);
        Frame frame = {.function = text_of(place, "function"),
                       .file = text_of(place, "file"),
                       .line = count_of(place, "line"),
                       .kind = FRAME_JS};
        frame.owner = strstr(frame.file, "node_modules") ? OWNER_DEPENDENCY : OWNER_APP;
        g_ptr_array_add(frames, frame_new(&frame));
    }
    WeightedStack heaviest = {stack_new((Frame *const *)frames->pdata, frames->len), stall_own_ns(stall)};
    g_array_append_val(stall->profile, heaviest);
    return stall;
}

static int compare_bins(gconstpointer a, gconstpointer b)
{
    return ((const Bin *)a)->value_ns > ((const Bin *)b)->value_ns ? 1 : -1;
}

static void play_turns(RecordingWriter *writer, const json_t *turns, uint32_t loop_id, Interval *interval)
{
    LoopInterval *entry = interval_add_loop(interval, loop_id);
    entry->observed_ns = NS_PER_S;
    for (size_t i = 0; i < json_array_size(turns); i++) {
        const json_t *turn = json_array_get(turns, i);
        if (START_NS + ns_of(turn, "at") >= interval->end_ns)
            break;
        g_autoptr(Stall) stall = stall_of(turn, loop_id, interval->end_ns);
        TurnLength length = {stall->duration_ns, stall_own_ns(stall)};
        if (stall->start_ns + length.wall_ns <= interval->start_ns)
            continue;
        if (length.wall_ns > THRESHOLD_NS)
            emit(writer, &(Event){.kind = EVENT_STALL, .stall = stall});
        if (stall->startup) {
            entry->observed_ns = interval->end_ns - (stall->start_ns + length.wall_ns);
        } else if (stall->ongoing) {
            entry->open = length;
        } else {
            g_array_append_vals(entry->bins[SERIES_TURN], &(Bin){length.wall_ns, 1}, 1);
            g_array_append_vals(entry->bins[SERIES_OWN_TURN], &(Bin){length.own_ns, 1}, 1);
            if (stall->start_ns < interval->start_ns)
                entry->carried = length;
        }
    }
    g_array_sort(entry->bins[SERIES_TURN], compare_bins);
    g_array_sort(entry->bins[SERIES_OWN_TURN], compare_bins);
}

static void announce(RecordingWriter *writer, const json_t *loop, uint32_t id)
{
    g_auto(Event) event = event_new(EVENT_LOOP);
    *event.loop = (Loop){
        .id = id,
        .pid = 100 + (int32_t)id,
        .tid = 100 + (int32_t)id,
        .start_ns = START_NS,
        .program = g_strdup("node"),
        .script = text_printable(text_of(loop, "script")),
        .runtime = g_strdup("node 22.11.0"),
        .wait = g_strdup(text_of(loop, "wait")),
    };
    emit(writer, &event);
}

int main(void)
{
    json_t *script = json_loadf(stdin, 0, NULL);
    const json_t *loops = json_object_get(script, "loops"), *lost = json_object_get(script, "lost");
    g_autoptr(RecordingWriter) writer = recording_writer_new(stdout, "standard output");
    char kernel[] = "6.1.0", hook[] = "fentry";
    emit(writer, &(Event){.kind = EVENT_RUN,
                          .run = &(Run){START_NS, START_NS, THRESHOLD_NS, true, false, kernel, hook}});
    for (uint32_t i = 0; i < json_array_size(loops); i++)
        announce(writer, json_array_get(loops, i), i + 1);
    if (text_of(script, "unmeasured"))
        emit(writer,
             &(Event){.kind = EVENT_NOTICE,
                      .notice = &(Notice){NOTICE_NOT_MEASURED, 99, (char *)text_of(script, "unmeasured")}});
    uint64_t now_ns = START_NS;
    while (now_ns < START_NS + ns_of(script, "length")) {
        g_auto(Event) event = event_new(EVENT_INTERVAL);
        if (now_ns == START_NS)
            event.interval->lost =
                (Lost){count_of(lost, "stalls"), count_of(lost, "samples"), count_of(lost, "loops")};
        event.interval->start_ns = now_ns;
        event.interval->end_ns = now_ns += NS_PER_S;
        event.interval->end_wall_ns = (int64_t)now_ns;
        for (uint32_t i = 0; i < json_array_size(loops); i++)
            play_turns(writer, json_object_get(json_array_get(loops, i), "turns"), i + 1, event.interval);
        emit(writer, &event);
        for (MarkKind kind = 0; kind < MARK_KIND_COUNT; kind++)
            if (START_NS + ns_of(script, mark_kind_names[kind]) == now_ns)
                emit(writer, &(Event){.kind = EVENT_MARK, .mark = {kind, now_ns}});
    }
    if (!json_is_true(json_object_get(script, "cut_short")))
        emit(writer,
             &(Event){.kind = EVENT_END, .end = {END_STOPPED, now_ns, (int)count_of(script, "status")}});
    json_decref(script);
    return 0;
}
