#include "capture/finder.h"

#include "capture/cause.h"
#include "capture/meter.h"
#include "capture/sampling.h"
#include "capture/stalls.h"
#include "model/duration.h"
#include "model/text.h"

#define SUSPECT_NS (500 * NS_PER_MS)
#define LONG_STARTUP_NS NS_PER_S
/* A thread that shows no sign of a loop by then is sampled no more. */
#define OPENING_SAMPLES_NS (30 * NS_PER_S)
#define MAX_LOOKS 6
#define FIRST_LOOK_GAP_NS (10 * NS_PER_MS)
#define PROVEN_RETURNS 8

static const char *const wait_names[] = {"", "select", "poll", "io_uring", "epoll"};

static bool has_epoll(const Watched *thread)
{
    return thread->program->process && process_has_epoll(thread->program->process);
}

/* A script's `read` polls, and the command after it may be the server itself. */
static bool is_shell(const Watched *thread)
{
    static const char *const shells[] = {"sh",  "bash",  "dash", "busybox", "zsh",
                                         "ksh", "ksh93", "mksh", "fish",    NULL};
    g_autofree char *name =
        thread->program->process ? process_executable_name(thread->program->process) : NULL;
    return name && g_strv_contains(shells, name);
}

static void announce(Registry *registry, Watched *thread, enum wait_kind kind, uint64_t start_ns)
{
    const Runtime *runtime = registry_runtime(registry, thread);
    const Process *process = thread->program->process;
    bool is_readable = process && thread->live->life == LIFE_WATCHED;
    g_autofree char *name = g_strndup(thread->identity.name, sizeof thread->identity.name);
    if (!thread->loop_id)
        thread->loop_id = ++registry->loops_announced;
    Event event = event_new(EVENT_LOOP);
    *event.loop = (Loop){
        .id = thread->loop_id,
        .pid = thread->identity.pid,
        .tid = thread->identity.tid,
        .parent_pid = thread->identity.parent_pid,
        .start_ns = start_ns,
        .startup_ns = thread->identity.origin == ORIGIN_ATTACH ? 0 : start_ns - thread->identity.born_ns,
        .program = is_readable ? process_program(process) : text_printable(name),
        .script = is_readable ? process_script(process) : g_strdup(""),
        .runtime = text_printable(runtime->label),
        .wait = g_strdup(wait_names[kind]),
    };
    registry_emit(registry, event);
    if (runtime->no_script_frames)
        registry_notice(registry, thread->program, NOTICE_NO_SCRIPT_FRAMES, runtime->no_script_frames);
}

/* The time before a first poll that came after the attach: a turn that was under way, or start-up. */
static bool opening_was_turn(const Watched *thread, const Stall *opening, enum wait_kind kind)
{
    if (thread->stalling.opening != OPENING_UNSURE)
        return thread->stalling.opening != OPENING_STARTUP;
    bool was_working = opening->cause == CAUSE_CPU;
    bool loop_existed = thread->finding.had_epoll && kind == WAIT_EPOLL;
    if (!watched_is_main(thread))
        return was_working && loop_existed;
    return kind == WAIT_EPOLL ? loop_existed : was_working;
}

static void close_opening(Watched *thread)
{
    thread->stalling.opening = OPENING_NONE;
    thread->live->orders.sample_opening = false;
    g_clear_pointer(&thread->stalling.opening_tally, tally_free);
}

/* Ends the opening, and starts to measure the loop if `kind` is one. */
static void end_opening(Registry *registry, Watched *thread, enum wait_kind kind, uint64_t end_ns,
                        const struct times *end)
{
    g_autoptr(Stall) opening = stalls_opening(thread, end_ns, end);
    bool is_long = opening->duration_ns > registry->threshold_ns;
    bool is_turn = is_long && opening_was_turn(thread, opening, kind);
    uint64_t start_ns = is_turn ? opening->start_ns : end_ns;
    if (kind != WAIT_NONE) {
        announce(registry, thread, kind, start_ns);
        if (!thread->meter.running)
            meter_start(registry, thread, start_ns);
    }
    if (is_turn) {
        meter_add(thread, SERIES_TURN, opening->duration_ns);
        meter_add(thread, SERIES_OWN_TURN, stall_own_ns(opening));
    }
    opening->startup = !is_turn;
    if (is_turn || (is_long && (watched_is_main(thread) || thread->live->orders.sample_opening)))
        stalls_emit(registry, thread, g_steal_pointer(&opening));
    close_opening(thread);
}

static void dismiss(Registry *registry, Watched *thread, uint64_t now_ns)
{
    thread->finding.ruling = RULING_REJECTED;
    thread->live->orders.ignored = true;
    close_opening(thread);
    registry->loops_metered -= thread->meter.running && !thread->meter.end_ns;
    stalls_abandon(registry, thread);
    meter_stop(thread, now_ns, true);
}

/* Where threads pass one poller around, a thread that is not polling may simply be parked. */
static void give_up_on_program(Registry *registry, Program *program, const char *why, uint64_t now_ns)
{
    for (guint i = 0; i < program->threads->len; i++) {
        Watched *thread = program->threads->pdata[i];
        if (thread->finding.ruling != RULING_CERTAIN)
            dismiss(registry, thread, now_ns);
    }
    g_autofree char *name = g_strndup(program->identity.name, sizeof program->identity.name);
    g_autofree char *text = g_strdup_printf("%s (%d) is not measured: %s, so no thread is an event loop. "
                                            "Use that runtime's own scheduler metrics.",
                                            name, program->identity.pid, why);
    registry_notice(registry, program, NOTICE_NOT_MEASURED, text);
}

static bool shares_poller(const Watched *thread, const struct wait *wait)
{
    const GPtrArray *siblings = thread->program->threads;
    for (guint i = 0; i < siblings->len && wait->kind == WAIT_EPOLL; i++) {
        const Watched *other = siblings->pdata[i];
        const volatile struct candidate *candidate = &other->live->candidate;
        if (other != thread && other->live->life == LIFE_WATCHED && other->finding.ruling != RULING_CERTAIN &&
            candidate->wait.kind == WAIT_EPOLL && candidate->wait.object == wait->object &&
            !candidate->closed && candidate->serial != other->live->orders.rejected_serial)
            return true;
    }
    return false;
}

static Ruling hear_case(Registry *registry, Watched *thread, const Present *present)
{
    const struct candidate *candidate = &present->thread.candidate;
    const Runtime *runtime = registry_runtime(registry, thread);
    /* With no room to count its turns, it would read as idle. The probe has counted it as lost. */
    if (present->thread.short_of_counters)
        return RULING_REJECTED;
    /* Of a program that was gone before we looked, side threads may be a runtime's own. */
    if (!thread->program->reader && !watched_is_main(thread))
        return RULING_REJECTED;
    Ruling ruling = judge(&(Case){
        .runtime = runtime->kind,
        .has_script_frames = !runtime->no_script_frames,
        .is_main_thread = watched_is_main(thread),
        .is_newcomer = watched_is_newcomer(registry, thread),
        .is_shell = candidate->wait.kind < WAIT_IO_URING && is_shell(thread),
        .process_has_epoll = thread->finding.sighting.one_socket && has_epoll(thread),
        .kind = candidate->wait.kind,
        .found_asleep = candidate->found_asleep,
        .returns = candidate->returns,
        .age_ns = present->now_ns - candidate->since_ns,
        .sighting = thread->finding.sighting,
    });
    if (runtime->kind == RUNTIME_GO)
        give_up_on_program(registry, thread->program, "Go passes its poller from thread to thread",
                           present->now_ns);
    else if (ruling == RULING_ACCEPTED && runtime->kind == RUNTIME_NATIVE &&
             (thread->program->has_notice[NOTICE_NOT_MEASURED] || shares_poller(thread, &candidate->wait)))
        give_up_on_program(registry, thread->program,
                           "its threads share one epoll descriptor, as multi-threaded tokio's do",
                           present->now_ns);
    return thread->live->orders.ignored ? RULING_REJECTED : ruling;
}

static void follow_candidate(Registry *registry, Watched *thread, uint32_t serial)
{
    Finding *finding = &thread->finding;
    if (serial <= finding->serial)
        return;
    bool was_undecided = finding->serial && finding->ruling == RULING_UNDECIDED;
    *finding = (Finding){.serial = serial, .had_epoll = finding->had_epoll};
    stalls_release(registry, thread);
    if (was_undecided)
        meter_discard(registry, thread);
}

static void rule(Registry *registry, Watched *thread, const Present *present)
{
    Finding *finding = &thread->finding;
    const struct candidate *candidate = &present->thread.candidate;
    finding->ruling = hear_case(registry, thread, present);
    if (finding->ruling == RULING_UNDECIDED)
        return;
    if (finding->ruling == RULING_REJECTED) {
        thread->live->orders.rejected_serial = candidate->serial;
        meter_discard(registry, thread);
    } else if (thread->stalling.opening != OPENING_NONE) {
        end_opening(registry, thread, candidate->wait.kind, candidate->since_ns, &candidate->times);
    }
    if (finding->ruling == RULING_CERTAIN)
        thread->live->orders.pinned_serial = candidate->serial;
    stalls_release(registry, thread);
    sampling_adjust_timer(registry, thread, present);
}

/* A thread that has not polled since we came may never do so, and must be shown all the same. */
static void review_opening(Registry *registry, Watched *thread, const Present *present)
{
    Opening *opening = &thread->stalling.opening;
    uint64_t born_ns = thread->identity.born_ns, age_ns = present->now_ns - born_ns;
    if (thread->loop_id || has_loop(&present->thread) || !present->thread.orders.sample_opening ||
        thread->gone)
        return;
    if (*opening == OPENING_SUSPECT && age_ns > SUSPECT_NS)
        *opening = OPENING_TURN;
    if (*opening == OPENING_TURN && age_ns > registry->threshold_ns) {
        announce(registry, thread, WAIT_NONE, born_ns);
        meter_start(registry, thread, born_ns);
    } else if (*opening == OPENING_STARTUP && age_ns > LONG_STARTUP_NS &&
               registry_runtime(registry, thread)->kind == RUNTIME_NODE) {
        announce(registry, thread, WAIT_NONE, born_ns);
    } else if (age_ns > OPENING_SAMPLES_NS && *opening != OPENING_TURN) {
        thread->live->orders.sample_opening = false;
    }
}

void finder_review(Registry *registry, Watched *thread)
{
    Present present;
    registry_present(registry, thread, &present);
    follow_candidate(registry, thread, present.thread.candidate.serial);
    const Finding *finding = &thread->finding;
    /* Its introduction is on its way, unless the thread is done, or was asleep before we came. */
    bool can_rule = finding->sighting.seen || thread->gone || finding->looks > 0;
    if (finding->serial && finding->ruling == RULING_UNDECIDED && can_rule)
        rule(registry, thread, &present);
    review_opening(registry, thread, &present);
}

void finder_meet(Registry *registry, Watched *thread, const struct sample_record *described)
{
    const GPtrArray *siblings = thread->program->threads;
    bool is_running = !(described->flags & SAMPLE_ASLEEP);
    if ((!watched_is_main(thread) && !is_running) || !registry_reader(registry, thread))
        return;
    thread->finding.had_epoll = has_epoll(thread);
    if (thread->finding.had_epoll && !process_has_own_epoll(thread->program->process)) {
        thread->program->is_forked_copy = true;
        return;
    }
    if (watched_is_main(thread) || thread->finding.had_epoll)
        thread->live->orders.sample_opening = true;
    if (thread->stalling.opening == OPENING_UNSURE && siblings->len == 1 && thread->finding.had_epoll &&
        registry_runtime(registry, thread)->kind == RUNTIME_NATIVE)
        thread->stalling.opening = OPENING_SUSPECT;
}

/* What a sample from outside any turn says of the time before the thread's loop. */
static void see_opening(Registry *registry, Watched *thread, const struct sample_record *sample, Place place)
{
    RuntimeKind runtime = registry_runtime(registry, thread)->kind;
    enum origin origin = thread->identity.origin;
    volatile struct orders *orders = &thread->live->orders;
    bool is_blocked = place == PLACE_LOOP || place == PLACE_HANDLER ||
                      (place == PLACE_STARTUP && thread->stalling.opening != OPENING_STARTUP);
    if (origin == ORIGIN_ATTACH && !thread->program->is_forked_copy && is_blocked) {
        thread->stalling.opening = OPENING_TURN;
        orders->sample_opening = true;
    } else if (place == PLACE_HOUSEKEEPING || place == PLACE_POOL) {
        orders->sample_opening = orders->sample_opening && watched_is_main(thread);
    } else if ((origin == ORIGIN_THREAD && place == PLACE_STARTUP) ||
               (origin == ORIGIN_EXEC && (runtime == RUNTIME_NODE || runtime == RUNTIME_PYTHON))) {
        orders->sample_opening = orders->sample_opening || (sample->flags & SAMPLE_INTRODUCTION);
    }
    /* Just after an exec the runtime may not be mapped yet, and a new thread shows nothing of its job. */
    bool is_too_early =
        origin == ORIGIN_EXEC || (origin == ORIGIN_THREAD && runtime == RUNTIME_NODE && place != PLACE_POOL);
    if (is_too_early && !orders->sample_opening && !sample->head.serial &&
        thread->finding.looks < MAX_LOOKS / 2)
        sampling_ask(thread, sample->head.time_ns + (FIRST_LOOK_GAP_NS << 2 * thread->finding.looks++));
    orders->quiet_threads = runtime != RUNTIME_NODE;
}

void finder_see(Registry *registry, Watched *thread, const struct sample_record *sample,
                const Reading *reading)
{
    Finding *finding = &thread->finding;
    follow_candidate(registry, thread, sample->head.serial);
    bool at_wait = sample->flags & SAMPLE_AT_WAIT;
    /* A loop that was first seen at work is known for certain once it is seen in its wait. */
    bool is_confirmed = finding->ruling == RULING_ACCEPTED && at_wait && reading->place == PLACE_LOOP &&
                        thread->live->candidate.wait.kind == WAIT_EPOLL;
    if (is_confirmed && sample->head.serial == finding->serial) {
        finding->ruling = RULING_CERTAIN;
        thread->live->orders.pinned_serial = finding->serial;
    }
    if (finding->serial && finding->ruling == RULING_UNDECIDED && sample->head.serial == finding->serial) {
        /* A look at the wait itself tells more than any other. */
        if (at_wait || !finding->sighting.at_wait)
            finding->sighting = (Sighting){true,
                                           at_wait,
                                           at_wait && sample_awaits_one_socket(sample),
                                           reading->waits_for_child,
                                           reading->frames_missing,
                                           reading->place};
        thread->live->orders.quiet_threads = registry_runtime(registry, thread)->kind != RUNTIME_NODE;
        finder_review(registry, thread);
    }
    if (thread->stalling.opening != OPENING_NONE &&
        sample->head.serial == thread->live->orders.rejected_serial)
        see_opening(registry, thread, sample, reading->place);
}

bool finder_wants_look(Watched *thread, const Present *present)
{
    Finding *finding = &thread->finding;
    if (!has_loop(&present->thread) || finding->ruling != RULING_UNDECIDED || finding->looks >= MAX_LOOKS ||
        (finding->sighting.at_wait && !finding->sighting.frames_missing) ||
        present->now_ns - finding->looked_ns < FIRST_LOOK_GAP_NS << finding->looks)
        return false;
    finding->looks++;
    finding->looked_ns = present->now_ns;
    return true;
}

void finder_check_parked(Registry *registry, Watched *thread, uint64_t turn_start_ns, uint64_t now_ns)
{
    const Tally *tally = thread->stalling.turn_tally;
    const volatile struct candidate *candidate = &thread->live->candidate;
    bool is_doubtful = !watched_is_main(thread) && thread->finding.ruling != RULING_CERTAIN &&
                       thread->finding.sighting.place != PLACE_LOOP &&
                       (candidate->wait.kind < WAIT_IO_URING || candidate->returns < PROVEN_RETURNS);
    if (is_doubtful && tally && tally_start_ns(tally) == turn_start_ns && tally_sequence(tally)->parked)
        dismiss(registry, thread, now_ns);
}

void finder_part(Registry *registry, Watched *thread)
{
    thread->gone = true;
    finder_review(registry, thread);
    Present present;
    registry_present(registry, thread, &present);
    if (thread->loop_id && thread->stalling.opening != OPENING_NONE)
        end_opening(registry, thread, WAIT_NONE, present.now_ns, &present.times);
    stalls_abandon(registry, thread);
    meter_stop(thread, present.now_ns, false);
}
