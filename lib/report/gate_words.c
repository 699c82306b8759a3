#include "report/gate_words.h"

#include <inttypes.h>
#include <string.h>

#include "model/duration.h"
#include "summary/advice.h"

#define LISTED_GUILTY 5

const char *path_within(const char *path, const char *root)
{
    if (!root || !g_str_has_prefix(path, root))
        return NULL;
    const char *rest = path + strlen(root);
    if (g_str_has_suffix(root, "/"))
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

static char *frame_label_within(const Frame *frame, const char *root)
{
    Frame shown = *frame;
    const char *relative = path_within(frame->file, root);
    shown.file = relative ? relative : frame->file;
    return frame_label(&shown);
}

char *culprit_label_within(const Culprit *culprit, const char *root)
{
    return culprit->frame ? frame_label_within(culprit->frame, root) : culprit_label(culprit);
}

void write_log_text(GString *text, FILE *out)
{
    /* GitHub's runner obeys "::" after a line's indent, and "##[" anywhere; Azure's obeys "##vso[". */
    g_autofree char *plain = g_string_free(text, FALSE);
    g_autoptr(GRegex) command = g_regex_new("(^\\s*:(?=:)|##(?=(vso)?\\[))", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *defused = g_regex_replace(command, plain, -1, 0, "\\1 ", 0, NULL);
    fputs(defused, out);
}

char *judgement_headline(const Judgement *judgement)
{
    guint failed = 0, hung = 0, loops = judgement->loops->len;
    for (guint i = 0; i < loops; i++) {
        failed += g_array_index(judgement->loops, JudgedLoop, i).failed;
        hung += g_array_index(judgement->loops, JudgedLoop, i).hang != NULL;
    }
    if (judgement->outcome == OUTCOME_NO_VERDICT)
        return g_strdup("NO VERDICT: the run is not a whole measurement.");
    if (judgement->outcome == OUTCOME_COMMAND_FAILED)
        return g_strdup("NO VERDICT: a command failed.");
    if (hung > 0)
        return g_strdup_printf("FAILED: %u of %u %s hung.", hung, loops, loops == 1 ? "loop" : "loops");
    g_autofree char *finding =
        failed > 0
            ? g_strdup_printf("FAILED: %u of %u %s over budget", failed, loops, loops == 1 ? "loop" : "loops")
        : judgement->outcome == OUTCOME_FAILED
            ? g_strdup("FAILED: worse than the baseline")
            : g_strdup_printf("PASSED: %u %s within budget", loops, loops == 1 ? "loop" : "loops");
    return g_strdup_printf("%s in %s%s, judged on %s time.", finding,
                           duration_text(judgement->length_ns).text,
                           judgement->under_load ? " under load" : "", judgement->wall ? "wall" : "own");
}

char *judged_loop_label(const JudgedLoop *judged)
{
    const Loop *loop = judged->loop;
    g_autofree char *label = loop_label(loop);
    return loop->tid == loop->pid ? g_strdup_printf("%s (pid %d)", label, loop->pid)
                                  : g_strdup_printf("%s (pid %d, thread %d)", label, loop->pid, loop->tid);
}

char *check_sentence(const Check *check, bool wall)
{
    const Budget *budget = check->budget;
    return g_strdup_printf("%s: %s, %s the budget of %s", budget_name(budget).text,
                           budget_amount(budget, wall ? check->wall : check->own).text,
                           check->over ? "over" : "within", budget_amount(budget, budget->limit).text);
}

static void append_explanation(GString *text, const Stall *stall, const char *root)
{
    g_string_append_printf(text, "\n  cause: %s", cause_phrase(stall->cause));
    if (stall_api(stall))
        g_string_append_printf(text, ", in %s", stall_api(stall));
    if (stall->detail)
        g_string_append_printf(text, " (%s)", stall->detail);
    if (stall_app_caller(stall)) {
        g_autofree char *caller = frame_label_within(stall_app_caller(stall), root);
        g_string_append_printf(text, "\n  called from %s", caller);
    }
    if (stall_advice(stall))
        g_string_append_printf(text, "\n  %s", stall_advice(stall));
}

char *hang_lines(const JudgedLoop *judged, const char *root)
{
    const Stall *stall = judged->hang;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s after %s%s, when the run ended",
                    stall->startup ? "Still in start-up" : "Still blocked",
                    stall->lower_bound ? "at least " : "", duration_text(stall->duration_ns).text);
    if (stall_culprit(stall)) {
        g_autofree char *place = frame_label_within(stall_culprit(stall), root);
        g_string_append_printf(text, "\n  in %s", place);
    }
    append_explanation(text, stall, root);
    return g_string_free(text, FALSE);
}

char *suspect_lines(const Suspect *suspect, const char *root)
{
    g_autofree char *label = culprit_label_within(suspect->culprit, root);
    GString *text = g_string_new(label);
    if (suspect->count == 1)
        g_string_append_printf(text, "\n  1 stall of %s", duration_text(suspect->longest_ns).text);
    else
        g_string_append_printf(text, "\n  %" PRIu64 " stalls, the longest %s, %s in all", suspect->count,
                               duration_text(suspect->longest_ns).text,
                               duration_text(suspect->total_ns).text);
    append_explanation(text, suspect->culprit->longest->stall, root);
    return g_string_free(text, FALSE);
}

char *guilty_lines(const Judgement *judgement, const char *root)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(judgement->suspects->len, LISTED_GUILTY); i++) {
        const Suspect *suspect = &g_array_index(judgement->suspects, Suspect, i);
        if (!suspect->guilty)
            break;
        g_autofree char *lines = suspect_lines(suspect, root);
        g_string_append_printf(text, "%s\n", lines);
    }
    if (text->len == 0)
        g_string_printf(
            text,
            "No stall explains this. Turns shorter than %s have no stack: lower --threshold to see "
            "their lines.\n",
            duration_text(judgement->threshold_ns).text);
    return g_string_free(text, FALSE);
}
