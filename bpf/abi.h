/* What the probe and user space share: mapped state and ring records. Compiled on both sides. Times are
 * the host's CLOCK_MONOTONIC, and ids are those of looplag's PID namespace. */
#pragma once

#include <stdbool.h>

#include "bpf/arch.h"
#include "bpf/script.h"
#include "histogram/bucket.h"

#ifdef __bpf__
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#else
#include <stdint.h>
#endif

#define MAX_THREADS 8192
#define MAX_LOOPS 512
#define MAX_ROOTS 4096
#define MAX_TIMERFDS 4
#define MAX_KERNEL_FRAMES 32
#define MAX_STACK_BYTES 65536
#define RING_BYTES (4 << 20)
#define NAME_BYTES 16
#define SUBJECT_BYTES 512

/* A counter holds a count in its high bits and, below it, the sum of each value's position inside the
 * bucket, in 256ths. One word is read whole, and gives the bucket's mean to 0.02%. */
#define COUNTER_UNIT_SHIFT 10 /* buckets are in units of 1024 ns */
#define COUNTER_BUCKET_BITS 5
#define COUNTER_BUCKETS 1023 /* to 19 hours; the last takes the rest */
#define COUNTER_POSITION_BITS 8
#define COUNTER_COUNT_SHIFT 36

struct counters {
    uint64_t max_ns; /* user space takes it and leaves 0 */
    uint64_t buckets[COUNTER_BUCKETS];
};

/* A whole number of 4 KiB pages, so that user space maps only the loops in use. */
struct loop_counters {
    struct counters turn, own_turn, timer_late;
};

/* What a thread is doing; also the index of the time spent so. */
enum activity {
    ACTIVITY_CPU,
    ACTIVITY_IDLE,            /* asleep in its loop's wait */
    ACTIVITY_SAMPLED_SLEEP,   /* any other sleep, whose stack was taken */
    ACTIVITY_UNSAMPLED_SLEEP, /* one whose stack was not */
    ACTIVITY_RUNQUEUE,        /* includes time that the hypervisor stole */
    ACTIVITY_THROTTLED,
    ACTIVITY_STOPPED,
    ACTIVITY_BRIEF_SLEEP, /* where an unsampled sleep's time goes if it was under BRIEF_SLEEP_NS */
    ACTIVITY_COUNT,
};

#define BRIEF_SLEEP_NS 2000000

/* Since the thread's birth. */
struct times {
    uint64_t ns[ACTIVITY_COUNT];
};

static inline uint64_t machine_ns(const struct times *times)
{
    return times->ns[ACTIVITY_RUNQUEUE] + times->ns[ACTIVITY_THROTTLED] + times->ns[ACTIVITY_STOPPED];
}

/* In rising order of how surely such a wait is a loop's. */
enum wait_kind { WAIT_NONE, WAIT_SELECT, WAIT_POLL, WAIT_IO_URING, WAIT_EPOLL };

struct wait {
    uint64_t stack_pointer, pc;
    uint64_t object; /* the descriptor; for poll and select the set, if it is on the stack */
    uint32_t kind;
    int32_t syscall;
};

/* The wait that the probe takes for the thread's loop. User space accepts or rejects each. */
struct candidate {
    struct wait wait;
    uint64_t file_operations; /* of its descriptor, to notice a close */
    uint64_t since_ns;
    struct times times; /* at since_ns */
    uint64_t returns;
    uint32_t serial; /* from 1 */
    uint8_t closed;
    uint8_t found_asleep;            /* at the attach */
    uint8_t seen_running, seen_idle; /* an introduction was sent in that state */
};

/* Changes at every event, under `sequence`. */
struct progress {
    uint64_t since_ns;       /* of the activity */
    uint64_t turn_start_ns;  /* 0 outside a turn */
    struct times times;      /* up to since_ns */
    struct times turn_times; /* at turn_start_ns */
    uint32_t activity;
    uint16_t woken;        /* this turn began with a wake-up */
    int16_t sleep_syscall; /* of its latest sleep */
};

enum origin { ORIGIN_ATTACH, ORIGIN_FORK, ORIGIN_THREAD, ORIGIN_EXEC };

struct identity {
    uint64_t born_ns;
    uint64_t task_start_ns;
    uint64_t process_start_ns, exec_count; /* with pid, one program image */
    int32_t pid, tid, parent_pid, inner_tid;
    uint32_t origin;
    char name[NAME_BYTES];
    uint32_t reserved;
};

/* The part of a thread that user space writes. */
struct orders {
    uint64_t introduce_at_ns;  /* send one sample at the first chance after this; the probe resets it to 0 */
    uint64_t sampled_sleep_ns; /* the start of a sleep whose stack was taken from outside */
    uint64_t void_turn_ns;     /* the start of a turn in which the thread was seen to have left its loop */
    uint32_t rejected_serial;
    uint32_t pinned_serial; /* certainly the loop: no other wait displaces it while it is open */
    uint8_t ignored;        /* never a loop */
    uint8_t sample_opening; /* sample it although it has no loop yet */
    uint8_t quiet_threads;  /* threads that it starts need no introduction */
    uint8_t reserved[5];
    struct script_config script;
};

/* What explains a stall besides its samples. */
struct circumstances {
    char child_name[NAME_BYTES]; /* the newest program among its descendants */
    uint64_t child_start_ns;
    uint64_t quota_ns, period_ns; /* of the cgroup that last throttled it */
};

struct timerfd_note {
    uint64_t file_operations;
    uint64_t counted_deadline_ns;
    uint64_t fd;
};

/* Only the probe reads this. */
struct bookkeeping {
    uint64_t task_address;
    int64_t host_tid;
    uint64_t left_hook_ns; /* when it was preempted inside the syscall hook */
    uint64_t deadline_ns;
    uint64_t steal_ns, throttled_ns; /* the kernel's totals when the activity began */
    uint64_t last_sample_ns, young_budget_ns, sleep_budget_ns, introduction_budget_ns, last_sleep_site;
    struct wait rival; /* another wait, entered rival_streak times since the loop's own */
    uint32_t rival_streak;
    uint32_t timerfd_count;
    struct timerfd_note timerfds[MAX_TIMERFDS];
};

enum life { LIFE_FREE, LIFE_WATCHED, LIFE_GONE };

struct thread {
    uint32_t sequence; /* odd while the probe writes */
    uint32_t life;
    uint32_t index;
    uint32_t counters_index; /* plus 1; 0 until its first turn */
    uint32_t reported;       /* user space has heard of it, and so is the one to free it */
    uint32_t short_of_counters;
    struct identity identity;
    struct candidate candidate;
    struct progress progress;
    struct circumstances circumstances;
    struct bookkeeping bookkeeping;
    struct orders orders;
};

static inline bool is_asleep(uint32_t activity)
{
    return activity == ACTIVITY_IDLE || activity == ACTIVITY_SAMPLED_SLEEP ||
           activity == ACTIVITY_UNSAMPLED_SLEEP || activity == ACTIVITY_STOPPED;
}

/* A thread with no candidate has serial 0, and so reads as rejected. */
static inline bool is_rejected(const struct thread *thread)
{
    return thread->orders.rejected_serial == thread->candidate.serial;
}

static inline bool has_loop(const struct thread *thread)
{
    return !is_rejected(thread) && !thread->candidate.closed && !thread->orders.ignored;
}

static inline bool is_in_void_turn(const struct thread *thread)
{
    return thread->progress.turn_start_ns && thread->progress.turn_start_ns == thread->orders.void_turn_ns;
}

static inline bool is_in_turn(const struct thread *thread)
{
    return has_loop(thread) && thread->progress.turn_start_ns && !is_in_void_turn(thread);
}

/* Where the time of the thread's present activity goes, if it has lasted `spent_ns`. */
static inline uint32_t account_of(const struct thread *thread, uint64_t spent_ns)
{
    if (thread->progress.activity != ACTIVITY_UNSAMPLED_SLEEP)
        return thread->progress.activity;
    if (thread->orders.sampled_sleep_ns == thread->progress.since_ns)
        return ACTIVITY_SAMPLED_SLEEP;
    return spent_ns < BRIEF_SLEEP_NS ? ACTIVITY_BRIEF_SLEEP : ACTIVITY_UNSAMPLED_SLEEP;
}

/* Script frames go stale, so the samples of any turn this old are read at once. */
#define DECODE_AGE_NS 8000000

struct settings {
    uint64_t threshold_ns;
    uint64_t sample_after_ns;   /* a turn's age before it is sampled on the CPU */
    uint64_t rationed_until_ns; /* and until this age, only now and then */
    uint64_t sample_gap_ns;
    int32_t describe_tid; /* for the iterator: 0 to look for new threads */
    int32_t describe_fd;  /* the descriptor that it polls, which the iterator cannot read; or -1 */
};

struct losses {
    uint64_t stalls, samples, loops;
};

enum record_kind { RECORD_SAMPLE, RECORD_STALL, RECORD_GONE };

struct record_head {
    uint32_t kind;
    uint32_t thread_index;
    uint64_t born_ns; /* tells a thread from the next one at that index */
    uint64_t time_ns;
    uint64_t turn_start_ns;
    struct times times, turn_times;
    uint32_t serial; /* of the candidate */
    uint32_t reserved;
};

struct stall_record {
    struct record_head head;
    uint64_t deadline_ns; /* one that passed during the stall, whose lateness is for user space to count */
    struct circumstances circumstances;
};

enum subject_kind { SUBJECT_NONE, SUBJECT_PATH, SUBJECT_FILE, SUBJECT_SOCKET };

/* What the thread's syscall works on. */
struct subject {
    uint16_t kind;
    uint16_t family, port; /* of a socket's peer; the port in network order */
    uint16_t whole;        /* `text` reaches the root */
    uint32_t length;
    uint32_t reserved;
    uint8_t address[16];
    /* A path as given; for a file, its components from the leaf up, each ended by NUL. */
    char text[SUBJECT_BYTES];
};

enum sample_flag {
    SAMPLE_ASLEEP = 1,
    SAMPLE_AT_WAIT = 2,      /* inside the candidate's wait */
    SAMPLE_INTRODUCTION = 4, /* sent to show what kind of thread this is */
    SAMPLE_MEMORY_STALL = 8, /* in reclaim or swap-in */
    SAMPLE_SCRIPT = 16,      /* script frames were walked */
};

/* Followed by stack_size bytes of stack, and script_size bytes of script trace. */
struct sample_record {
    struct record_head head;
    uint32_t flags;
    int32_t syscall; /* negative outside one */
    uint64_t arguments[6];
    struct registers registers;
    uint32_t kernel_depth, stack_size, script_size, reserved;
    uint8_t red_zone[RED_ZONE_BYTES]; /* only of a thread on the CPU */
    uint64_t kernel_pcs[MAX_KERNEL_FRAMES];
    struct subject subject;
};
