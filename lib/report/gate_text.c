/* The verdict in a terminal or a job's log. It ends with the headline, which is where people look first. */
#include "model/duration.h"
#include "report/gate_words.h"

#define LISTED_SUSPECTS 5

static void append_indented(GString *text, const char *lines)
{
    g_auto(GStrv) parts = g_strsplit(lines, "\n", -1);
    for (char **line = parts; *line; line++)
        if (**line)
            g_string_append_printf(text, "  %s\n", *line);
}

static void append_loop(GString *text, const JudgedLoop *judged, const char *root)
{
    g_autofree char *label = judged_loop_label(judged);
    g_string_append_printf(text, "%s\n", label);
    if (judged->checks->len > 0)
        g_string_append_printf(text, "  %-14s %9s %10s %10s\n", "", "budget", "own time", "wall time");
    for (guint i = 0; i < judged->checks->len; i++) {
        const Check *check = &g_array_index(judged->checks, Check, i);
        const Budget *budget = check->budget;
        g_string_append_printf(text, "  %-14s %9s %10s %10s  %s\n", budget_name(budget).text,
                               budget_amount(budget, budget->limit).text,
                               budget_amount(budget, check->own).text,
                               budget_amount(budget, check->wall).text, check->over ? "OVER" : "ok");
    }
    if (judged->hang) {
        g_autofree char *lines = hang_lines(judged, root);
        append_indented(text, lines);
    }
    g_string_append_c(text, '\n');
}

static void append_loops(GString *text, const Judgement *judgement, const char *root)
{
    guint unlisted = 0, unlisted_failed = 0;
    for (guint i = 0; i < judgement->loops->len; i++) {
        const JudgedLoop *judged = &g_array_index(judgement->loops, JudgedLoop, i);
        if (i < GATE_LISTED_LOOPS) {
            append_loop(text, judged, root);
        } else {
            unlisted++;
            unlisted_failed += judged->failed;
        }
    }
    if (unlisted > 0)
        g_string_append_printf(text, "And %u more, of which %u failed. --junit lists them all.\n\n", unlisted,
                               unlisted_failed);
}

static void append_suspects(GString *text, const Judgement *judgement, const char *root, const char *title,
                            bool guilty, bool excused)
{
    guint count = 0;
    for (guint i = 0; i < judgement->suspects->len; i++) {
        const Suspect *suspect = &g_array_index(judgement->suspects, Suspect, i);
        if (suspect->guilty != guilty || suspect->culprit->excused != excused || count++ >= LISTED_SUSPECTS)
            continue;
        if (count == 1)
            g_string_append_printf(text, "%s\n", title);
        g_autofree char *lines = suspect_lines(suspect, root);
        append_indented(text, lines);
    }
    if (count > LISTED_SUSPECTS)
        g_string_append_printf(text, "  and %u more\n", count - LISTED_SUSPECTS);
    if (count > 0)
        g_string_append_c(text, '\n');
}

static bool is_unexplained(const Judgement *judgement)
{
    if (judgement->loops->len == 0)
        return false;
    const JudgedLoop *worst = &g_array_index(judgement->loops, JudgedLoop, 0);
    bool has_guilty = judgement->suspects->len > 0 && g_array_index(judgement->suspects, Suspect, 0).guilty;
    return worst->failed && !worst->hang && !has_guilty;
}

static void append_not_judged(GString *text, const Judgement *judgement)
{
    if (judgement->longest_startup) {
        g_autofree char *label = loop_label(judgement->longest_startup->loop);
        g_string_append_printf(text, "Not judged: the start-up of %s, %s.\n", label,
                               duration_text(judgement->longest_startup->stall->duration_ns).text);
    }
    for (guint i = 0; i < judgement->exempt->len; i++) {
        const Exempt *exempt = &g_array_index(judgement->exempt, Exempt, i);
        g_string_append_printf(text, "Not judged: %s, %s", exempt->label, exempt->reason);
        if (exempt->loops > 1)
            g_string_append_printf(text, " (%u loops)", exempt->loops);
        g_string_append(text, ".\n");
    }
}

void gate_write_text(const Judgement *judgement, const char *root, FILE *out)
{
    GString *text = g_string_new(NULL);
    append_loops(text, judgement, root);
    if (is_unexplained(judgement)) {
        g_autofree char *lines = guilty_lines(judgement, root);
        g_string_append_printf(text, "%s\n", lines);
    }
    append_suspects(text, judgement, root, "To blame", true, false);
    append_suspects(text, judgement, root, "Other stalls", false, false);
    append_suspects(text, judgement, root, "Accepted by --ignore", false, true);
    if (judgement->comparison) {
        g_autofree char *diff = diff_text(judgement->comparison, root);
        g_string_append(text, "Against the baseline\n");
        append_indented(text, diff);
        g_string_append_c(text, '\n');
    }
    append_not_judged(text, judgement);
    for (guint i = 0; i < judgement->gaps->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)judgement->gaps->pdata[i]);
    g_autofree char *headline = judgement_headline(judgement);
    g_string_append_printf(text, "%s\n", headline);
    write_log_text(text, out);
}
