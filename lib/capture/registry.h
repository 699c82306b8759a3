/* The threads that the probe has told of, and their programs: the state that the parts of a capture share. */
#pragma once

#include "capture/judge.h"
#include "capture/tally.h"
#include "probe/counters.h"

/* One program image: a process from its start or exec to its exit or next exec. */
typedef struct {
    struct identity identity; /* of the first thread seen */
    GPtrArray *threads;       /* of Watched * */
    bool opened;
    Process *process; /* NULL, with `reader`, if it was gone before we looked */
    StackReader *reader;
    bool has_notice[NOTICE_KIND_COUNT];
    bool is_forked_copy; /* any loop in its stack at the attach is its parent's */
    bool is_metered;     /* usage is in the intervals */
    uint64_t cpu_ns;     /* at the last interval */
    uint64_t pool_polled_ns;
    ProcessInterval pool; /* so far in this interval */
} Program;

/* What the time before a thread's loop is found may be. */
typedef enum {
    OPENING_NONE,
    OPENING_STARTUP,
    OPENING_UNSURE,  /* it was there at the attach; a first poll will tell */
    OPENING_SUSPECT, /* likewise, and a turn if it lasts: the program's only thread, with an idle epoll */
    OPENING_TURN,    /* its stack shows a loop that is blocked */
} Opening;

/* finder.c */
typedef struct {
    uint32_t serial; /* of the candidate that the next two are about */
    Ruling ruling;
    Sighting sighting;
    uint32_t looks; /* introductions asked for */
    uint64_t looked_ns;
    bool had_epoll;           /* at the attach */
    uint64_t stalled_turn_ns; /* the start of the latest turn that was seen to stall inside the loop */
} Finding;

/* stalls.c */
typedef struct {
    Opening opening;
    Tally *opening_tally, *turn_tally, *busy_tally;
    GPtrArray *deferred; /* samples of a turn that may yet end in time */
    GPtrArray *held;     /* stalls of a candidate that is undecided */
    Stall *shown;        /* the latest ongoing one */
    uint64_t shown_ns;
    uint32_t missed_ends;
} Stalling;

typedef struct {
    uint64_t start_ns;
    TurnLength length; /* once it has ended as a stall */
} EdgeTurn;

/* meter.c */
typedef struct {
    bool running;
    uint64_t until_ns; /* what the intervals so far cover */
    uint64_t end_ns;   /* 0 until the loop has ended */
    bool drops_rest;   /* what was counted since until_ns were no turns */
    CounterReader *counters;
    GArray *extra[SERIES_COUNT]; /* bins that the probe did not count */
    EdgeTurn edge_before, edge;  /* the turns that were open at the last two edges */
} Meter;

typedef struct {
    Program *program;
    uint32_t index;
    struct identity identity;
    volatile struct thread *live;
    bool gone;
    uint32_t loop_id; /* 0 until it is announced */
    struct script_config script;
    int timer_fd;
    uint64_t timer_turn_ns;
    bool in_pool;
    PoolWork pool_work;
    uint64_t pool_unnamed_ns; /* busy time that waits for a sample to name its work */
    Finding finding;
    Stalling stalling;
    Meter meter;
} Watched;

typedef struct {
    Probe *probe;
    SymbolCache *symbols;
    uint64_t start_ns, threshold_ns;
    uint64_t read_until_ns; /* every earlier record has been read */
    bool profile;
    uint64_t latest_record_ns;
    uint64_t latest_stall_ns, stall_before_latest_ns; /* when they ended */
    bool has_deferred; /* samples were put aside since dispatch_deferred last ran */
    EventFunc emit;
    void *emit_context;
    uint32_t loops_announced, loops_metered;
    Lost lost;          /* in user space */
    GHashTable *frames; /* those emitted lately */
    GHashTable *programs;
    GPtrArray *threads; /* of Watched *, by the probe's index; NULL where there is none */
} Registry;

#define FOR_EACH_THREAD(thread, registry)                               \
    for (guint index_ = 0; index_ < (registry)->threads->len; index_++) \
        for (Watched * (thread) = (registry)->threads->pdata[index_]; (thread); (thread) = NULL)

/* Takes the probe. */
Registry *registry_new(Probe *probe);
void registry_free(Registry *registry);

/* Makes the thread on first mention. NULL if the probe's index now holds another. */
Watched *registry_thread(Registry *registry, uint32_t index, uint64_t born_ns);
/* For a thread that is gone; gives its room back to the probe. */
void registry_forget(Registry *registry, Watched *thread);

/* Opens the thread's process on first use. NULL if it had gone by then. */
StackReader *registry_reader(Registry *registry, Watched *thread);
const Runtime *registry_runtime(Registry *registry, Watched *thread);

/* Emits the event and clears it. */
void registry_emit(Registry *registry, Event event);
/* At most once for each program and kind. */
void registry_notice(Registry *registry, Program *program, NoticeKind kind, const char *text);

static inline bool watched_is_main(const Watched *thread)
{
    return thread->identity.tid == thread->identity.pid;
}

/* Its process was started during the run, by a target or in a watched cgroup. */
static inline bool watched_is_newcomer(const Registry *registry, const Watched *thread)
{
    return thread->identity.process_start_ns > registry->start_ns;
}

static inline bool watched_is_accepted(const Watched *thread, uint32_t serial)
{
    return thread->finding.serial == serial && thread->finding.ruling >= RULING_ACCEPTED;
}

/* A thread's books, brought up to the present. */
typedef struct {
    struct thread thread;
    uint64_t now_ns;
    struct times times;
} Present;

void registry_present(const Registry *registry, const Watched *thread, Present *present);
