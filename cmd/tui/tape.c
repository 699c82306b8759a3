#include "cmd/tui/tape.h"

#include "summary/summary.h"

/* What an array or a boxed payload costs besides its content, the allocator's share included. */
#define OVERHEAD_BYTES 96

typedef struct {
    Event event;
    uint64_t time_ns;
    size_t bytes;
} Entry;

struct Tape {
    GArray *entries; /* of Entry; the first `dead` have been dropped */
    guint dead;
    size_t first, bytes, intervals;
    /* What the dropped events leave in force. */
    Event run_event;
    GArray *loops, *notices; /* of Event */
};

static void clear_event(gpointer event)
{
    event_clear(event);
}

static GArray *events_new(void)
{
    GArray *events = g_array_new(FALSE, FALSE, sizeof(Event));
    g_array_set_clear_func(events, clear_event);
    return events;
}

static void events_add(GArray *events, const Event *event)
{
    Event copy = event_copy(event);
    g_array_append_val(events, copy);
}

Tape *tape_new(void)
{
    Tape *tape = g_new0(Tape, 1);
    tape->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    tape->loops = events_new();
    tape->notices = events_new();
    return tape;
}

void tape_free(Tape *tape)
{
    if (!tape)
        return;
    for (guint i = tape->dead; i < tape->entries->len; i++)
        event_clear(&g_array_index(tape->entries, Entry, i).event);
    g_array_unref(tape->entries);
    g_array_unref(tape->loops);
    g_array_unref(tape->notices);
    event_clear(&tape->run_event);
    g_free(tape);
}

static size_t interval_bytes(const Interval *interval)
{
    size_t bytes = 2 * OVERHEAD_BYTES + interval->processes->len * sizeof(ProcessInterval);
    for (guint i = 0; i < interval->loops->len; i++) {
        const LoopInterval *loop = &g_array_index(interval->loops, LoopInterval, i);
        bytes += sizeof *loop;
        for (Series series = 0; series < SERIES_COUNT; series++)
            bytes += OVERHEAD_BYTES + loop->bins[series]->len * sizeof(Bin) * 3 / 2;
    }
    return bytes;
}

/* Frames are shared among stacks, and so are left out. */
static size_t profile_bytes(const GArray *profile)
{
    size_t bytes = OVERHEAD_BYTES;
    for (guint i = 0; i < profile->len; i++)
        bytes += OVERHEAD_BYTES + g_array_index(profile, WeightedStack, i).stack->depth * sizeof(Frame *);
    return bytes;
}

static Entry entry_of(const Event *event)
{
    Entry entry = {.event = event_copy(event), .bytes = sizeof entry + OVERHEAD_BYTES};
    if (event->kind == EVENT_RUN) {
        entry.time_ns = event->run->start_ns;
    } else if (event->kind == EVENT_INTERVAL) {
        entry.time_ns = event->interval->end_ns;
        entry.bytes += interval_bytes(event->interval);
    } else if (event->kind == EVENT_STALL) {
        entry.time_ns = event->stall->start_ns + event->stall->duration_ns;
        entry.bytes += sizeof(Stall) + profile_bytes(event->stall->profile);
    } else if (event->kind == EVENT_PROFILE) {
        entry.bytes += profile_bytes(event->profile->profile);
    }
    return entry;
}

void tape_add(Tape *tape, const Event *event)
{
    Entry entry = entry_of(event);
    if (tape_end(tape) > tape->first)
        entry.time_ns = MAX(entry.time_ns, tape_time_ns(tape, tape_end(tape) - 1));
    g_array_append_val(tape->entries, entry);
    tape->bytes += entry.bytes;
    tape->intervals += event->kind == EVENT_INTERVAL;
}

size_t tape_first(const Tape *tape)
{
    return tape->first;
}

size_t tape_end(const Tape *tape)
{
    return tape->first + tape->entries->len - tape->dead;
}

static Entry *entry_at(const Tape *tape, size_t number)
{
    return &g_array_index(tape->entries, Entry, tape->dead + (number - tape->first));
}

const Event *tape_event(const Tape *tape, size_t number)
{
    return &entry_at(tape, number)->event;
}

uint64_t tape_time_ns(const Tape *tape, size_t number)
{
    return entry_at(tape, number)->time_ns;
}

size_t tape_bytes(const Tape *tape)
{
    return tape->bytes;
}

static Event run_copy(const Run *run)
{
    Event event = event_new(EVENT_RUN);
    *event.run = *run;
    event.run->kernel = g_strdup(run->kernel);
    event.run->hook = g_strdup(run->hook);
    return event;
}

static void forget_loop(Tape *tape, uint32_t loop_id)
{
    for (guint i = tape->loops->len; i-- > 0;)
        if (g_array_index(tape->loops, Event, i).loop->id == loop_id)
            g_array_remove_index(tape->loops, i);
}

static void keep_what_lasts(Tape *tape, const Event *event)
{
    if (event->kind == EVENT_RUN) {
        tape->run_event = run_copy(event->run);
    } else if (event->kind == EVENT_LOOP) {
        events_add(tape->loops, event);
    } else if (event->kind == EVENT_NOTICE && tape->notices->len < SUMMARY_NOTICES) {
        events_add(tape->notices, event);
    } else if (event->kind == EVENT_INTERVAL) {
        const Interval *interval = event->interval;
        tape->run_event.run->start_ns = interval->end_ns;
        tape->run_event.run->start_wall_ns = interval->end_wall_ns;
        for (guint i = 0; i < interval->loops->len; i++)
            if (g_array_index(interval->loops, LoopInterval, i).ended)
                forget_loop(tape, g_array_index(interval->loops, LoopInterval, i).loop_id);
    }
}

bool tape_drop_interval(Tape *tape)
{
    if (tape->intervals < 2)
        return false;
    for (bool is_interval = false; !is_interval; tape->first++, tape->dead++) {
        Entry *entry = entry_at(tape, tape->first);
        is_interval = entry->event.kind == EVENT_INTERVAL;
        keep_what_lasts(tape, &entry->event);
        event_clear(&entry->event);
        tape->bytes -= entry->bytes;
    }
    tape->intervals--;
    if (tape->dead > tape->entries->len / 4) {
        g_array_remove_range(tape->entries, 0, tape->dead);
        tape->dead = 0;
    }
    return true;
}

GArray *tape_copy(const Tape *tape)
{
    GArray *events = events_new();
    if (tape->first > 0) {
        Event run = run_copy(tape->run_event.run);
        g_array_append_val(events, run);
    }
    for (guint i = 0; i < tape->loops->len; i++)
        events_add(events, &g_array_index(tape->loops, Event, i));
    for (guint i = 0; i < tape->notices->len; i++)
        events_add(events, &g_array_index(tape->notices, Event, i));
    for (size_t number = tape->first; number < tape_end(tape); number++)
        events_add(events, tape_event(tape, number));
    return events;
}
