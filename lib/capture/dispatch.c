#include "capture/dispatch.h"

#include "capture/finder.h"
#include "capture/pool.h"
#include "capture/sampling.h"
#include "capture/stalls.h"

#define UNSAMPLED_SLEEP_NS (5 * NS_PER_MS)

static void read_sample(Registry *registry, Watched *thread, const struct sample_record *sample)
{
    stalls_catch_up(registry, thread, sample->head.turn_start_ns);
    g_auto(Reading) reading = sampling_read(registry, thread, sample);
    pool_see(thread, &reading);
    finder_see(registry, thread, sample, &reading);
    stalls_add(registry, thread, sample, &reading);
}

static bool look_from_outside(Registry *registry, Watched *thread, const struct sample_record *described)
{
    g_autofree struct sample_record *sample = sampling_take_asleep(registry, thread, described);
    if (sample)
        read_sample(registry, thread, sample);
    return sample != NULL;
}

static void look_if_undecided(Registry *registry, Watched *thread)
{
    Present present;
    registry_present(registry, thread, &present);
    if (!finder_wants_look(thread, &present))
        return;
    if (present.thread.progress.activity != ACTIVITY_IDLE || !look_from_outside(registry, thread, NULL))
        sampling_ask(thread, present.now_ns);
}

static void part_with(Registry *registry, Watched *thread)
{
    finder_part(registry, thread);
    if (!thread->meter.running)
        registry_forget(registry, thread);
}

static void on_record(const struct record_head *head, void *context)
{
    Registry *registry = context;
    registry->latest_record_ns = head->time_ns;
    Watched *thread = registry_thread(registry, head->thread_index, head->born_ns);
    if (!thread || thread->gone)
        return;
    if (head->kind == RECORD_GONE) {
        part_with(registry, thread);
    } else if (head->kind == RECORD_STALL) {
        registry->stall_before_latest_ns = registry->latest_stall_ns;
        registry->latest_stall_ns = head->time_ns;
        finder_review(registry, thread);
        stalls_catch_up(registry, thread, head->turn_start_ns);
        finder_check_parked(registry, thread, head->turn_start_ns, head->time_ns);
        stalls_end(registry, thread, (const struct stall_record *)head);
    } else if (!stalls_defer(registry, thread, (const struct sample_record *)head)) {
        read_sample(registry, thread, (const struct sample_record *)head);
        if (thread->finding.sighting.frames_missing)
            look_if_undecided(registry, thread);
    }
}

/* Looks after a turn in progress, of which the ring says nothing until it ends. */
static void attend(Registry *registry, Watched *thread, bool at_end)
{
    Present present;
    registry_present(registry, thread, &present);
    const struct thread *state = &present.thread;
    uint64_t start_ns = is_in_turn(state) ? state->progress.turn_start_ns : 0;
    sampling_adjust_timer(registry, thread, &present);
    /* The turn before may be a stall whose record is unread, and whose samples must be kept for it. */
    if (start_ns > registry->read_until_ns)
        return;
    uint64_t age_ns = start_ns ? present.now_ns - start_ns : 0,
             spent_ns = present.now_ns - state->progress.since_ns;
    if (age_ns >= DECODE_AGE_NS || age_ns > registry->threshold_ns)
        stalls_catch_up(registry, thread, start_ns);
    bool is_of_interest =
        age_ns > registry->threshold_ns || (state->orders.sample_opening && !has_loop(state));
    if (is_of_interest && spent_ns > UNSAMPLED_SLEEP_NS &&
        account_of(state, spent_ns) == ACTIVITY_UNSAMPLED_SLEEP)
        look_from_outside(registry, thread, NULL);
    if (age_ns > registry->threshold_ns)
        finder_check_parked(registry, thread, start_ns, present.now_ns);
    stalls_show(registry, thread, &present, at_end);
}

void dispatch_round(Registry *registry, bool at_end)
{
    FOR_EACH_THREAD (thread, registry) {
        bool is_plain = !thread->loop_id && !thread->live->orders.sample_opening &&
                        thread->live->candidate.serial == thread->live->orders.rejected_serial;
        if (thread->gone || thread->in_pool || is_plain)
            continue;
        if (!watched_is_accepted(thread, thread->live->candidate.serial)) {
            look_if_undecided(registry, thread);
            finder_review(registry, thread);
        }
        attend(registry, thread, at_end);
    }
}

void dispatch_deferred(Registry *registry)
{
    registry->has_deferred = false;
    FOR_EACH_THREAD (thread, registry) {
        if (thread->stalling.deferred->len && !thread->gone)
            attend(registry, thread, false);
    }
}

bool dispatch_records(Registry *registry, uint64_t budget_ns)
{
    uint64_t now_ns = probe_now_ns(registry->probe);
    if (!probe_drain(registry->probe, budget_ns, on_record, registry))
        return false;
    registry->read_until_ns = now_ns;
    return true;
}

void dispatch_sweep(Registry *registry)
{
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    for (uint32_t index = 0; index < probe_thread_limit(registry->probe); index++) {
        volatile struct thread *live = probe_thread(registry->probe, index);
        if (live->life == LIFE_GONE)
            g_ptr_array_add(gone, (void *)live);
        else if (live->life == LIFE_WATCHED && live->reported)
            registry_thread(registry, index, live->identity.born_ns);
    }
    if (gone->len == 0 || !dispatch_records(registry, DRAIN_ALL_NS))
        return;
    for (guint i = 0; i < gone->len; i++) {
        volatile struct thread *live = gone->pdata[i];
        Watched *thread =
            live->life == LIFE_GONE ? registry_thread(registry, live->index, live->identity.born_ns) : NULL;
        if (thread && !thread->gone)
            part_with(registry, thread);
    }
}

/* Main threads first, since their loops are what the user came for. */
void dispatch_newly_watched(Registry *registry, const GArray *samples)
{
    enum { REGISTER, MEET, READ_MAIN, READ_OTHERS, PASSES };
    for (int pass = 0; pass < PASSES; pass++) {
        for (guint i = 0; i < samples->len; i++) {
            const struct sample_record *sample = &g_array_index(samples, struct sample_record, i);
            Watched *thread = registry_thread(registry, sample->head.thread_index, sample->head.born_ns);
            if (!thread || thread->gone)
                continue;
            if (pass == MEET)
                finder_meet(registry, thread, sample);
            if (pass == (watched_is_main(thread) ? READ_MAIN : READ_OTHERS) &&
                look_from_outside(registry, thread, sample))
                sampling_ask(thread, 0);
            if (pass >= READ_MAIN)
                dispatch_records(registry, DRAIN_SLICE_NS);
        }
    }
}
