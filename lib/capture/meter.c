#include "capture/meter.h"

#include "model/duration.h"

void meter_start(Registry *registry, Watched *thread, uint64_t start_ns)
{
    Program *program = thread->program;
    ProcessUsage usage;
    registry->loops_metered++;
    thread->meter.running = true;
    thread->meter.until_ns = start_ns;
    if (!program->is_metered && program->process && process_usage(program->process, &usage)) {
        program->is_metered = true;
        program->cpu_ns = usage.cpu_ns;
    }
}

void meter_stop(Watched *thread, uint64_t end_ns, bool drop_rest)
{
    if (!thread->meter.running || thread->meter.end_ns)
        return;
    thread->meter.end_ns = end_ns;
    thread->meter.drops_rest = drop_rest;
}

static void take_counts(Registry *registry, Watched *thread, GArray *const bins[SERIES_COUNT])
{
    Meter *meter = &thread->meter;
    if (!meter->counters && thread->live->counters_index) {
        meter->counters = counter_reader_new(registry->probe, thread->live->counters_index);
        registry->lost.loops += !meter->counters;
    }
    if (meter->counters)
        counter_reader_take(meter->counters, bins);
}

void meter_discard(Registry *registry, Watched *thread)
{
    if (thread->meter.running)
        return;
    take_counts(registry, thread, NULL);
    for (Series series = 0; series < SERIES_COUNT; series++)
        g_array_set_size(thread->meter.extra[series], 0);
}

void meter_add(Watched *thread, Series series, uint64_t duration_ns)
{
    g_array_append_vals(thread->meter.extra[series], &(Bin){duration_ns, 1}, 1);
}

void meter_note_stall(Watched *thread, const Stall *stall)
{
    TurnLength length = {stall->duration_ns, stall_own_ns(stall)};
    if (stall->start_ns == thread->meter.edge_before.start_ns)
        thread->meter.edge_before.length = length;
    if (stall->start_ns == thread->meter.edge.start_ns)
        thread->meter.edge.length = length;
}

/* The start of the turn in progress, or 0. */
static uint64_t open_turn(const Watched *thread, const Present *present, uint64_t end_ns, TurnLength *age)
{
    const struct thread *state = &present->thread;
    uint64_t start_ns = 0, waited_ns = machine_ns(&present->times);
    if (thread->stalling.opening == OPENING_TURN) {
        start_ns = thread->identity.born_ns;
    } else if (is_in_turn(state) && watched_is_accepted(thread, state->candidate.serial)) {
        start_ns = state->progress.turn_start_ns;
        waited_ns -= machine_ns(&state->progress.turn_times);
    }
    if (!start_ns || start_ns >= end_ns || thread->meter.end_ns) {
        *age = (TurnLength){0};
        return 0;
    }
    age->wall_ns = end_ns - start_ns;
    age->own_ns = MIN(present->now_ns - start_ns - waited_ns, age->wall_ns);
    return start_ns;
}

static int shorter_bin_first(gconstpointer a, gconstpointer b)
{
    uint64_t left_ns = ((const Bin *)a)->value_ns, right_ns = ((const Bin *)b)->value_ns;
    return (left_ns > right_ns) - (left_ns < right_ns);
}

void meter_read(Registry *registry, Watched *thread, Interval *interval)
{
    Meter *meter = &thread->meter;
    if (thread->live->short_of_counters)
        meter_stop(thread, interval->end_ns, true);
    LoopInterval *entry = interval_add_loop(interval, thread->loop_id);
    uint64_t end_ns = meter->end_ns ? meter->end_ns : interval->end_ns;
    entry->observed_ns = end_ns > meter->until_ns && !meter->drops_rest ? end_ns - meter->until_ns : 0;
    entry->ended = meter->end_ns != 0;

    /* An open turn that ends while we read must be in the bins, and not be open as well. */
    Present present;
    uint64_t open_ns = 0, was_open_ns = 0;
    registry_present(registry, thread, &present);
    open_ns = open_turn(thread, &present, end_ns, &entry->open);
    do {
        was_open_ns = open_ns;
        take_counts(registry, thread, meter->drops_rest ? NULL : entry->bins);
        registry_present(registry, thread, &present);
        open_ns = open_turn(thread, &present, end_ns, &entry->open);
    } while (open_ns != was_open_ns && was_open_ns);

    for (Series series = 0; series < SERIES_COUNT; series++) {
        g_array_append_vals(entry->bins[series], meter->extra[series]->data, meter->extra[series]->len);
        g_array_set_size(meter->extra[series], 0);
        g_array_sort(entry->bins[series], shorter_bin_first);
    }
    meter->edge_before = meter->edge;
    if (open_ns != meter->edge.start_ns)
        meter->edge = (EdgeTurn){.start_ns = open_ns};
    meter->until_ns = end_ns;
}

void meter_settle(Watched *thread, LoopInterval *entry)
{
    Meter *meter = &thread->meter;
    if (meter->edge_before.start_ns != meter->edge.start_ns)
        entry->carried = meter->edge_before.length;
    if (entry->ended)
        meter->running = false;
}

void meter_read_program(Program *program, Interval *interval)
{
    ProcessUsage usage;
    if (!program->is_metered || !process_usage(program->process, &usage))
        return;
    ProcessInterval entry = program->pool;
    entry.pid = program->identity.pid;
    entry.cpu_ns = usage.cpu_ns > program->cpu_ns ? usage.cpu_ns - program->cpu_ns : 0;
    entry.rss_bytes = usage.rss_bytes;
    entry.pool_saturated_ns = MIN(entry.pool_saturated_ns, interval->end_ns - interval->start_ns);
    g_array_append_val(interval->processes, entry);
    program->cpu_ns = usage.cpu_ns;
    program->pool = (ProcessInterval){.pool_threads = entry.pool_threads};
}
