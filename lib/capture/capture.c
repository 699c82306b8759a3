/* Keeps a capture's clock: its start, rounds, intervals and end. */
#include "capture/capture.h"

#include <glib-unix.h>
#include <sys/utsname.h>

#include "capture/dispatch.h"
#include "capture/meter.h"
#include "capture/pool.h"
#include "capture/stalls.h"
#include "model/duration.h"
#include "model/error.h"
#include "model/text.h"

#define ROUND_MS 100
#define INTERVAL_NS (NS_PER_S - ROUND_MS * NS_PER_MS / 2)
#define RIPEN_MS 10
#define STORM_GAP_NS (4 * NS_PER_MS)

struct Capture {
    Registry *registry;
    bool launched;
    uint64_t interval_start_ns;
    Lost lost_before; /* in earlier intervals */
    guint ring_source, round_source, ripen_source;
};

static Lost take_losses(Capture *capture)
{
    Lost before = capture->lost_before, total = probe_lost(capture->registry->probe);
    total.loops += capture->registry->lost.loops;
    capture->lost_before = total;
    return (Lost){total.stalls - before.stalls, total.samples - before.samples, total.loops - before.loops};
}

static uint64_t cut_interval(Capture *capture)
{
    Registry *registry = capture->registry;
    Event event = event_new(EVENT_INTERVAL);
    Interval *interval = event.interval;
    g_autoptr(GPtrArray) metered = g_ptr_array_new();
    dispatch_sweep(registry);
    interval->start_ns = capture->interval_start_ns;
    interval->end_ns = capture->interval_start_ns = probe_now_ns(registry->probe);
    interval->end_wall_ns = g_get_real_time() * (int64_t)NS_PER_US;
    FOR_EACH_THREAD (thread, registry) {
        if (thread->meter.running) {
            meter_read(registry, thread, interval);
            g_ptr_array_add(metered, thread);
        }
    }
    GHashTableIter programs;
    g_hash_table_iter_init(&programs, registry->programs);
    for (gpointer program = NULL; g_hash_table_iter_next(&programs, NULL, &program);)
        meter_read_program(program, interval);
    /* Each stall that is in the bins goes out before them. */
    dispatch_records(registry, DRAIN_ALL_NS);
    for (guint i = 0; i < metered->len; i++) {
        Watched *thread = metered->pdata[i];
        stalls_emit_profile(registry, thread);
        meter_settle(thread, &g_array_index(interval->loops, LoopInterval, i));
        if (thread->gone && !thread->meter.running)
            registry_forget(registry, thread);
    }
    interval->lost = take_losses(capture);
    registry_emit(registry, event);
    return capture->interval_start_ns;
}

/* Stalls come so fast that a wake-up for each would cost more than reading it. */
static bool is_storm(const Registry *registry)
{
    return probe_now_ns(registry->probe) - registry->stall_before_latest_ns < STORM_GAP_NS;
}

static gboolean on_ring(int fd, GIOCondition condition, gpointer data);

static void listen_to_ring(Capture *capture)
{
    if (!capture->ring_source)
        capture->ring_source = g_unix_fd_add(probe_fd(capture->registry->probe), G_IO_IN, on_ring, capture);
}

/* Soon after samples were put aside or the ring was left unfinished, and all through a storm. */
static gboolean on_ripen(gpointer data)
{
    Capture *capture = data;
    if (!dispatch_records(capture->registry, DRAIN_SLICE_NS)) {
        listen_to_ring(capture);
        return G_SOURCE_CONTINUE;
    }
    dispatch_deferred(capture->registry);
    if (is_storm(capture->registry))
        return G_SOURCE_CONTINUE;
    listen_to_ring(capture);
    capture->ripen_source = 0;
    return G_SOURCE_REMOVE;
}

static gboolean on_ring(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Capture *capture = data;
    bool is_drained = dispatch_records(capture->registry, DRAIN_SLICE_NS);
    bool stops_listening = is_drained && is_storm(capture->registry);
    if (!capture->ripen_source && (!is_drained || capture->registry->has_deferred || stops_listening))
        capture->ripen_source = g_timeout_add(RIPEN_MS, on_ripen, capture);
    if (!stops_listening)
        return G_SOURCE_CONTINUE;
    capture->ring_source = 0;
    return G_SOURCE_REMOVE;
}

static gboolean on_round(gpointer data)
{
    Capture *capture = data;
    Registry *registry = capture->registry;
    /* With records still in the ring, the threads' present would be ahead of what we have read of them. */
    if (dispatch_records(registry, 5 * DRAIN_SLICE_NS))
        dispatch_round(registry, false);
    uint64_t now_ns = probe_now_ns(registry->probe);
    GHashTableIter programs;
    g_hash_table_iter_init(&programs, registry->programs);
    for (gpointer program = NULL; g_hash_table_iter_next(&programs, NULL, &program);)
        pool_poll(program, now_ns);
    if (now_ns - capture->interval_start_ns >= INTERVAL_NS)
        cut_interval(capture);
    return G_SOURCE_CONTINUE;
}

static bool parse_hook(const char *name, Hook *hook, GError **error)
{
    *hook = 0;
    while (*hook < HOOK_COUNT && (!name || g_ascii_strcasecmp(name, hook_names[*hook]) != 0))
        ++*hook;
    return !name || *hook < HOOK_COUNT ||
           fail(error, LOOPLAG_ERROR_INPUT, "there is no hook '%s'. Give fentry, tracepoint or raw.", name);
}

Capture *capture_new(const CaptureOptions *options, GError **error)
{
    Hook hook = HOOK_COUNT;
    Probe *probe = parse_hook(options->hook, &hook, error) ? probe_new(hook, error) : NULL;
    if (!probe)
        return NULL;
    Capture *capture = g_new0(Capture, 1);
    capture->registry = registry_new(probe);
    capture->registry->profile = options->profile;
    capture->launched = options->launched;
    capture_set_threshold(capture, options->threshold_ns);
    return capture;
}

static void stop_sources(Capture *capture)
{
    g_clear_handle_id(&capture->ring_source, g_source_remove);
    g_clear_handle_id(&capture->round_source, g_source_remove);
    g_clear_handle_id(&capture->ripen_source, g_source_remove);
}

void capture_free(Capture *capture)
{
    if (!capture)
        return;
    stop_sources(capture);
    registry_free(capture->registry);
    g_free(capture);
}

static bool is_watched(const Registry *registry, int32_t pid)
{
    for (uint32_t index = 0; index < probe_thread_limit(registry->probe); index++) {
        const volatile struct thread *live = probe_thread(registry->probe, index);
        if (live->life == LIFE_WATCHED && live->identity.pid == pid)
            return true;
    }
    return false;
}

bool capture_watch(Capture *capture, const GArray *pids, GError **error)
{
    g_autoptr(GArray) fresh = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (guint i = 0; i < pids->len; i++)
        if (!is_watched(capture->registry, g_array_index(pids, int32_t, i)))
            g_array_append_val(fresh, g_array_index(pids, int32_t, i));
    if (fresh->len == 0)
        return true;
    g_autoptr(GArray) samples =
        probe_watch(capture->registry->probe, (const int32_t *)(void *)fresh->data, fresh->len, error);
    if (samples && !capture->launched)
        dispatch_newly_watched(capture->registry, samples);
    return samples != NULL;
}

static void keep_for_later(const Event *event, void *events)
{
    Event copy = event_copy(event);
    g_array_append_val(events, copy);
}

bool capture_start(Capture *capture, const GArray *pids, EventFunc emit, void *context, GError **error)
{
    Registry *registry = capture->registry;
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(Event));
    g_array_set_clear_func(events, (GDestroyNotify)event_clear);
    struct utsname system;
    uname(&system);
    Event run = event_new(EVENT_RUN);
    *run.run = (Run){
        .start_ns = probe_now_ns(registry->probe),
        .start_wall_ns = g_get_real_time() * (int64_t)NS_PER_US,
        .threshold_ns = registry->threshold_ns,
        .launched = capture->launched,
        .profiled = registry->profile,
        .kernel = text_printable(system.release),
        .hook = g_strdup(capture_hook(capture)),
    };
    capture->interval_start_ns = registry->start_ns = run.run->start_ns;
    g_array_append_val(events, run);

    /* RUN says that a stall would now be named, so it waits until the threads have been looked at. */
    registry->emit = keep_for_later;
    registry->emit_context = events;
    bool is_watching = capture_watch(capture, pids, error);
    registry->emit = emit;
    registry->emit_context = context;
    if (!is_watching)
        return false;
    for (guint i = 0; i < events->len; i++)
        emit(&g_array_index(events, Event, i), context);
    listen_to_ring(capture);
    capture->round_source = g_timeout_add(ROUND_MS, on_round, capture);
    return true;
}

static uint64_t flush(Capture *capture)
{
    /* However long it takes: a stall left in the ring would be neither shown nor counted as lost. */
    uint64_t now_ns = capture_now_ns(capture);
    while (!dispatch_records(capture->registry, DRAIN_ALL_NS) && capture->registry->latest_record_ns < now_ns)
        continue;
    dispatch_round(capture->registry, true);
    return cut_interval(capture);
}

void capture_mark(Capture *capture, MarkKind kind)
{
    registry_emit(capture->registry, (Event){.kind = EVENT_MARK, .mark = {kind, flush(capture)}});
}

void capture_finish(Capture *capture, EndReason reason, int command_status)
{
    stop_sources(capture);
    registry_emit(capture->registry,
                  (Event){.kind = EVENT_END, .end = {reason, flush(capture), command_status}});
}

void capture_set_threshold(Capture *capture, uint64_t threshold_ns)
{
    capture->registry->threshold_ns = threshold_ns;
    probe_set_threshold(capture->registry->probe, threshold_ns, capture->registry->profile);
}

uint64_t capture_now_ns(const Capture *capture)
{
    return probe_now_ns(capture->registry->probe);
}

const char *capture_hook(const Capture *capture)
{
    return hook_names[probe_hook(capture->registry->probe)];
}

Census capture_census(const Capture *capture)
{
    const Registry *registry = capture->registry;
    Census census = {.loops_seen = registry->loops_metered};
    FOR_EACH_THREAD (thread, registry) {
        census.loops += thread->loop_id && !thread->gone;
    }
    for (uint32_t index = 0; index < probe_thread_limit(registry->probe); index++)
        census.threads += probe_thread(registry->probe, index)->life == LIFE_WATCHED;
    return census;
}
