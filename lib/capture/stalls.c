#include "capture/stalls.h"

#include "capture/meter.h"
#include "capture/sampling.h"
#include "model/duration.h"

#define MAX_DEFERRED 48
#define MAX_HELD 256
#define SHOW_AFTER_NS (50 * NS_PER_MS) /* a shorter one has ended before anyone could see it */
#define SHOW_EVERY_NS NS_PER_S
#define PROFILE_STACKS 512
#define MISSED_ENDS_TO_ABANDON 3

static bool is_of_a_turn(const Watched *thread, const struct record_head *head)
{
    return head->turn_start_ns && head->serial != thread->live->orders.rejected_serial;
}

static Tally *tally_of_turn(Watched *thread, uint64_t start_ns, const struct times *start)
{
    Tally **tally = &thread->stalling.turn_tally;
    if (!*tally || tally_start_ns(*tally) != start_ns) {
        tally_free(*tally);
        *tally = tally_new(start_ns, start, false);
    }
    return *tally;
}

static uint64_t deferred_turn_ns(const Watched *thread)
{
    const GPtrArray *deferred = thread->stalling.deferred;
    return deferred->len ? ((const struct record_head *)deferred->pdata[0])->turn_start_ns : 0;
}

bool stalls_defer(Registry *registry, Watched *thread, const struct sample_record *sample)
{
    GPtrArray *deferred = thread->stalling.deferred;
    if (deferred_turn_ns(thread) != sample->head.turn_start_ns)
        g_ptr_array_set_size(deferred, 0);
    if (registry->profile || (sample->flags & SAMPLE_INTRODUCTION) || !is_of_a_turn(thread, &sample->head) ||
        sample->head.time_ns - sample->head.turn_start_ns >=
            MAX(DECODE_AGE_NS, MIN(registry->threshold_ns, 2 * DECODE_AGE_NS)) ||
        deferred->len == MAX_DEFERRED)
        return false;
    registry->has_deferred = true;
    g_ptr_array_add(deferred, g_memdup2(sample, sample_size(sample)));
    return true;
}

void stalls_catch_up(Registry *registry, Watched *thread, uint64_t turn_start_ns)
{
    GPtrArray *deferred = thread->stalling.deferred;
    for (guint i = 0; i < deferred->len && deferred_turn_ns(thread) == turn_start_ns; i++) {
        g_auto(Reading) reading = sampling_read(registry, thread, deferred->pdata[i]);
        stalls_add(registry, thread, deferred->pdata[i], &reading);
    }
    g_ptr_array_set_size(deferred, 0);
}

/* A Python loop can return and leave its descriptor open, as after run_until_complete. And one that polls
 * moves to another depth of the C stack once the interpreter has specialized the call. Either way the wait
 * that would end this turn is not coming. */
static void void_turn_if_left(Registry *registry, Watched *thread, const struct sample_record *sample,
                              Place place)
{
    Finding *finding = &thread->finding;
    const struct record_head *head = &sample->head;
    bool is_certain = finding->ruling == RULING_CERTAIN;
    bool is_known =
        is_certain || finding->sighting.place == PLACE_LOOP || finding->sighting.place == PLACE_HANDLER;
    if (!is_known || !watched_is_accepted(thread, head->serial) || !head->turn_start_ns)
        return;
    bool has_moved = is_certain && place == PLACE_LOOP && (sample->flags & SAMPLE_ASLEEP) &&
                     !(sample->flags & SAMPLE_AT_WAIT) &&
                     sample->syscall == (int32_t)thread->live->candidate.wait.syscall &&
                     thread->live->candidate.wait.kind < WAIT_IO_URING;
    if (has_moved || (place == PLACE_LEFT && finding->stalled_turn_ns != head->turn_start_ns))
        thread->live->orders.void_turn_ns = head->turn_start_ns;
    else if (head->time_ns - head->turn_start_ns > registry->threshold_ns ||
             (place == PLACE_HANDLER && (sample->flags & SAMPLE_ASLEEP)))
        finding->stalled_turn_ns = head->turn_start_ns;
}

void stalls_add(Registry *registry, Watched *thread, const struct sample_record *sample,
                const Reading *reading)
{
    Stalling *stalling = &thread->stalling;
    const struct record_head *head = &sample->head;
    void_turn_if_left(registry, thread, sample, reading->place);
    if (stalling->opening_tally && head->serial == thread->live->orders.rejected_serial)
        tally_add(stalling->opening_tally, sample, reading);
    else if (is_of_a_turn(thread, head))
        tally_add(tally_of_turn(thread, head->turn_start_ns, &head->turn_times), sample, reading);
    if (!registry->profile || !(is_of_a_turn(thread, head) || stalling->opening == OPENING_TURN))
        return;
    if (!stalling->busy_tally)
        stalling->busy_tally =
            tally_new(MAX(head->turn_start_ns, thread->identity.born_ns), &head->turn_times, false);
    tally_add(stalling->busy_tally, sample, reading);
}

static Stall *explain(const Tally *tally, uint64_t end_ns, const struct times *end,
                      const struct circumstances *circumstances)
{
    Stall *stall = stall_new();
    stall->start_ns = tally_start_ns(tally);
    stall->duration_ns = end_ns - stall->start_ns;
    tally_explain(tally, end, circumstances, stall);
    return stall;
}

Stall *stalls_opening(const Watched *thread, uint64_t end_ns, const struct times *end)
{
    struct circumstances circumstances = thread->live->circumstances;
    /* What it waits for may have been started before we came. */
    if (circumstances.child_start_ns)
        circumstances.child_start_ns = end_ns;
    Stall *stall = explain(thread->stalling.opening_tally, end_ns, end, &circumstances);
    stall->lower_bound = thread->identity.origin == ORIGIN_ATTACH;
    stall->startup = thread->stalling.opening == OPENING_STARTUP;
    if (stall->startup)
        stall->phase = PHASE_STARTUP;
    return stall;
}

void stalls_abandon(Registry *registry, Watched *thread)
{
    g_autoptr(Stall) shown = g_steal_pointer(&thread->stalling.shown);
    if (!shown)
        return;
    Stall *ended = stall_copy(shown);
    ended->ongoing = false;
    ended->lower_bound = true;
    registry_emit(registry, (Event){.kind = EVENT_STALL, .stall = ended});
}

void stalls_emit(Registry *registry, Watched *thread, Stall *stall)
{
    Stalling *stalling = &thread->stalling;
    if (stalling->shown && stalling->shown->start_ns != stall->start_ns)
        stalls_abandon(registry, thread);
    stall->loop_id = thread->loop_id;
    stall_unref(stalling->shown);
    stalling->shown = stall->ongoing ? stall_ref(stall) : NULL;
    stalling->missed_ends = 0;
    if (!stall->ongoing && !stall->startup)
        meter_note_stall(thread, stall);
    registry_emit(registry, (Event){.kind = EVENT_STALL, .stall = stall});
}

void stalls_end(Registry *registry, Watched *thread, const struct stall_record *record)
{
    const struct record_head *head = &record->head;
    bool is_accepted = watched_is_accepted(thread, head->serial);
    if (!is_accepted && (head->serial != thread->finding.serial || thread->finding.ruling == RULING_REJECTED))
        return;
    if (head->turn_start_ns == thread->live->orders.void_turn_ns)
        return;
    const Tally *tally = tally_of_turn(thread, head->turn_start_ns, &head->turn_times);
    Stall *stall = explain(tally, head->time_ns, &head->times, &record->circumstances);
    if (record->deadline_ns) {
        uint64_t served_ns =
            tally_sequence(tally)->timers_from_ns ? tally_sequence(tally)->timers_from_ns : head->time_ns;
        meter_add(thread, SERIES_TIMER_LATE, MAX(served_ns, record->deadline_ns) - record->deadline_ns);
    }
    g_clear_pointer(&thread->stalling.turn_tally, tally_free);
    if (is_accepted) {
        stalls_emit(registry, thread, stall);
    } else if (thread->stalling.held->len < MAX_HELD) {
        g_ptr_array_add(thread->stalling.held, stall);
    } else {
        stall_unref(stall);
    }
}

void stalls_release(Registry *registry, Watched *thread)
{
    GPtrArray *held = thread->stalling.held;
    for (guint i = 0; i < held->len && thread->finding.ruling >= RULING_ACCEPTED; i++)
        stalls_emit(registry, thread, stall_ref(held->pdata[i]));
    g_ptr_array_set_size(held, 0);
}

/* The start of the announced loop's turn or opening that is in progress, or 0. */
static uint64_t busy_since_ns(const Watched *thread, const struct thread *state)
{
    if (thread->stalling.opening != OPENING_NONE)
        return thread->identity.born_ns;
    /* `state` may be older than the samples that were just read. */
    if (state->progress.turn_start_ns == thread->live->orders.void_turn_ns)
        return 0;
    return is_in_turn(state) && watched_is_accepted(thread, state->candidate.serial)
               ? state->progress.turn_start_ns
               : 0;
}

void stalls_show(Registry *registry, Watched *thread, const Present *present, bool at_end)
{
    Stalling *stalling = &thread->stalling;
    const struct thread *state = &present->thread;
    uint64_t start_ns = thread->loop_id ? busy_since_ns(thread, state) : 0;
    bool is_shown = stalling->shown && stalling->shown->start_ns == start_ns;
    /* Its record is in the ring, unless that was full or the wait turned out to be no loop. */
    if (stalling->shown && !is_shown && (++stalling->missed_ends >= MISSED_ENDS_TO_ABANDON || at_end))
        stalls_abandon(registry, thread);
    uint64_t age_ns = start_ns ? present->now_ns - start_ns : 0;
    /* While it is young, what is known of it changes fast. */
    uint64_t due_ns = is_shown ? stalling->shown_ns + MIN(stalling->shown->duration_ns, SHOW_EVERY_NS)
                               : start_ns + SHOW_AFTER_NS;
    if (age_ns <= registry->threshold_ns || (present->now_ns < due_ns && !at_end))
        return;
    Stall *stall = stalling->opening != OPENING_NONE
                       ? stalls_opening(thread, present->now_ns, &present->times)
                       : explain(tally_of_turn(thread, start_ns, &state->progress.turn_times),
                                 present->now_ns, &present->times, &state->circumstances);
    stall->ongoing = true;
    stalling->shown_ns = present->now_ns;
    stalls_emit(registry, thread, stall);
}

void stalls_emit_profile(Registry *registry, Watched *thread)
{
    Tally *tally = thread->stalling.busy_tally;
    if (!tally)
        return;
    Present present;
    registry_present(registry, thread, &present);
    g_auto(Event) event = event_new(EVENT_PROFILE);
    event.profile->loop_id = thread->loop_id;
    event.profile->start_ns = tally_start_ns(tally);
    event.profile->end_ns = present.now_ns;
    tally_profile(tally, &present.times, PROFILE_STACKS, event.profile->profile);
    /* A loop that is nearly idle can go many intervals between samples: its time waits for the next. */
    if (event.profile->profile->len == 0)
        return;
    tally_restart(tally, present.now_ns, &present.times);
    registry_emit(registry, event_copy(&event));
}
