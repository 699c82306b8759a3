/* The pure parts of a capture: the judge, a sample's cause, and the tally. */
#include <arpa/inet.h>
#include <string.h>

#include "capture/cause.h"
#include "capture/judge.h"
#include "capture/tally.h"
#include "model/duration.h"

#define AT_WAIT(where) .sighting = {.seen = true, .at_wait = true, .place = (where)}
#define NODE .runtime = RUNTIME_NODE, .kind = WAIT_EPOLL
#define PYTHON .runtime = RUNTIME_PYTHON, .has_script_frames = true
#define MAIN_POLL .kind = WAIT_POLL, .is_main_thread = true
#define PROVEN .returns = 8, .age_ns = NS_PER_S

static void test_rulings(void)
{
    static const struct {
        const char *what;
        Case facts;
        Ruling ruling;
    } cases[] = {
        {"Node's loop", {NODE, AT_WAIT(PLACE_LOOP)}, RULING_CERTAIN},
        {"execSync", {NODE, AT_WAIT(PLACE_HANDLER)}, RULING_REJECTED},
        {"execSync at start-up", {NODE, AT_WAIT(PLACE_STARTUP)}, RULING_REJECTED},
        {"Node's own thread", {NODE, AT_WAIT(PLACE_HOUSEKEEPING)}, RULING_REJECTED},
        {"Node, never idle", {NODE, .sighting = {.seen = true, .place = PLACE_HANDLER}}, RULING_CERTAIN},
        {"Go", {.runtime = RUNTIME_GO, .kind = WAIT_EPOLL, PROVEN}, RULING_REJECTED},
        {"asyncio on poll", {PYTHON, .kind = WAIT_POLL, AT_WAIT(PLACE_LOOP)}, RULING_CERTAIN},
        {"a Python socket", {PYTHON, MAIN_POLL, PROVEN, .sighting.one_socket = true}, RULING_REJECTED},
        {"a selector for one wait", {PYTHON, .kind = WAIT_EPOLL, .returns = 1}, RULING_UNDECIDED},
        {"any epoll", {.kind = WAIT_EPOLL}, RULING_ACCEPTED},
        {"a ring that is only flushed", {.kind = WAIT_IO_URING, .returns = 1}, RULING_UNDECIDED},
        {"one poll", {MAIN_POLL}, RULING_UNDECIDED},
        {"a second poll", {MAIN_POLL, .returns = 1}, RULING_ACCEPTED},
        {"a side thread's", {.kind = WAIT_POLL, .returns = 1}, RULING_UNDECIDED},
        {"a passing tool's", {MAIN_POLL, .is_newcomer = true, .returns = 50}, RULING_UNDECIDED},
        {"a lasting child's", {MAIN_POLL, .is_newcomer = true, PROVEN}, RULING_ACCEPTED},
        {"a shell's", {MAIN_POLL, .is_shell = true, .found_asleep = true}, RULING_REJECTED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (judge(&cases[i].facts) != cases[i].ruling)
            g_test_fail_printf("%s: ruling %d", cases[i].what, judge(&cases[i].facts));
}

static void assert_cause(const struct sample_record *sample, Cause cause, const char *detail)
{
    g_autofree char *found = NULL;
    g_assert_cmpstr(cause_names[cause_of_sample(sample, &(Reading){0}, &found)], ==, cause_names[cause]);
    g_assert_cmpstr(found, ==, detail);
}

static void test_causes_outside_a_known_call(void)
{
    assert_cause(&(struct sample_record){.syscall = -1}, CAUSE_CPU, NULL);
    assert_cause(&(struct sample_record){.syscall = -1, .flags = SAMPLE_ASLEEP}, CAUSE_PAGING, "page fault");
    assert_cause(&(struct sample_record){.syscall = 9999, .flags = SAMPLE_ASLEEP}, CAUSE_UNKNOWN,
                 "syscall 9999");
}

static void test_a_descriptor_decides_the_cause(void)
{
    struct sample_record sample = {
        .syscall = SYSCALL_read,
        .subject = {.kind = SUBJECT_FILE, .whole = true, .text = "menu\033\0srv", .length = 10},
    };
    g_autofree char *detail = NULL;
    g_assert_cmpint(cause_of_sample(&sample, &(Reading){0}, &detail), ==, CAUSE_FILE);
    g_assert_true(g_str_has_prefix(detail, "read /srv/menu") && !strchr(detail, '\033'));

    sample.subject = (struct subject){
        .kind = SUBJECT_SOCKET, .family = AF_INET, .port = htons(5432), .address = {127, 0, 0, 1}};
    assert_cause(&sample, CAUSE_CPU, NULL);
    sample.flags = SAMPLE_ASLEEP;
    assert_cause(&sample, CAUSE_NETWORK, "read 127.0.0.1:5432");

    sample.syscall = SYSCALL_ppoll;
    assert_cause(&(struct sample_record){.syscall = SYSCALL_ppoll, .flags = SAMPLE_ASLEEP}, CAUSE_SLEEP,
                 "ppoll");
    sample.arguments[1] = 2;
    assert_cause(&sample, CAUSE_NETWORK, "ppoll");
}

static struct times times_ms(uint64_t cpu_ms, uint64_t sleep_ms, uint64_t runqueue_ms)
{
    return (struct times){{[ACTIVITY_CPU] = cpu_ms * NS_PER_MS,
                           [ACTIVITY_SAMPLED_SLEEP] = sleep_ms * NS_PER_MS,
                           [ACTIVITY_RUNQUEUE] = runqueue_ms * NS_PER_MS}};
}

/* The function "runtime" is the system's, and "asleep" waits for a lock. */
static void add_sample(Tally *tally, const char *function, struct times times)
{
    bool asleep = g_str_equal(function, "asleep");
    g_autoptr(Frame) frame =
        frame_new(&(Frame){.function = function,
                           .file = "app.js",
                           .owner = g_str_equal(function, "runtime") ? OWNER_SYSTEM : OWNER_APP});
    g_auto(Reading) reading = {.stack = stack_new(&frame, 1), .api = g_strconcat(function, "Sync", NULL)};
    struct sample_record sample = {
        .head.times = times, .flags = asleep ? SAMPLE_ASLEEP : 0, .syscall = asleep ? SYSCALL_futex : -1};
    tally_add(tally, &sample, &reading);
}

static Stall *explain(const Tally *tally, struct times end)
{
    Stall *stall = stall_new();
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        stall->duration_ns += end.ns[activity];
    tally_explain(tally, &end, &(struct circumstances){0}, stall);
    return stall;
}

static void test_one_long_sleep_outweighs_many_samples(void)
{
    g_autoptr(Tally) tally = tally_new(0, &(struct times){0}, false);
    for (uint64_t ms = 4; ms <= 40; ms += 4)
        add_sample(tally, "spin", times_ms(ms, 0, 0));
    add_sample(tally, "asleep", times_ms(41, 0, 0));
    g_autoptr(Stall) stall = explain(tally, times_ms(42, 50, 3));
    g_assert_cmpint(stall->cause, ==, CAUSE_LOCK);
    g_assert_cmpstr(stall_culprit(stall)->function, ==, "asleep");
    g_assert_cmpuint(stall->time_ns[CAUSE_CPU], ==, 42 * NS_PER_MS);
    g_assert_cmpuint(stall->time_ns[CAUSE_LOCK], ==, 50 * NS_PER_MS);
    g_assert_cmpuint(stall->time_ns[CAUSE_UNKNOWN], ==, 0);
}

static void test_a_bystander_is_not_blamed(void)
{
    g_autoptr(Tally) tally = tally_new(0, &(struct times){0}, false);
    for (uint64_t ms = 4; ms <= 100; ms += 4)
        add_sample(tally, ms == 40 ? "spin" : "runtime", times_ms(ms, 0, 0));
    g_autoptr(Stall) stall = explain(tally, times_ms(100, 0, 0));
    g_assert_null(stall_culprit(stall));
}

static void test_the_machines_stall_keeps_its_line_and_hides_it(void)
{
    g_autoptr(Tally) tally = tally_new(0, &(struct times){0}, false);
    add_sample(tally, "spin", times_ms(20, 0, 0));
    g_autoptr(Stall) stall = explain(tally, times_ms(30, 0, 100));
    g_assert_cmpint(stall->cause, ==, CAUSE_RUNQUEUE);
    g_assert_null(stall_culprit(stall));
    g_assert_null(stall_api(stall));
    stall->cause = CAUSE_CPU;
    g_assert_cmpstr(stall_culprit(stall)->function, ==, "spin");
    g_assert_cmpstr(stall_api(stall), ==, "spinSync");
}

static void test_time_found_stolen_leaves_its_sample(void)
{
    g_autoptr(Tally) tally = tally_new(0, &(struct times){0}, false);
    add_sample(tally, "spin", times_ms(51, 0, 0));
    g_autoptr(Stall) stall = explain(tally, times_ms(2, 0, 50));
    g_assert_cmpuint(stall_own_ns(stall), ==, 2 * NS_PER_MS);
    g_assert_cmpuint(g_array_index(stall->profile, WeightedStack, 0).weight_ns, ==, 2 * NS_PER_MS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/judge/rulings", test_rulings);
    g_test_add_func("/cause/outside-a-known-call", test_causes_outside_a_known_call);
    g_test_add_func("/cause/descriptor", test_a_descriptor_decides_the_cause);
    g_test_add_func("/tally/long-sleep", test_one_long_sleep_outweighs_many_samples);
    g_test_add_func("/tally/bystander", test_a_bystander_is_not_blamed);
    g_test_add_func("/tally/machine", test_the_machines_stall_keeps_its_line_and_hides_it);
    g_test_add_func("/tally/stolen", test_time_found_stolen_leaves_its_sample);
    return g_test_run();
}
