#include <string.h>

#include "summary/advice.h"

static Stall *stall_in(FrameKind kind, Cause cause, const char *api)
{
    g_autoptr(Frame) frame =
        frame_new(&(Frame){.function = "handle", .file = "/srv/app", .kind = kind, .owner = OWNER_APP});
    Stall *stall = stall_new();
    g_array_append_vals(stall->profile, &(WeightedStack){stack_new(&frame, 1), 1}, 1);
    stall->blamed = true;
    stall->cause = cause;
    stall->api = g_strdup(api);
    return stall;
}

static void assert_advice(const Stall *stall, const char *words)
{
    const char *advice = stall_advice(stall);
    if (!words || !advice || !strstr(advice, words))
        g_assert_cmpstr(advice, ==, words);
}

static void test_table(void)
{
    static const struct {
        const char *api, *words;
        FrameKind kind;
        Cause cause;
    } cases[] = {
        {"fs.readFileSync", "fs.promises.readFile instead", FRAME_JS, CAUSE_FILE},
        {"fs.readSync", "fs.read instead", FRAME_JS, CAUSE_FILE},
        {"fs.existsSync", "fs.promises.access", FRAME_JS, CAUSE_FILE},
        {"fs.lchmodSync", "without Sync", FRAME_JS, CAUSE_FILE},
        {"RegExp.exec", "backtracking", FRAME_JS, CAUSE_CPU},
        {"JSON.parse", "Allocate less", FRAME_JS, CAUSE_GC},
        {"JSON.parse", "waited for a CPU", FRAME_JS, CAUSE_RUNQUEUE},
        {NULL, "setImmediate", FRAME_JS, CAUSE_CPU},
        {NULL, "asyncio.sleep(0)", FRAME_PYTHON, CAUSE_CPU},
        {"re.match", "backtracking", FRAME_PYTHON, CAUSE_CPU},
        {"requests.get", "asyncio library", FRAME_PYTHON, CAUSE_NETWORK},
        {"usleep", NULL, FRAME_NATIVE, CAUSE_SLEEP},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Stall) stall = stall_in(cases[i].kind, cases[i].cause, cases[i].api);
        assert_advice(stall, cases[i].words);
    }
}

static void test_chunks_are_no_cure_for_starvation_or_start_up(void)
{
    g_autoptr(Stall) stall = stall_in(FRAME_JS, CAUSE_CPU, NULL);
    stall->startup = true;
    assert_advice(stall, NULL);
    stall->startup = false;
    stall->pattern = PATTERN_NEXTTICK_STARVATION;
    assert_advice(stall, "process.nextTick");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/advice/table", test_table);
    g_test_add_func("/advice/starvation-and-start-up", test_chunks_are_no_cure_for_starvation_or_start_up);
    return g_test_run();
}
