/* GitHub Actions: annotations at the guilty lines, and the job's summary. */
#include <string.h>

#include "report/gate_words.h"

/* GitHub shows ten error annotations for a step, and one is kept for the verdict. */
#define LINE_ANNOTATIONS 9
#define LISTED_SUSPECTS 10

static void write_escaped(const char *text, const char *specials, FILE *out)
{
    for (const char *at = text; *at; at++)
        if (strchr(specials, *at))
            fprintf(out, "%%%02X", *at);
        else
            fputc(*at, out);
}

/* The innermost line of the stall that is in the repository; a dependency's lines are not. */
static const Frame *repository_frame(const Stall *stall, const char *root)
{
    const Frame *frame = stall_app_caller(stall) ? stall_app_caller(stall) : stall_culprit(stall);
    bool is_ours = frame && frame->owner == OWNER_APP && frame->line > 0 && path_within(frame->file, root);
    return is_ours ? frame : NULL;
}

/* `stall` may be NULL. */
static void annotate(const char *title, const Stall *stall, const char *message, const char *root, FILE *out)
{
    const Frame *frame = stall ? repository_frame(stall, root) : NULL;
    fputs("::error ", out);
    if (frame) {
        fputs("file=", out);
        write_escaped(path_within(frame->file, root), "%\r\n:,", out);
        fprintf(out, ",line=%u,", frame->line);
    }
    fprintf(out, "title=%s::", title);
    write_escaped(message, "%\r\n", out);
    fputc('\n', out);
}

void gate_write_annotations(const Judgement *judgement, const char *root, FILE *out)
{
    if (judgement->outcome == OUTCOME_PASSED)
        return;
    guint written = 0;
    for (guint i = 0; i < judgement->loops->len && written < LINE_ANNOTATIONS; i++) {
        const JudgedLoop *judged = &g_array_index(judgement->loops, JudgedLoop, i);
        if (!judged->hang)
            continue;
        g_autofree char *lines = hang_lines(judged, root);
        annotate("The event loop hung", judged->hang, lines, root, out);
        written++;
    }
    for (guint i = 0; i < judgement->suspects->len && written < LINE_ANNOTATIONS; i++) {
        const Suspect *suspect = &g_array_index(judgement->suspects, Suspect, i);
        const Stall *longest = suspect->culprit->longest->stall;
        if (!suspect->guilty || longest->ongoing)
            continue;
        g_autofree char *lines = suspect_lines(suspect, root);
        annotate("The event loop was blocked", longest, lines, root, out);
        written++;
    }
    g_autofree char *headline = judgement_headline(judgement);
    g_autofree char *message =
        g_strjoin(" ", headline, judgement->gaps->len ? judgement->gaps->pdata[0] : NULL, NULL);
    annotate("looplag gate", NULL, message, root, out);
}

/* In HTML, which Markdown leaves alone up to the next blank line, a name can be no link, mention or emphasis.
 */
static void write_preformatted(const char *lines, FILE *out)
{
    g_autofree char *escaped = g_markup_escape_text(lines, -1);
    fprintf(out, "<pre>%s</pre>\n\n", escaped);
}

static void write_table(const Judgement *judgement, FILE *out)
{
    fputs("<table>\n<tr><th>Loop</th><th>Measure</th><th>Budget</th><th>Own time</th><th>Wall time</th>"
          "<th>Result</th></tr>\n",
          out);
    for (guint i = 0; i < MIN(judgement->loops->len, GATE_LISTED_LOOPS); i++) {
        const JudgedLoop *judged = &g_array_index(judgement->loops, JudgedLoop, i);
        g_autofree char *label = judged_loop_label(judged);
        g_autofree char *escaped = g_markup_escape_text(label, -1);
        for (guint j = 0; j < judged->checks->len; j++) {
            const Check *check = &g_array_index(judged->checks, Check, j);
            const Budget *budget = check->budget;
            fprintf(
                out,
                "<tr><td><code>%s</code></td><td>%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
                escaped, budget_name(budget).text, budget_amount(budget, budget->limit).text,
                budget_amount(budget, check->own).text, budget_amount(budget, check->wall).text,
                check->over ? "<b>over</b>" : "ok");
        }
    }
    fputs("</table>\n\n", out);
}

void gate_write_job_summary(const Judgement *judgement, const char *root, FILE *out)
{
    g_autofree char *headline = judgement_headline(judgement);
    fprintf(out, "\n### looplag gate\n\n**%s**\n\n", headline);
    for (guint i = 0; i < judgement->gaps->len; i++)
        write_preformatted(judgement->gaps->pdata[i], out);
    if (judgement->loops->len > 0 && g_array_index(judgement->loops, JudgedLoop, 0).checks->len > 0)
        write_table(judgement, out);
    for (guint i = 0; i < MIN(judgement->loops->len, GATE_LISTED_LOOPS); i++) {
        const JudgedLoop *judged = &g_array_index(judgement->loops, JudgedLoop, i);
        g_autofree char *lines = judged->hang ? hang_lines(judged, root) : NULL;
        if (lines)
            write_preformatted(lines, out);
    }
    for (guint i = 0; i < MIN(judgement->suspects->len, LISTED_SUSPECTS); i++) {
        const Suspect *suspect = &g_array_index(judgement->suspects, Suspect, i);
        g_autofree char *lines = suspect_lines(suspect, root);
        g_autofree char *entry = g_strconcat(suspect->guilty             ? "To blame: "
                                             : suspect->culprit->excused ? "Accepted: "
                                                                         : "Also: ",
                                             lines, NULL);
        write_preformatted(entry, out);
    }
    if (judgement->comparison) {
        g_autofree char *diff = diff_text(judgement->comparison, root);
        fputs("#### Against the baseline\n\n", out);
        write_preformatted(diff, out);
    }
}
