/* A turn longer than the threshold: how long, why, and where. */
#pragma once

#include "model/frame.h"

#define STALL_MAX_STACKS 64

typedef enum {
    CAUSE_CPU,
    CAUSE_GC,
    CAUSE_FILE,
    CAUSE_NETWORK,
    CAUSE_CHILD,
    CAUSE_LOCK,
    CAUSE_SLEEP,
    CAUSE_PAGING,
    CAUSE_RUNQUEUE,
    CAUSE_THROTTLED,
    CAUSE_STOPPED,
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
} Cause;

typedef enum {
    PHASE_UNKNOWN,
    PHASE_TIMERS,
    PHASE_PENDING,
    PHASE_POLL,
    PHASE_CHECK,
    PHASE_CLOSE,
    PHASE_NEXTTICK,
    PHASE_MICROTASKS,
    PHASE_STARTUP,
    PHASE_COUNT,
} Phase;

/* How the turn's time was divided among callbacks, where the evidence tells. */
typedef enum {
    PATTERN_UNKNOWN,
    PATTERN_ONE_CALLBACK,
    PATTERN_MANY_CALLBACKS,
    PATTERN_NEXTTICK_STARVATION,
    PATTERN_PROMISE_STARVATION,
    PATTERN_COUNT,
} Pattern;

extern const char *const cause_names[CAUSE_COUNT];
extern const char *const phase_names[PHASE_COUNT];
extern const char *const pattern_names[PATTERN_COUNT];

/* The machine kept the thread off the CPU, so no line of code is to blame. */
static inline bool cause_is_machine(Cause cause)
{
    return cause == CAUSE_RUNQUEUE || cause == CAUSE_THROTTLED || cause == CAUSE_STOPPED;
}

typedef struct {
    Stack *stack;
    uint64_t weight_ns;
} WeightedStack;

/* An empty array of WeightedStack that owns its stacks. */
GArray *profile_new(void);

/* Reference-counted, and immutable once emitted. (loop_id, start_ns) identifies a stall: it may be
 * emitted several times as `ongoing`, each replacing the last, and then once as ended. A stall that
 * outlasts the run stays `ongoing`. */
typedef struct {
    uint32_t loop_id;
    uint64_t start_ns; /* CLOCK_MONOTONIC */
    uint64_t duration_ns;
    bool ongoing;
    bool lower_bound; /* under way at the attach, so it began before start_ns */
    bool startup;     /* the time before the first poll: reported apart, and in no interval */
    Cause cause;
    uint64_t time_ns[CAUSE_COUNT]; /* adds up to duration_ns */
    char *detail;                  /* "read /srv/data/menu.json", or NULL */
    char *api;                     /* "crypto.pbkdf2Sync", or NULL; show it by stall_api() */
    Phase phase;
    Pattern pattern;
    uint32_t samples;
    bool blamed;     /* the first stack of the profile names the line that spent the own time */
    GArray *profile; /* the culprit's stack, then the others, heaviest first; covers own time at most */
} Stall;

Stall *stall_new(void);
/* One that may be changed. It shares the profile. */
Stall *stall_copy(const Stall *stall);
Stall *stall_ref(const Stall *stall);
void stall_unref(gpointer stall);
/* The time on the CPU or asleep by its own doing. */
uint64_t stall_own_ns(const Stall *stall);
/* Each of these is NULL where there is none; the last three also where the machine is at fault. */
const Stack *stall_stack(const Stall *stall);
const Frame *stall_culprit(const Stall *stall);
const char *stall_api(const Stall *stall);
const Frame *stall_app_caller(const Stall *stall);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stall, stall_unref)
