/* For 80 columns. A name or a path is never cut or broken, so that it can be clicked and searched for. */
#include <inttypes.h>
#include <string.h>

#include "model/duration.h"
#include "report/report.h"
#include "report/words.h"
#include "summary/advice.h"
#include "summary/verdict.h"

#define WIDTH 79
#define LOOPS_IN_FULL 2
#define LOOP_ROWS 20
#define CULPRIT_ROWS 10
#define CULPRITS_WITH_STACK 5
#define STACK_ROWS 8
#define LIST_ROWS 5

/* Prints `lead`, then the text, wrapped under its own start. */
static G_GNUC_PRINTF(3, 4) void paragraph(FILE *out, const char *lead, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    int indent = (int)strlen(lead);
    glong column = indent;
    fputs(lead, out);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        /* A number stays with what follows it, which is often its unit. */
        glong length = g_utf8_strlen(*word, -1);
        glong attached = g_ascii_isdigit(**word) && word[1] ? MIN(g_utf8_strlen(word[1], -1), 4) + 1 : 0;
        if (word != words && column + 1 + length + attached > WIDTH) {
            fprintf(out, "\n%*s", indent, "");
            column = indent;
        } else if (word != words) {
            fputc(' ', out);
            column++;
        }
        fputs(*word, out);
        column += length;
    }
    fputc('\n', out);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void put_rest(FILE *out, guint total, guint shown)
{
    if (total > shown)
        fprintf(out, "  and %u more; --format json lists them\n", total - shown);
}

static void put_verdict(FILE *out, const Summary *summary)
{
    g_autoptr(Verdict) verdict = verdict_new(summary);
    paragraph(out, "", "%s", verdict->headline);
    for (guint i = 0; i < verdict->findings->len; i++)
        paragraph(out, "- ", "%s", (const char *)verdict->findings->pdata[i]);
    const Overview *overview = summary_overview(summary);
    if (overview->to_ns == overview->from_ns)
        return;
    g_autofree char *from = wall_text(overview->from_wall_ns, "%F %T %Z");
    g_autofree char *runs = overview->runs > 1 ? g_strdup_printf(", in %u recordings", overview->runs) : NULL;
    fputc('\n', out);
    paragraph(out, "", "%s from %s%s. A stall is a turn over %s.",
              duration_text(overview->to_ns - overview->from_ns).text, from, runs ? runs : "",
              duration_text(overview->run->threshold_ns).text);
}

static void put_figures(FILE *out, const Summary *summary, const SeenLoop *loop)
{
    static const char *const labels[MEASURE_COUNT] = {"delay", "own delay", "turn length", "timer lateness"};
    g_autoptr(Figures) figures = summary_figures(summary, loop, WINDOW_ALL);
    if (figures->observed_ns == 0) {
        fputs("  not observed in this time\n", out);
        return;
    }
    StallTally tally = summary_tally(summary, loop);
    fprintf(out, "  %.1f%% busy, %" PRIu64 " turn%s, %" PRIu64 " stall%s", 100 * figures_utilization(figures),
            figures->turns, plural(figures->turns), tally.count, plural(tally.count));
    if (tally.count > 0)
        fprintf(out, " (%s in all)", duration_text(tally.blocked_ns).text);
    fprintf(out, "\n  %-14s", "");
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        fprintf(out, " %9s", rank == RANK_P999 ? "p99.9" : rank_names[rank]);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (measure >= MEASURE_TURN && looplag_histogram_count(figures->histograms[measure]) == 0)
            continue;
        fprintf(out, "\n  %-14s", labels[measure]);
        for (Rank rank = 0; rank < RANK_COUNT; rank++)
            fprintf(out, " %9s", duration_text(figures_percentile(figures, measure, rank_ppm[rank])).text);
    }
    fputc('\n', out);
}

typedef struct {
    const SeenLoop *loop;
    Health health;
    uint64_t p99_ns, max_ns;
    double utilization;
} LoopRow;

static int worse_first(gconstpointer a, gconstpointer b)
{
    const LoopRow *left = a, *right = b;
    if (left->p99_ns != right->p99_ns)
        return left->p99_ns > right->p99_ns ? -1 : 1;
    return (left->max_ns < right->max_ns) - (left->max_ns > right->max_ns);
}

static GArray *loop_rows(const Summary *summary)
{
    const GPtrArray *loops = summary_loops(summary);
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(LoopRow));
    for (guint i = 0; i < loops->len; i++) {
        g_autoptr(Figures) figures = summary_figures(summary, loops->pdata[i], WINDOW_ALL);
        LoopRow row = {loops->pdata[i], figures_health(figures),
                       figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_P99]),
                       figures_percentile(figures, MEASURE_DELAY, LOOPLAG_PPM), figures_utilization(figures)};
        if (figures->observed_ns > 0)
            g_array_append_val(rows, row);
    }
    g_array_sort(rows, worse_first);
    return rows;
}

static void put_loop_table(FILE *out, const Summary *summary, const GArray *rows)
{
    fprintf(out, "\nLoops, worst first\n  %7s %7s %-8s %9s %9s %4s %6s  %s\n", "pid", "tid", "health",
            "p99 delay", "max", "busy", "stalls", "program");
    for (guint i = 0; i < MIN(rows->len, LOOP_ROWS); i++) {
        const LoopRow *row = &g_array_index(rows, LoopRow, i);
        g_autofree char *label = loop_label(row->loop->loop);
        fprintf(out, "  %7d %7d %-8s %9s %9s %3.0f%% %6" PRIu64 "  %s\n", row->loop->loop->pid,
                row->loop->loop->tid, health_names[row->health], duration_text(row->p99_ns).text,
                duration_text(row->max_ns).text, 100 * row->utilization,
                summary_tally(summary, row->loop).count, label);
    }
    put_rest(out, rows->len, LOOP_ROWS);
    fprintf(out, "\nAll %" PRIu64 " loops together\n",
            rows->len + summary_overview(summary)->forgotten_loops);
    put_figures(out, summary, NULL);
}

static void put_loops(FILE *out, const Summary *summary)
{
    g_autoptr(GArray) rows = loop_rows(summary);
    if (rows->len > LOOPS_IN_FULL) {
        put_loop_table(out, summary, rows);
        return;
    }
    for (guint i = 0; i < rows->len; i++) {
        const LoopRow *row = &g_array_index(rows, LoopRow, i);
        const Loop *loop = row->loop->loop;
        g_autofree char *label = loop_label(loop);
        g_autofree char *thread = loop->tid != loop->pid ? g_strdup_printf(", thread %d", loop->tid) : NULL;
        fputc('\n', out);
        paragraph(out, "", "%s, pid %d%s (%s%s%s): %s", label, loop->pid, thread ? thread : "", loop->runtime,
                  *loop->wait ? ", " : "", loop->wait, health_names[row->health]);
        put_figures(out, summary, row->loop);
    }
}

/* The program's own frames, and of the others those that say what it called and where that led. */
static bool is_telling(const Stack *stack, guint index, const Frame *culprit)
{
    const Frame *frame = stack->frames[index];
    if (frame->kind == FRAME_KERNEL)
        return false;
    return !culprit || frame->owner != OWNER_SYSTEM || index == 0 ||
           stack->frames[index - 1]->kind == FRAME_KERNEL ||
           (index + 1 < stack->depth && stack->frames[index + 1] == culprit);
}

static void put_stack(FILE *out, const Stall *stall)
{
    const Stack *stack = stall_stack(stall);
    const Frame *culprit = stall_culprit(stall), *unmarked = culprit;
    guint rows = 0, folded = 0;
    for (guint i = 0; stack && i < stack->depth; i++) {
        if (rows == STACK_ROWS || !is_telling(stack, i, culprit)) {
            folded += rows > 0;
            continue;
        }
        if (folded > 0)
            fprintf(out, "        ... %u runtime frame%s\n", folded, plural(folded));
        g_autofree char *label = frame_label(stack->frames[i]);
        fprintf(out, "      %c %s\n", stack->frames[i] == unmarked ? '>' : ' ', label);
        unmarked = stack->frames[i] == unmarked ? NULL : unmarked;
        folded = 0;
        rows++;
    }
    if (folded > 0)
        fprintf(out, "        ... %u more\n", folded);
}

static void put_culprit(FILE *out, const Culprit *culprit, guint place)
{
    const Stall *longest = culprit->longest->stall;
    const StallTally *tally = &culprit->tally;
    g_autofree char *lead = g_strdup_printf("%4u. ", place), *label = culprit_label(culprit);
    g_autofree char *how = stall_circumstances(longest);
    paragraph(out, lead, "%s", label);
    if (culprit->caller) {
        g_autofree char *caller = frame_label(culprit->caller);
        paragraph(out, "      ", "called from %s", caller);
    }
    if (tally->count == 1)
        paragraph(out, "      ", "%s in 1 stall; %s", duration_text(tally->blocked_ns).text, how);
    else
        paragraph(out, "      ", "%s in %" PRIu64 " stalls; the longest %s, %s",
                  duration_text(tally->blocked_ns).text, tally->count, duration_text(tally->longest_ns).text,
                  how);
    if (stall_advice(longest))
        paragraph(out, "      ", "%s", stall_advice(longest));
    if (place <= CULPRITS_WITH_STACK && !cause_is_machine(culprit->cause))
        put_stack(out, longest);
}

static void put_culprits(FILE *out, const Summary *summary)
{
    g_autoptr(GPtrArray) culprits = summary_culprits(summary, WINDOW_ALL);
    for (guint i = 0; i < MIN(culprits->len, CULPRIT_ROWS); i++) {
        fputs(i == 0 ? "\nCulprits, by blocked time\n" : "\n", out);
        put_culprit(out, culprits->pdata[i], i + 1);
    }
    put_rest(out, culprits->len, CULPRIT_ROWS);
}

static int longer_first(gconstpointer a, gconstpointer b)
{
    uint64_t left = (*(SeenStall *const *)a)->stall->duration_ns;
    uint64_t right = (*(SeenStall *const *)b)->stall->duration_ns;
    return (left < right) - (left > right);
}

/* Takes `stalls`. */
static void put_longest(FILE *out, const char *title, GPtrArray *stalls, const Summary *summary)
{
    const Overview *overview = summary_overview(summary);
    bool needs_date = overview->to_ns - overview->from_ns > 12 * 3600 * NS_PER_S;
    g_ptr_array_sort(stalls, longer_first);
    if (stalls->len > 0)
        fprintf(out, "\n%s\n", title);
    for (guint i = 0; i < MIN(stalls->len, LIST_ROWS); i++) {
        const SeenStall *seen = stalls->pdata[i];
        const Stall *stall = seen->stall;
        g_autofree char *time = wall_text(seen->wall_ns, needs_date ? "%m-%d %T" : "%T");
        g_autofree char *place =
            stall_culprit(stall) ? frame_label(stall_culprit(stall)) : loop_label(seen->loop);
        g_autofree char *lead =
            g_strdup_printf("  %s %8s%c %-9s ", time, duration_text(stall->duration_ns).text,
                            stall->ongoing || stall->lower_bound ? '+' : ' ', cause_names[stall->cause]);
        if (summary_processes(summary)->len > 1)
            paragraph(out, lead, "%s, pid %d", place, seen->loop->pid);
        else
            paragraph(out, lead, "%s", place);
    }
    g_ptr_array_unref(stalls);
}

/* What withholds a verdict is among its findings; these only limit the detail. */
static void put_notes(FILE *out, const Summary *summary)
{
    const Overview *overview = summary_overview(summary);
    const GPtrArray *notices = summary_notices(summary);
    guint mild = 0;
    for (guint i = 0; i < notices->len; i++) {
        const Notice *notice = notices->pdata[i];
        if (notice->kind != NOTICE_NOT_MEASURED && mild++ < LIST_ROWS) {
            fputc('\n', out);
            paragraph(out, "Note: ", "pid %d: %s", notice->pid, notice->text);
        }
    }
    put_rest(out, mild, LIST_ROWS);
    if (overview->lost.samples > 0) {
        fputc('\n', out);
        paragraph(out, "Note: ", "%" PRIu64 " stack sample%s lost. That costs stack detail only.",
                  overview->lost.samples, plural(overview->lost.samples));
    }
    if (overview->unfinished) {
        fputc('\n', out);
        paragraph(out, "Note: ", "the recording has no end: it was cut short, or is still being written.");
    }
}

bool report_text(const Summary *summary, FILE *out, G_GNUC_UNUSED GError **error)
{
    put_verdict(out, summary);
    put_loops(out, summary);
    put_culprits(out, summary);
    put_longest(out, "Longest stalls", summary_stalls(summary, WINDOW_ALL), summary);
    put_longest(out, "Start-up, which is in none of the figures", summary_startups(summary), summary);
    put_notes(out, summary);
    return true;
}
