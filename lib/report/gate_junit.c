/* JUnit XML: a test case for each budget of each loop. Names hold no process id, so that a CI system can
 * follow a case from one build to the next. */
#include "model/duration.h"
#include "report/gate_words.h"

typedef enum { RESULT_PASS, RESULT_FAILURE, RESULT_ERROR, RESULT_SKIPPED, RESULT_COUNT } Result;

typedef struct {
    GString *cases;
    guint counts[RESULT_COUNT];
} Suite;

static void add_case(Suite *suite, const char *group, const char *name, Result result, const char *message,
                     const char *body)
{
    static const char *const elements[] = {NULL, "failure", "error", "skipped"};
    g_autofree char *inside = result == RESULT_PASS
                                  ? g_markup_printf_escaped("<system-out>%s</system-out>", message)
                                  : g_markup_printf_escaped("<%s message=\"%s\">%s</%s>", elements[result],
                                                            message, body, elements[result]);
    g_autofree char *opening =
        g_markup_printf_escaped("<testcase classname=\"%s\" name=\"%s\">", group, name);
    g_string_append_printf(suite->cases, "    %s\n      %s\n    </testcase>\n", opening, inside);
    suite->counts[result]++;
}

static void add_loop(Suite *suite, const Judgement *judgement, const JudgedLoop *judged, const char *group,
                     const char *root)
{
    g_autofree char *guilty = judged->failed ? guilty_lines(judgement, root) : NULL;
    for (guint i = 0; i < judged->checks->len; i++) {
        const Check *check = &g_array_index(judged->checks, Check, i);
        g_autofree char *sentence = check_sentence(check, judgement->wall);
        add_case(suite, group, budget_name(check->budget).text, check->over ? RESULT_FAILURE : RESULT_PASS,
                 sentence, guilty);
    }
    g_autofree char *hang = judged->hang ? hang_lines(judged, root) : NULL;
    add_case(suite, group, "no hang", hang ? RESULT_FAILURE : RESULT_PASS,
             hang ? "the loop hung" : "the loop did not hang", hang);
}

static void add_loops(Suite *suite, const Judgement *judgement, const char *root)
{
    g_autoptr(GHashTable) namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < judgement->loops->len; i++) {
        const JudgedLoop *judged = &g_array_index(judgement->loops, JudgedLoop, i);
        char *label = loop_label(judged->loop);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(namesakes, label)) + 1;
        g_autofree char *group = number == 1 ? g_strdup(label) : g_strdup_printf("%s #%u", label, number);
        g_hash_table_insert(namesakes, label, GUINT_TO_POINTER(number));
        add_loop(suite, judgement, judged, group, root);
    }
}

void gate_write_junit(const Judgement *judgement, const char *root, FILE *out)
{
    g_autoptr(GString) cases = g_string_new(NULL);
    Suite suite = {.cases = cases};
    add_loops(&suite, judgement, root);
    if (judgement->comparison) {
        g_autofree char *diff = diff_text(judgement->comparison, root);
        bool is_worse = judgement->comparison->worse > 0;
        add_case(&suite, "looplag", "baseline", is_worse ? RESULT_FAILURE : RESULT_PASS,
                 is_worse ? "worse than the baseline" : diff, diff);
    }
    for (guint i = 0; i < judgement->exempt->len; i++) {
        const Exempt *exempt = &g_array_index(judgement->exempt, Exempt, i);
        add_case(&suite, exempt->label, "budgets", RESULT_SKIPPED, exempt->reason, "");
    }
    g_autoptr(GString) gaps = g_string_new(NULL);
    for (guint i = 0; i < judgement->gaps->len; i++)
        g_string_append_printf(gaps, "%s\n", (const char *)judgement->gaps->pdata[i]);
    add_case(&suite, "looplag", "whole measurement", gaps->len ? RESULT_ERROR : RESULT_PASS,
             gaps->len ? judgement->gaps->pdata[0] : "nothing that the verdict needs was lost", gaps->str);

    guint tests = 0;
    for (Result result = 0; result < RESULT_COUNT; result++)
        tests += suite.counts[result];
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"looplag\" tests=\"%u\" failures=\"%u\" errors=\"%u\" skipped=\"%u\" "
            "time=\"%.3f\">\n%s  </testsuite>\n</testsuites>\n",
            tests, suite.counts[RESULT_FAILURE], suite.counts[RESULT_ERROR], suite.counts[RESULT_SKIPPED],
            ns_to_ms(judgement->length_ns) / 1000, cases->str);
}
