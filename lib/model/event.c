#include "model/event.h"

const char *const pool_work_names[] = {"fs", "dns", "crypto", "zlib", "other"};
const char *const notice_kind_names[] = {"no_script_frames", "not_measured"};
const char *const mark_kind_names[] = {"load_start", "load_end"};
const char *const end_reason_names[] = {"stopped", "target_exited"};

static void run_clear(gpointer data)
{
    Run *run = data;
    g_free(run->kernel);
    g_free(run->hook);
}

static void loop_clear(gpointer data)
{
    Loop *loop = data;
    g_free(loop->program);
    g_free(loop->script);
    g_free(loop->runtime);
    g_free(loop->wait);
}

static void loop_interval_clear(gpointer data)
{
    LoopInterval *entry = data;
    for (Series series = 0; series < SERIES_COUNT; series++)
        g_array_unref(entry->bins[series]);
}

static void interval_clear(gpointer data)
{
    Interval *interval = data;
    g_array_unref(interval->loops);
    g_array_unref(interval->processes);
}

static void busy_profile_clear(gpointer data)
{
    g_array_unref(((BusyProfile *)data)->profile);
}

static void notice_clear(gpointer data)
{
    g_free(((Notice *)data)->text);
}

Event event_new(EventKind kind)
{
    Event event = {.kind = kind, .end = {0}};
    switch (kind) {
    case EVENT_RUN:
        event.run = g_rc_box_new0(Run);
        break;
    case EVENT_LOOP:
        event.loop = g_rc_box_new0(Loop);
        break;
    case EVENT_INTERVAL:
        event.interval = g_rc_box_new0(Interval);
        event.interval->loops = g_array_new(FALSE, FALSE, sizeof(LoopInterval));
        g_array_set_clear_func(event.interval->loops, loop_interval_clear);
        event.interval->processes = g_array_new(FALSE, FALSE, sizeof(ProcessInterval));
        break;
    case EVENT_STALL:
        event.stall = stall_new();
        break;
    case EVENT_PROFILE:
        event.profile = g_rc_box_new0(BusyProfile);
        event.profile->profile = profile_new();
        break;
    case EVENT_NOTICE:
        event.notice = g_rc_box_new0(Notice);
        break;
    case EVENT_MARK:
    case EVENT_END:
        break;
    }
    return event;
}

static bool has_boxed_payload(const Event *event)
{
    return event->kind != EVENT_MARK && event->kind != EVENT_END && event->run;
}

Event event_copy(const Event *event)
{
    if (has_boxed_payload(event))
        (void)g_rc_box_acquire(event->run);
    return *event;
}

void event_clear(Event *event)
{
    static const GDestroyNotify clear_payload[] = {
        [EVENT_RUN] = run_clear,           [EVENT_LOOP] = loop_clear,
        [EVENT_INTERVAL] = interval_clear, [EVENT_PROFILE] = busy_profile_clear,
        [EVENT_NOTICE] = notice_clear,
    };
    if (event->kind == EVENT_STALL)
        stall_unref(event->stall);
    else if (has_boxed_payload(event))
        g_rc_box_release_full(event->run, clear_payload[event->kind]);
    event->run = NULL;
}

LoopInterval *interval_add_loop(Interval *interval, uint32_t loop_id)
{
    LoopInterval entry = {.loop_id = loop_id};
    for (Series series = 0; series < SERIES_COUNT; series++)
        entry.bins[series] = g_array_new(FALSE, FALSE, sizeof(Bin));
    g_array_append_val(interval->loops, entry);
    return &g_array_index(interval->loops, LoopInterval, interval->loops->len - 1);
}
