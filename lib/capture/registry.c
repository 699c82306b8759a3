#include "capture/registry.h"

#include <unistd.h>

#include "model/text.h"

#define MAX_SHARED_FRAMES 4096

static guint identity_hash(gconstpointer data)
{
    return (guint)((const struct identity *)data)->pid;
}

static gboolean same_program(gconstpointer a, gconstpointer b)
{
    const struct identity *left = a, *right = b;
    return left->pid == right->pid && left->process_start_ns == right->process_start_ns &&
           left->exec_count == right->exec_count;
}

static void program_free(gpointer data)
{
    Program *program = data;
    stack_reader_free(program->reader);
    process_free(program->process);
    g_ptr_array_unref(program->threads);
    g_free(program);
}

static void watched_free(gpointer data)
{
    Watched *thread = data;
    if (!thread)
        return;
    if (thread->timer_fd >= 0)
        close(thread->timer_fd);
    tally_free(thread->stalling.opening_tally);
    tally_free(thread->stalling.turn_tally);
    tally_free(thread->stalling.busy_tally);
    g_ptr_array_unref(thread->stalling.deferred);
    g_ptr_array_unref(thread->stalling.held);
    stall_unref(thread->stalling.shown);
    counter_reader_free(thread->meter.counters);
    for (Series series = 0; series < SERIES_COUNT; series++)
        g_array_unref(thread->meter.extra[series]);
    g_free(thread);
}

Registry *registry_new(Probe *probe)
{
    Registry *registry = g_new0(Registry, 1);
    registry->probe = probe;
    registry->symbols = symbol_cache_new();
    registry->frames = g_hash_table_new_full(frame_hash, frame_equal, frame_unref, NULL);
    registry->programs = g_hash_table_new_full(identity_hash, same_program, NULL, program_free);
    registry->threads = g_ptr_array_new_with_free_func(watched_free);
    return registry;
}

void registry_free(Registry *registry)
{
    if (!registry)
        return;
    g_ptr_array_unref(registry->threads);
    g_hash_table_unref(registry->programs);
    g_hash_table_unref(registry->frames);
    symbol_cache_free(registry->symbols);
    probe_free(registry->probe);
    g_free(registry);
}

static Program *program_of(Registry *registry, const struct identity *identity)
{
    Program *program = g_hash_table_lookup(registry->programs, identity);
    if (program)
        return program;
    program = g_new0(Program, 1);
    program->identity = *identity;
    program->threads = g_ptr_array_new();
    g_hash_table_insert(registry->programs, &program->identity, program);
    return program;
}

Watched *registry_thread(Registry *registry, uint32_t index, uint64_t born_ns)
{
    volatile struct thread *live = probe_thread(registry->probe, index);
    if (index >= MAX_THREADS || live->life == LIFE_FREE || live->identity.born_ns != born_ns)
        return NULL;
    if (index >= registry->threads->len)
        g_ptr_array_set_size(registry->threads, (gint)index + 1);
    if (registry->threads->pdata[index])
        return registry->threads->pdata[index];

    Watched *thread = g_new0(Watched, 1);
    thread->index = index;
    thread->live = live;
    thread->identity = live->identity;
    thread->timer_fd = -1;
    thread->pool_work = POOL_OTHER;
    thread->stalling.deferred = g_ptr_array_new_with_free_func(g_free);
    thread->stalling.held = g_ptr_array_new_with_free_func(stall_unref);
    bool is_older = thread->identity.origin == ORIGIN_ATTACH && !watched_is_newcomer(registry, thread);
    thread->stalling.opening = is_older ? OPENING_UNSURE : OPENING_STARTUP;
    thread->stalling.opening_tally = tally_new(born_ns, &(struct times){0}, true);
    for (Series series = 0; series < SERIES_COUNT; series++)
        thread->meter.extra[series] = g_array_new(FALSE, FALSE, sizeof(Bin));
    thread->program = program_of(registry, &thread->identity);
    g_ptr_array_add(thread->program->threads, thread);
    registry->threads->pdata[index] = thread;
    return thread;
}

void registry_forget(Registry *registry, Watched *thread)
{
    Program *program = thread->program;
    uint32_t index = thread->index;
    if (thread->live->counters_index && !thread->meter.counters)
        thread->meter.counters = counter_reader_new(registry->probe, thread->live->counters_index);
    if (program->reader)
        stack_reader_forget(program->reader, &thread->script);
    g_ptr_array_remove_fast(program->threads, thread);
    watched_free(g_steal_pointer(&registry->threads->pdata[index]));
    probe_release_thread(registry->probe, index);
    if (program->threads->len == 0)
        g_hash_table_remove(registry->programs, &program->identity);
}

StackReader *registry_reader(Registry *registry, Watched *thread)
{
    Program *program = thread->program;
    if (program->opened || thread->live->life != LIFE_WATCHED)
        return program->reader;
    g_autoptr(GError) error = NULL;
    g_autoptr(Process) process = process_open(thread->identity.pid, &error);
    /* While the thread lives, its PID cannot have passed to another process. */
    if (thread->live->life != LIFE_WATCHED)
        return NULL;
    program->opened = true;
    program->process = g_steal_pointer(&process);
    if (program->process)
        program->reader = stack_reader_new(registry->symbols, program->process);
    else
        g_debug("%s", error->message);
    return program->reader;
}

const Runtime *registry_runtime(Registry *registry, Watched *thread)
{
    static char label[] = "unknown";
    static const Runtime unknown = {.kind = RUNTIME_NATIVE, .label = label};
    StackReader *reader = registry_reader(registry, thread);
    return reader ? stack_reader_runtime(reader) : &unknown;
}

/* Each worker and process names the same functions anew, and whoever keeps their stacks would keep every
 * copy. */
static void share_frames(Registry *registry, const GArray *profile)
{
    if (g_hash_table_size(registry->frames) >= MAX_SHARED_FRAMES)
        g_hash_table_remove_all(registry->frames);
    for (guint i = 0; i < profile->len; i++)
        stack_share_frames(g_array_index(profile, WeightedStack, i).stack, registry->frames);
}

void registry_emit(Registry *registry, Event event)
{
    if (event.kind == EVENT_STALL || event.kind == EVENT_PROFILE)
        share_frames(registry, event.kind == EVENT_STALL ? event.stall->profile : event.profile->profile);
    registry->emit(&event, registry->emit_context);
    event_clear(&event);
}

void registry_notice(Registry *registry, Program *program, NoticeKind kind, const char *text)
{
    if (program->has_notice[kind])
        return;
    program->has_notice[kind] = true;
    Event event = event_new(EVENT_NOTICE);
    *event.notice = (Notice){kind, program->identity.pid, text_printable(text)};
    registry_emit(registry, event);
}

void registry_present(const Registry *registry, const Watched *thread, Present *present)
{
    /* Read first, so that a turn that ends meanwhile is never seen older than it got. */
    uint64_t now_ns = probe_now_ns(registry->probe);
    probe_copy_thread(registry->probe, thread->index, &present->thread);
    const struct progress *progress = &present->thread.progress;
    present->now_ns =
        present->thread.life == LIFE_WATCHED ? MAX(now_ns, progress->since_ns) : progress->since_ns;
    uint64_t spent_ns = present->now_ns - progress->since_ns;
    present->times = progress->times;
    present->times.ns[account_of(&present->thread, spent_ns) % ACTIVITY_COUNT] += spent_ns;
}
