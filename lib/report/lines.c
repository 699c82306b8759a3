#include "report/lines.h"

#include "model/duration.h"
#include "report/words.h"

static void put_time(FILE *out, const Summary *summary, uint64_t monotonic_ns)
{
    const Overview *overview = summary_overview(summary);
    int64_t wall_ns = overview->to_ns ? overview->to_wall_ns : overview->run->start_wall_ns;
    g_autofree char *text =
        wall_text(wall_ns + (int64_t)(summary_time(summary, monotonic_ns) - overview->to_ns), "%T");
    fprintf(out, "%s  ", text);
}

static void put_loop(FILE *out, const Loop *loop)
{
    g_autofree char *label = loop_label(loop);
    fprintf(out, "%s, pid %d", label, loop->pid);
    if (loop->tid != loop->pid)
        fprintf(out, ", thread %d", loop->tid);
}

/* Of the worst loop, which merging would dilute. */
static void put_interval(FILE *out, const Summary *summary, const Interval *interval)
{
    const GPtrArray *loops = summary_loops(summary);
    const SeenLoop *worst = NULL;
    g_autoptr(Figures) figures = NULL;
    uint64_t p99_ns = 0;
    for (guint i = 0; i < loops->len; i++) {
        Figures *other = summary_figures(summary, loops->pdata[i], WINDOW_10S);
        uint64_t other_p99_ns = figures_percentile(other, MEASURE_DELAY, rank_ppm[RANK_P99]);
        if (other->observed_ns > 0 && (!worst || other_p99_ns > p99_ns)) {
            figures_free(figures);
            figures = g_steal_pointer(&other);
            worst = loops->pdata[i];
            p99_ns = other_p99_ns;
        }
        figures_free(other);
    }
    put_time(out, summary, interval->end_ns);
    if (!worst) {
        fputs("no loop is polling\n", out);
        return;
    }
    fprintf(out,
            "%-8s  delay p50 %s, p99 %s, max %s; busy %.0f%%, %.0f turns/s, timers p99 %s late (last %.0f s",
            health_names[figures_health(figures)],
            duration_text(figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_P50])).text,
            duration_text(p99_ns).text,
            duration_text(figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_MAX])).text,
            100 * figures_utilization(figures), (double)figures->turns * 1e9 / (double)figures->observed_ns,
            duration_text(figures_percentile(figures, MEASURE_TIMER_LATE, rank_ppm[RANK_P99])).text,
            (double)figures->observed_ns / 1e9);
    if (loops->len > 1) {
        fputs("; worst loop: ", out);
        put_loop(out, worst->loop);
    }
    fputs(")\n", out);
    if (interval->lost.stalls || interval->lost.loops) {
        put_time(out, summary, interval->end_ns);
        fprintf(out, "%-8s  %" G_GUINT64_FORMAT " stalls, %" G_GUINT64_FORMAT " threads\n", "lost",
                interval->lost.stalls, interval->lost.loops);
    }
}

static void put_stall(FILE *out, const Summary *summary, const Stall *stall)
{
    put_time(out, summary, stall->start_ns);
    g_autofree char *why = stall_circumstances(stall);
    fprintf(out, "%-8s  %s%s%s, %s", stall->startup ? "start-up" : "STALL",
            stall->lower_bound ? "at least " : "", duration_text(stall->duration_ns).text,
            stall->ongoing ? " so far" : "", why);
    const Frame *frames[] = {stall_culprit(stall), stall_app_caller(stall)};
    for (size_t i = 0; i < G_N_ELEMENTS(frames) && frames[i]; i++) {
        g_autofree char *label = frame_label(frames[i]);
        fprintf(out, i == 0 ? ", at %s" : ", called from %s", label);
    }
    const GPtrArray *loops = summary_loops(summary);
    for (guint i = 0; i < loops->len && loops->len > 1; i++) {
        const Loop *loop = ((const SeenLoop *)loops->pdata[i])->loop;
        if (loop->id == stall->loop_id) {
            fputs("; ", out);
            put_loop(out, loop);
        }
    }
    fputc('\n', out);
}

void report_line(const Summary *summary, const Event *event, FILE *out)
{
    if (event->kind == EVENT_INTERVAL) {
        put_interval(out, summary, event->interval);
    } else if (event->kind == EVENT_STALL) {
        /* One that ends soon gets a single line. */
        if (!event->stall->ongoing || event->stall->duration_ns >= NS_PER_S / 2)
            put_stall(out, summary, event->stall);
    } else if (event->kind == EVENT_LOOP && *event->loop->wait) {
        put_time(out, summary, event->loop->start_ns);
        fprintf(out, "%-8s  ", "loop");
        put_loop(out, event->loop);
        fprintf(out, ": %s, %s\n", event->loop->runtime, event->loop->wait);
    } else if (event->kind == EVENT_NOTICE) {
        fprintf(out, "note: %s\n", event->notice->text);
    }
}
