/* Writes a made-up recording to standard output through the real writer, the same bytes on every run.
 *
 *   synthesize rich     a minute of five loops: every cause and frame kind, hostile names, a hang at the end
 *   synthesize day [N]  N days of one busy loop, with 10,000 stalls a day
 *   synthesize loops    five minutes of 256 loops in 64 processes
 *   synthesize storm    five minutes of 256 loops, with 100,000 stalls
 *   synthesize healthy  ten seconds of one loop, with no stall
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "histogram/bucket.h"
#include "model/duration.h"
#include "recording/writer.h"
#include "tests/bench/scenes.h"

#define START_NS (8000 * NS_PER_S)
#define START_WALL_NS INT64_C(1767268800000000000) /* 2026-01-01 12:00 UTC */
#define THRESHOLD_NS (10 * NS_PER_MS)
#define KERNEL_BITS 5
#define FIRST_BUCKET 224 /* 2 us */
#define BUCKETS 384      /* up to 8 ms */

typedef struct {
    const char *name;
    guint seconds, loops, loops_per_process;
    bool is_rich;
    double stalls_per_s; /* for each loop */
    double longest_ms;
} Plan;

typedef struct {
    uint32_t id;
    Runtime runtime;
    Stall *next; /* the stall that is under way or comes next, or NULL */
    guint made;
} SimulatedLoop;

typedef struct {
    Plan plan;
    RecordingWriter *writer;
    GRand *random;
    double turns_per_s[BUCKETS];
} Simulation;

static void emit(const Simulation *simulation, const Event *event)
{
    g_autoptr(GError) error = NULL;
    if (!recording_writer_add(simulation->writer, event, &error)) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

static int32_t pid_of(const Plan *plan, guint index)
{
    return 4242 + (int32_t)(index / plan->loops_per_process * 10);
}

static uint64_t end_of(const Stall *stall)
{
    return stall->start_ns + stall->duration_ns;
}

/* One stall in each equal slot of time, so that their number is exact. */
static void plan_stall(const Simulation *simulation, SimulatedLoop *loop)
{
    const Plan *plan = &simulation->plan;
    g_clear_pointer(&loop->next, stall_unref);
    double rate = plan->is_rich && loop->id > 1 ? 0.1 * (loop->id != 2) : plan->stalls_per_s;
    guint total = (guint)(rate * plan->seconds + 0.5);
    if (loop->made >= total)
        return;
    double slot_ns = 1e9 * plan->seconds / total, chance = g_rand_double(simulation->random);
    double duration_ns = 11e6 * pow(plan->longest_ms / 11, chance * chance);
    double start_ns = slot_ns * loop->made + (slot_ns - duration_ns) * g_rand_double(simulation->random);
    if (plan->is_rich && loop->id == 5 && loop->made + 1 == total) {
        start_ns = 1e9 * (plan->seconds - 4.2);
        duration_ns = 1e11;
    }
    guint variant = plan->is_rich ? 0 : (guint)g_rand_int_range(simulation->random, 0, 20);
    loop->next = scene_stall(loop->runtime, loop->made++, variant, (uint64_t)duration_ns);
    loop->next->loop_id = loop->id;
    loop->next->start_ns = START_NS + (uint64_t)start_ns;
}

static int compare_bins(gconstpointer a, gconstpointer b)
{
    uint64_t left = ((const Bin *)a)->value_ns, right = ((const Bin *)b)->value_ns;
    return (left > right) - (left < right);
}

static void add_bin(LoopInterval *entry, Series series, uint64_t value_ns, uint64_t count)
{
    Bin bin = {value_ns, count};
    g_array_append_val(entry->bins[series], bin);
}

static void add_short_turns(const Simulation *simulation, LoopInterval *entry, double load)
{
    for (guint i = 0; i < BUCKETS; i++) {
        double chance = g_rand_double(simulation->random);
        uint64_t count = (uint64_t)(simulation->turns_per_s[i] * load + chance);
        uint64_t value_ns = looplag_bucket_floor(FIRST_BUCKET + i, KERNEL_BITS);
        value_ns += (uint64_t)((double)value_ns * chance / 64);
        if (count > 0) {
            add_bin(entry, SERIES_TURN, value_ns, count);
            add_bin(entry, SERIES_OWN_TURN, value_ns - value_ns / 40, count);
        }
    }
    for (guint timer = 0; timer < 10 * load; timer++)
        add_bin(entry, SERIES_TIMER_LATE, (uint64_t)g_rand_int_range(simulation->random, 50000, 1100000), 1);
}

static TurnLength length_of(const Stall *stall)
{
    return (TurnLength){stall->duration_ns, stall_own_ns(stall)};
}

static void simulate_loop(const Simulation *simulation, SimulatedLoop *loop, Interval *interval)
{
    LoopInterval *entry = interval_add_loop(interval, loop->id);
    entry->observed_ns = interval->end_ns - interval->start_ns;
    uint64_t stalled_ns = 0;
    for (; loop->next && end_of(loop->next) <= interval->end_ns; plan_stall(simulation, loop)) {
        emit(simulation, &(Event){.kind = EVENT_STALL, .stall = loop->next});
        add_bin(entry, SERIES_TURN, loop->next->duration_ns, 1);
        add_bin(entry, SERIES_OWN_TURN, stall_own_ns(loop->next), 1);
        add_bin(entry, SERIES_TIMER_LATE, loop->next->duration_ns / 2, 1);
        stalled_ns += end_of(loop->next) - MAX(loop->next->start_ns, interval->start_ns);
        if (loop->next->start_ns < interval->start_ns)
            entry->carried = length_of(loop->next);
    }
    if (loop->next && loop->next->start_ns < interval->end_ns) {
        g_autoptr(Stall) so_far =
            scene_stall(loop->runtime, loop->made - 1, 0, interval->end_ns - loop->next->start_ns);
        so_far->loop_id = loop->id;
        so_far->start_ns = loop->next->start_ns;
        so_far->ongoing = true;
        entry->open = length_of(so_far);
        stalled_ns += MIN(so_far->duration_ns, entry->observed_ns);
        if (so_far->duration_ns > 10 * THRESHOLD_NS)
            emit(simulation, &(Event){.kind = EVENT_STALL, .stall = so_far});
    }
    double wave = 1 + 0.4 * sin((double)interval->start_ns / 7e9 + loop->id);
    add_short_turns(simulation, entry, wave * (1 - share_of(stalled_ns, entry->observed_ns)));
    for (Series series = 0; series < SERIES_COUNT; series++)
        g_array_sort(entry->bins[series], compare_bins);
}

static void simulate_process(const Simulation *simulation, guint index, guint second, Interval *interval)
{
    ProcessInterval process = {
        .pid = pid_of(&simulation->plan, index),
        .cpu_ns = (uint64_t)g_rand_int_range(simulation->random, 250, 480) * NS_PER_MS,
        .rss_bytes = (UINT64_C(90) << 20) + (second % 40) * (UINT64_C(3) << 19),
    };
    if (!simulation->plan.is_rich || index < 2) {
        bool is_saturated = simulation->plan.is_rich && index == 1;
        process.pool_threads = 4;
        process.pool_saturated_ns = is_saturated ? 870 * NS_PER_MS : 0;
        process.pool_busy_ns[POOL_FS] = (uint64_t)g_rand_int_range(simulation->random, 1000000, 40000000);
        process.pool_busy_ns[POOL_CRYPTO] = is_saturated ? 3700 * NS_PER_MS : 0;
    }
    g_array_append_val(interval->processes, process);
}

static void begin_loop(const Simulation *simulation, SimulatedLoop *loop, guint index)
{
    static const char *const names[RUNTIME_COUNT][3] = {
        [RUNTIME_NODE] = {"node", "server.js", "node 22.11.0"},
        [RUNTIME_HOSTILE] = {"node", "<b>\"w;x\"::\xE6\x97\xA5.js", "node 20.18.0"},
        [RUNTIME_PYTHON] = {"python3", "app.py", "python 3.12.1"},
        [RUNTIME_NATIVE] = {"redis-server", "", "native"},
    };
    static const Runtime rich[] = {RUNTIME_NODE, RUNTIME_NODE, RUNTIME_HOSTILE, RUNTIME_NATIVE,
                                   RUNTIME_PYTHON};
    const Plan *plan = &simulation->plan;
    *loop = (SimulatedLoop){.id = index + 1, .runtime = plan->is_rich ? rich[index] : RUNTIME_NODE};
    g_auto(Event) event = event_new(EVENT_LOOP);
    *event.loop = (Loop){
        .id = loop->id,
        .pid = pid_of(plan, index),
        .tid = pid_of(plan, index) + (int32_t)(index % plan->loops_per_process),
        .parent_pid = 4000,
        .start_ns = START_NS,
        .program = g_strdup(names[loop->runtime][0]),
        .script = g_strdup(names[loop->runtime][1]),
        .runtime = g_strdup(names[loop->runtime][2]),
        .wait = g_strdup("epoll"),
    };
    emit(simulation, &event);
    plan_stall(simulation, loop);
}

/* The events that only the rich recording has. */
static void emit_extras(const Simulation *simulation, const Interval *interval, guint second)
{
    g_autoptr(Stall) stall = scene_stall(RUNTIME_NODE, second % 2, 0, 280 * NS_PER_MS);
    BusyProfile busy = {1, interval->start_ns, interval->end_ns, stall->profile};
    emit(simulation, &(Event){.kind = EVENT_PROFILE, .profile = &busy});
    if (second == 5 || second == 50)
        emit(simulation,
             &(Event){.kind = EVENT_MARK,
                      .mark = {second == 5 ? MARK_LOAD_START : MARK_LOAD_END, interval->start_ns}});
    if (second > 0)
        return;
    stall->loop_id = 2;
    stall->start_ns = START_NS;
    stall->startup = true;
    stall->phase = PHASE_STARTUP;
    emit(simulation, &(Event){.kind = EVENT_STALL, .stall = stall});
    char text[] = "this node has no symbols, so its stacks have no JavaScript frames. Use an official build.";
    emit(simulation,
         &(Event){.kind = EVENT_NOTICE, .notice = &(Notice){NOTICE_NO_SCRIPT_FRAMES, 4252, text}});
}

static void simulate(const Simulation *simulation)
{
    const Plan *plan = &simulation->plan;
    char kernel[] = "6.1.0", hook[] = "fentry";
    Run run = {START_NS, START_WALL_NS, THRESHOLD_NS, plan->is_rich, plan->is_rich, kernel, hook};
    emit(simulation, &(Event){.kind = EVENT_RUN, .run = &run});
    g_autofree SimulatedLoop *loops = g_new(SimulatedLoop, plan->loops);
    for (guint i = 0; i < plan->loops; i++)
        begin_loop(simulation, &loops[i], i);
    for (guint second = 0; second < plan->seconds; second++) {
        g_auto(Event) event = event_new(EVENT_INTERVAL);
        Interval *interval = event.interval;
        interval->start_ns = START_NS + second * NS_PER_S;
        interval->end_ns = interval->start_ns + NS_PER_S;
        interval->end_wall_ns = START_WALL_NS + (int64_t)(interval->end_ns - START_NS);
        interval->lost.samples = plan->is_rich && second == 30 ? 3 : 0;
        if (plan->is_rich)
            emit_extras(simulation, interval, second);
        for (guint i = 0; i < plan->loops; i++) {
            simulate_loop(simulation, &loops[i], interval);
            if (i % plan->loops_per_process == 0)
                simulate_process(simulation, i, second, interval);
        }
        emit(simulation, &event);
    }
    for (guint i = 0; i < plan->loops; i++)
        stall_unref(loops[i].next);
    emit(simulation,
         &(Event){.kind = EVENT_END, .end = {END_STOPPED, START_NS + plan->seconds * NS_PER_S, 0}});
}

int main(int argc, char **argv)
{
    static const Plan plans[] = {
        {"rich", 60, 5, 1, true, 0.6, 1400},      {"day", 86400, 1, 1, false, 10000.0 / 86400, 2000},
        {"loops", 300, 256, 4, false, 0.01, 300}, {"storm", 300, 256, 4, false, 391.0 / 300, 300},
        {"healthy", 10, 1, 1, false, 0, 0},
    };
    Simulation simulation = {0};
    for (size_t i = 0; argc > 1 && i < G_N_ELEMENTS(plans); i++)
        if (strcmp(argv[1], plans[i].name) == 0)
            simulation.plan = plans[i];
    guint64 times = 1;
    if (!simulation.plan.name ||
        (argc > 2 && !g_ascii_string_to_unsigned(argv[2], 10, 1, 100, &times, NULL))) {
        fputs("usage: synthesize rich|day|loops|storm|healthy [TIMES]\n", stderr);
        return 2;
    }
    simulation.plan.seconds *= (guint)times;
    /* 2,000 turns a second, log-normal around 0.1 ms. */
    for (guint i = 0; i < BUCKETS; i++) {
        double low = log((double)looplag_bucket_floor(FIRST_BUCKET + i, KERNEL_BITS) / 1e5);
        double high = log((double)looplag_bucket_floor(FIRST_BUCKET + i + 1, KERNEL_BITS) / 1e5);
        simulation.turns_per_s[i] = 1000 * (erf(high / 1.27) - erf(low / 1.27));
    }
    g_autoptr(RecordingWriter) writer = recording_writer_new(stdout, "standard output");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    simulation.writer = writer;
    simulation.random = random;
    simulate(&simulation);
    return 0;
}
