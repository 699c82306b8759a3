/* The one place where events become figures, for reports, the gate, the dashboard and metrics.
 *
 * Feed it a live capture, or recordings one after another. A const pointer that it returns holds until the
 * next event. Anything else that it returns is new and the caller's, and outlives the summary: ask once for
 * each interval, not for each key press. Where a function takes a loop, NULL means all of them, merged. */
#pragma once

#include "summary/culprits.h"
#include "summary/figures.h"
#include "summary/point.h"
#include "summary/seen.h"

#define SUMMARY_LONGEST_STALLS 10000 /* held, besides the latest; tallies and culprits count them all */
#define SUMMARY_LATEST_STALLS 5000
#define SUMMARY_NOTICES 1000
#define SUMMARY_TIMELINE_POINTS 720
#define SUMMARY_RECENT_POINTS 300
#define SUMMARY_EXCUSED_ONGOING_NS UINT64_C(1000000000) /* an older stall at the END may be a hang */
#define SUMMARY_ENDED_LOOPS 256                         /* when `endless` */

/* Who reads a summary decides how many stalls and stacks it holds. Only the first two get a timeline. */
typedef enum { READER_REPORT, READER_DASHBOARD, READER_METRICS, READER_TEXT } SummaryReader;

/* The zero value keeps everything. */
typedef struct {
    SummaryReader reader;
    bool endless; /* forgets the oldest ended loops, which then count only in the merged figures */
    bool rolling; /* keeps the rolling windows and the recent points */
    /* Summary time; a to_ns of 0 is no end. Intervals and stalls that overlap the range are kept whole. */
    uint64_t from_ns, to_ns;
    /* Leaves out the intervals and stalls that end this soon after their loop's first poll, or the attach. */
    uint64_t warmup_ns;
    const GArray *pids; /* of int32_t; NULL or empty keeps all. Must outlive the summary */
    uint32_t causes;    /* a bit for each Cause; 0 keeps all. Selects stalls, and leaves the delay as it is */
    bool (*keep_loop)(const Loop *loop, void *context);
    /* An ended stall for which this is true is still listed, but is in no tally, and its turn in no delay. */
    bool (*excuse_stall)(const Stall *stall, void *context);
    void *context;
} SummaryOptions;

/* The rolling windows move in steps of 1, 5 and 30 s, so Figures.observed_ns has their true length. */
typedef enum { WINDOW_10S, WINDOW_1MIN, WINDOW_5MIN, WINDOW_ALL, WINDOW_COUNT } Window;
extern const char *const window_names[WINDOW_COUNT]; /* "10 s", "1 min", "5 min", "all" */

typedef struct {
    const Run *run; /* the first; NULL before it */
    guint runs;
    uint64_t from_ns, to_ns; /* what the kept intervals cover, in summary time */
    int64_t from_wall_ns, to_wall_ns;
    bool unfinished; /* a run has no END: it is still going, or was cut short */
    End end;         /* of the last run that has one */
    Lost lost;
    uint64_t forgotten_loops;
    uint32_t causes; /* as in SummaryOptions */
} Overview;

typedef struct Summary Summary;

/* `options` may be NULL. */
Summary *summary_new(const SummaryOptions *options);
void summary_free(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* An EventFunc. A further RUN begins another recording. */
void summary_add(const Event *event, void *summary);
/* A time of the current run's clock, such as a mark's, in summary time. */
uint64_t summary_time(const Summary *summary, uint64_t monotonic_ns);
/* Forgets all figures, stalls and losses, but not loops, start-ups or notices; keeps what follows `from_ns`.
 */
void summary_restart(Summary *summary, uint64_t from_ns);
/* Keeps nothing that follows `to_ns`. */
void summary_stop(Summary *summary, uint64_t to_ns);

const Overview *summary_overview(const Summary *summary);
const GPtrArray *summary_loops(const Summary *summary);     /* of SeenLoop *, in order of appearance */
const GPtrArray *summary_processes(const Summary *summary); /* of SeenProcess * */
const GPtrArray *summary_notices(const Summary *summary);   /* of Notice * */

/* Whether part of the target was not measured, so that healthy loops are no verdict on it. */
bool summary_has_unmeasured(const Summary *summary);

/* Without `rolling`, every window is WINDOW_ALL. In that window, observed_ns and the time above any delay
 * only grow, to within a bucket's rounding. */
Figures *summary_figures(const Summary *summary, const SeenLoop *loop, Window window);
/* The whole run's stalls, ongoing ones included. */
StallTally summary_tally(const Summary *summary, const SeenLoop *loop);

/* Of SeenStall *, by start: those held that reach into the window, ongoing ones included, start-up left out.
 */
GPtrArray *summary_stalls(const Summary *summary, Window window);
/* Of SeenStall *, by start. */
GPtrArray *summary_startups(const Summary *summary);
/* Of Culprit *, most blocked time first. Exact for WINDOW_ALL; from the stalls held for the others. */
GPtrArray *summary_culprits(const Summary *summary, Window window);
/* Of WeightedStack, heaviest first, each stack once: the profiles of the same stalls, added up. */
GArray *summary_stall_profile(const Summary *summary, Window window);
/* The same for all busy time. Empty unless the run was profiled, or if `causes` selects stalls. */
GArray *summary_busy_profile(const Summary *summary);

/* Of Point, all loops merged, over the whole range. Time in which nothing was observed has no point. */
GArray *summary_timeline(const Summary *summary);
/* Of Point, one for each of the latest intervals, oldest first. Empty without `rolling`. */
GArray *summary_recent(const Summary *summary, const SeenLoop *loop);
