/* The one stream that a live capture and a recording both give. Every view is a function of it.
 *
 * Order: RUN first; a LOOP before anything that names its id; a stall's end before the INTERVAL in which
 * it ended; END last, unless the recording was cut short. Times are CLOCK_MONOTONIC. Payloads behind
 * pointers are reference-counted, so a consumer keeps one by taking a reference. */
#pragma once

#include "model/stall.h"

typedef struct {
    uint64_t start_ns;
    int64_t start_wall_ns; /* CLOCK_REALTIME at start_ns */
    uint64_t threshold_ns;
    bool launched; /* the target is a command that looplag started */
    bool profiled; /* every turn was sampled: PROFILE events follow */
    char *kernel;  /* its release */
    char *hook;    /* "fentry", "tracepoint" or "raw" */
} Run;

typedef struct {
    uint32_t id; /* from 1, never reused within a run */
    int32_t pid, tid, parent_pid;
    uint64_t start_ns;   /* when its measuring began */
    uint64_t startup_ns; /* from its start to its first poll; 0 if it was running before the attach */
    char *program;       /* "node" */
    char *script;        /* "server.js", "npm-cli.js"; "" where there is none */
    char *runtime;       /* "node 22.11.0", "python 3.12.1", "native" */
    char *wait;          /* "epoll", "poll", "select", "io_uring"; "" until it first polls */
} Loop;

/* `count` durations whose mean is `value_ns`, all within about 3% of it. */
typedef struct {
    uint64_t value_ns;
    uint64_t count;
} Bin;

typedef enum {
    SERIES_TURN,       /* turn lengths in wall time */
    SERIES_OWN_TURN,   /* the same turns in own time */
    SERIES_TIMER_LATE, /* one entry for each deadline */
    SERIES_COUNT,
} Series;

typedef struct {
    uint64_t wall_ns;
    uint64_t own_ns;
} TurnLength;

/* One loop in one interval. A turn is counted, whole, in the interval in which it ends. `open` and
 * `carried` let a window give a turn that crosses its edge the right share. */
typedef struct {
    uint32_t loop_id;
    uint64_t observed_ns; /* less than the interval where the loop began or ended in it */
    bool ended;           /* this is the loop's last interval */
    /* Of Bin, ascending, never NULL. The last bin's value is the exact maximum. */
    GArray *bins[SERIES_COUNT];
    /* The age, at the interval's end, of a turn still in progress; else 0. */
    TurnLength open;
    /* The whole length of the previous interval's `open` turn, if it ended in this one: it is also in
     * `bins`. 0 if it is still open, or was too short to be caught. */
    TurnLength carried;
} LoopInterval;

typedef enum { POOL_FS, POOL_DNS, POOL_CRYPTO, POOL_ZLIB, POOL_OTHER, POOL_WORK_COUNT } PoolWork;
extern const char *const pool_work_names[POOL_WORK_COUNT];

/* One process that has a loop, in one interval. */
typedef struct {
    int32_t pid;
    uint64_t cpu_ns; /* all threads */
    uint64_t rss_bytes;
    uint32_t pool_threads;                  /* libuv's pool; 0 until it starts, or where there is none */
    uint64_t pool_saturated_ns;             /* with no thread free for the work at hand */
    uint64_t pool_busy_ns[POOL_WORK_COUNT]; /* thread time, by kind of work */
} ProcessInterval;

typedef struct {
    uint64_t stalls;  /* stall records; their turns are still in the bins */
    uint64_t samples; /* stack detail only */
    uint64_t loops;   /* threads or loops that found no room, and are not measured */
} Lost;

/* About a second of every loop. Intervals abut; a MARK or the end cuts one short. */
typedef struct {
    uint64_t start_ns, end_ns;
    int64_t end_wall_ns; /* CLOCK_REALTIME at end_ns, so that a clock step moves later times only */
    GArray *loops;       /* of LoopInterval */
    GArray *processes;   /* of ProcessInterval */
    Lost lost;           /* in this interval */
} Interval;

/* With --profile: one loop's own busy time in one interval, stalls included. */
typedef struct {
    uint32_t loop_id;
    uint64_t start_ns, end_ns;
    GArray *profile; /* of WeightedStack */
} BusyProfile;

typedef enum {
    NOTICE_NO_SCRIPT_FRAMES, /* delay and native stacks only */
    NOTICE_NOT_MEASURED,     /* a process whose loops cannot be measured: there is no verdict on it */
    NOTICE_KIND_COUNT,
} NoticeKind;
extern const char *const notice_kind_names[NOTICE_KIND_COUNT];

typedef struct {
    NoticeKind kind;
    int32_t pid;
    char *text; /* the cause and the remedy */
} Notice;

typedef enum { MARK_LOAD_START, MARK_LOAD_END, MARK_KIND_COUNT } MarkKind;
extern const char *const mark_kind_names[MARK_KIND_COUNT];

/* Falls on the edge between two intervals. */
typedef struct {
    MarkKind kind;
    uint64_t time_ns;
} Mark;

typedef enum { END_STOPPED, END_TARGET_EXITED, END_REASON_COUNT } EndReason;
extern const char *const end_reason_names[END_REASON_COUNT];

typedef struct {
    EndReason reason;
    uint64_t time_ns;
    int command_status; /* of a launched command that ended by itself, as a shell gives it; else 0 */
} End;

typedef enum {
    EVENT_RUN,
    EVENT_LOOP,
    EVENT_INTERVAL,
    EVENT_STALL,
    EVENT_PROFILE,
    EVENT_NOTICE,
    EVENT_MARK,
    EVENT_END,
} EventKind;

typedef struct {
    EventKind kind;
    union {
        Run *run;
        Loop *loop;
        Interval *interval;
        Stall *stall;
        BusyProfile *profile;
        Notice *notice;
        Mark mark;
        End end;
    };
} Event;

/* The event is the caller's, and is valid for the call. */
typedef void (*EventFunc)(const Event *event, void *context);

/* An event with an empty payload: arrays exist, and strings are NULL until set with text_printable. */
Event event_new(EventKind kind);
/* Shares the payload. */
Event event_copy(const Event *event);
void event_clear(Event *event);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Event, event_clear)

/* Appends an empty entry; the pointer holds until the next one is added. */
LoopInterval *interval_add_loop(Interval *interval, uint32_t loop_id);
