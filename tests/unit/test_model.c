#include "model/duration.h"
#include "model/error.h"
#include "model/stall.h"
#include "model/text.h"

static void durations_parse_as_people_type_them(void)
{
    static const struct {
        const char *text;
        uint64_t ns;
    } cases[] = {{"500us", 500000},    {"10ms", 10000000},   {" 10 MS ", 10000000},
                 {"1.5s", 1500000000}, {"2m", 120000000000}, {".1ms", 100000}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t ns = 0;
        g_assert_true(duration_parse(cases[i].text, &ns, NULL));
        g_assert_cmpuint(ns, ==, cases[i].ns);
    }
}

static void malformed_durations_are_refused(void)
{
    static const char *const cases[] = {"",      "10",   "ms",     "-1s",  "1e3s",
                                        "0x10s", "1,5s", "1.2.3s", "nans", "999999h"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        uint64_t ns = 0;
        g_assert_false(duration_parse(cases[i], &ns, &error));
        g_assert_error(error, LOOPLAG_ERROR, LOOPLAG_ERROR_INPUT);
    }
}

static void durations_read_well(void)
{
    g_assert_cmpstr(duration_text(0).text, ==, "0");
    g_assert_cmpstr(duration_text(40000).text, ==, "0.04 ms");
    g_assert_cmpstr(duration_text(312400000).text, ==, "312 ms");
    g_assert_cmpstr(duration_text(999900000).text, ==, "1.00 s");
    g_assert_cmpstr(duration_text(125 * NS_PER_S).text, ==, "2m 05s");
}

static void text_cannot_drive_a_terminal(void)
{
    g_autofree char *text = text_printable("a\033[2Jb\n\xff\xc2\x9b世");
    g_assert_cmpstr(text, ==, "a\uFFFD[2Jb\uFFFD\uFFFD\uFFFD世");
}

static void a_dependency_is_blamed_with_its_caller(void)
{
    g_autoptr(Frame) runtime = frame_new(&(Frame){.function = "parse", .file = ""});
    g_autoptr(Frame) library =
        frame_new(&(Frame){.function = "load", .file = "y.js", .owner = OWNER_DEPENDENCY});
    g_autoptr(Frame) app = frame_new(&(Frame){.function = "menu", .file = "app.js", .owner = OWNER_APP});
    g_autoptr(Stack) through_library = stack_new((Frame *[]){runtime, library, app}, 3);
    g_autoptr(Stack) direct = stack_new((Frame *[]){runtime, app, library}, 3);
    g_assert_true(stack_culprit(through_library) == library);
    g_assert_true(stack_app_caller(through_library) == app);
    g_assert_true(stack_culprit(direct) == app);
    g_assert_null(stack_app_caller(direct));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/duration/parse", durations_parse_as_people_type_them);
    g_test_add_func("/duration/malformed", malformed_durations_are_refused);
    g_test_add_func("/duration/text", durations_read_well);
    g_test_add_func("/text/printable", text_cannot_drive_a_terminal);
    g_test_add_func("/stack/culprit", a_dependency_is_blamed_with_its_caller);
    return g_test_run();
}
