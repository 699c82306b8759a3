#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "model/duration.h"
#include "model/error.h"
#include "summary/budget.h"

static Rules *read_rules(const char *text, gssize length, GError **error)
{
    g_autofree char *path = NULL;
    close(g_file_open_tmp("budgets-XXXXXX", &path, NULL));
    g_assert_true(g_file_set_contents_full(path, text, length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(Rules) rules = rules_new();
    bool was_read = rules_read_file(rules, path, error);
    g_unlink(path);
    return was_read ? g_steal_pointer(&rules) : NULL;
}

static char *describe(const Rules *rules)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < rules->budgets->len; i++) {
        const Budget *budget = &g_array_index(rules->budgets, Budget, i);
        g_string_append_printf(text, "%s %s|", budget_name(budget).text,
                               budget_amount(budget, budget->limit).text);
    }
    for (guint i = 0; i < rules->ignore->len; i++)
        g_string_append_printf(text, "-%s|", (const char *)rules->ignore->pdata[i]);
    g_string_append_printf(text, "%s %s", rules->wall ? "wall" : "own", duration_text(rules->warmup_ns).text);
    return g_string_free(text, FALSE);
}

static void test_a_file_as_people_type_it(void)
{
    static const char *const spellings[] = {
        "[budget]\np99=10ms\np99.9=30ms\nmax=50ms\nstalls=3\nutilization=70%\nwall=true\nwarmup=2s\nignore=a;"
        "b/*\n",
        "\xEF\xBB\xBF[ Budgets ]\r\n\r\n  MAX = 50 MS \r\nP999\t=\t30ms\r\nP99 =\u00A00.01s\rStalls = 3\r\n"
        "Utilization = 70 %\r\nWall = Yes\r\nWarmUp = 2S\r\nIgnore = a , b/* ,",
        "# no section\n; nor this\nignore = 'a'\nignore = \"./b/*\"  # why\np99 = 1s\np99 = 10ms # the last "
        "holds\n"
        "p99.90 = 30ms\nmax = 50ms\nstalls = 3\nutilization = 70.0%\nwall = 1\nwarmup = 2000ms\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Rules) rules = read_rules(spellings[i], -1, &error);
        g_assert_no_error(error);
        g_autofree char *described = describe(rules);
        g_assert_cmpstr(
            described, ==,
            "p99 delay 10.0 ms|p99.9 delay 30.0 ms|longest turn 50.0 ms|stalls 3|utilization 70.0%|"
            "-a|-b/*|wall 2.00 s");
    }
}

static void assert_refused(const char *text, gssize length, const char *complaint)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Rules) rules = read_rules(text, length, &error);
    g_assert_null(rules);
    g_assert_error(error, LOOPLAG_ERROR, LOOPLAG_ERROR_INPUT);
    if (!strstr(error->message, complaint))
        g_test_fail_printf("'%s' lacks '%s'", error->message, complaint);
}

static void test_mistakes_are_named(void)
{
    assert_refused("p99 = 10ms\nmaks = 5ms\n", -1, "line 2: 'maks' is not a key");
    assert_refused("max[de] = 5ms\n", -1, "'max[de]' is not a key");
    assert_refused("p100 = 5ms\n", -1, "'p100' is not a key");
    assert_refused("[staging]\nmax = 5ms\n", -1, "'[staging]' is not a known section");
    assert_refused("max: 5ms\n", -1, "Write KEY = VALUE");
    assert_refused("max = 50\n", -1, "'50' is not a duration");
    assert_refused("max =\n", -1, "is not a duration");
    assert_refused("stalls = -1\n", -1, "not a number of stalls");
    assert_refused("utilization = 0.7\n", -1, "not a utilization");
    assert_refused("utilization = 101%\n", -1, "not a utilization");
    assert_refused("wall = maybe\n", -1, "true or false");
    assert_refused("\xFF\xFEm\0a\0x\0", 8, "Save it as UTF-8");
    g_autofree char *huge = g_strnfill(BUDGET_FILE_MAX_BYTES + 1, '\n');
    assert_refused(huge, -1, "larger than 256 KiB");
}

static bool ignores(const char *pattern, FramePrecision precision)
{
    g_autoptr(Rules) rules = rules_new();
    g_assert_true(rules_set(rules, "ignore", pattern, NULL));
    g_autoptr(Frame) inner = frame_new(&(Frame){.function = "Parser.parse",
                                                .file = "/srv/app/node_modules/yaml/index.js",
                                                .owner = OWNER_DEPENDENCY,
                                                .precision = precision});
    g_autoptr(Frame) caller =
        frame_new(&(Frame){.function = "loadMenu", .file = "/srv/app/src/menu.js", .owner = OWNER_APP});
    g_autoptr(Frame) outer =
        frame_new(&(Frame){.function = "route", .file = "/srv/app/app.js", .owner = OWNER_APP});
    g_autoptr(Stall) stall = stall_new();
    WeightedStack heaviest = {stack_new((Frame *[]){inner, caller, outer}, 3), 1};
    g_array_append_val(stall->profile, heaviest);
    stall->blamed = true;
    return rules_ignore_stall(rules, stall);
}

static void test_ignore_patterns(void)
{
    static const char *const matching[] = {"Parser.parse", "parse",       "load*",
                                           "menu.js",      "src/menu.js", "node_modules/yaml/*"};
    static const char *const others[] = {"route", "app.js", "enu.js", "Menu", "loadmenu", "js"};
    for (size_t i = 0; i < G_N_ELEMENTS(matching); i++)
        g_assert_true(ignores(matching[i], PRECISION_LINE));
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_false(ignores(others[i], PRECISION_LINE));
    g_assert_false(ignores("parse", PRECISION_UNRESOLVED));
}

static bool is_judged(const Rules *rules, const char *program, const char *script)
{
    return !rules_exemption(rules, &(Loop){.program = (char *)program, .script = (char *)script});
}

static void test_which_loops_are_judged(void)
{
    g_autoptr(Rules) rules = rules_new();
    static const char *const managers[] = {"npm",  "npm-cli.js", "npx-cli.js",     "yarn.js",
                                           "pnpm", "pnpm.cjs",   "yarn-4.1.0.cjs", "npm run start"};
    for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
        g_assert_false(is_judged(rules, "node", managers[i]));
        g_assert_false(is_judged(rules, managers[i], ""));
    }
    g_assert_true(is_judged(rules, "node", "npm-registry.js"));
    g_assert_true(is_judged(rules, "node", "my-yarn.js"));
    g_assert_true(rules_set(rules, "only", "*.test.js, npm-cli.js", NULL));
    g_assert_true(is_judged(rules, "node", "menu.test.js"));
    g_assert_true(is_judged(rules, "node", "npm-cli.js"));
    g_assert_false(is_judged(rules, "node", "server.js"));
}

static void test_threshold_follows_max_unless_stalls_are_counted(void)
{
    g_autoptr(Rules) rules = rules_new();
    g_assert_true(rules_set(rules, "max", "4ms", NULL));
    g_assert_cmpuint(rules_threshold_ns(rules, 10 * NS_PER_MS), ==, 4 * NS_PER_MS);
    g_assert_cmpuint(rules_threshold_ns(rules, 2 * NS_PER_MS), ==, 2 * NS_PER_MS);
    g_assert_true(rules_set(rules, "stalls", "0", NULL));
    g_assert_cmpuint(rules_threshold_ns(rules, 10 * NS_PER_MS), ==, 10 * NS_PER_MS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/budget/file-spellings", test_a_file_as_people_type_it);
    g_test_add_func("/budget/file-mistakes", test_mistakes_are_named);
    g_test_add_func("/budget/ignore", test_ignore_patterns);
    g_test_add_func("/budget/judged-loops", test_which_loops_are_judged);
    g_test_add_func("/budget/threshold", test_threshold_follows_max_unless_stalls_are_counted);
    return g_test_run();
}
