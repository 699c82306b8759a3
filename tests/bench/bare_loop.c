/* Two epoll loops with no work of their own, to be run on one core. The lines of standard input:
 *
 *   poll N    the nanoseconds of a poll that does not sleep: the median of N batches
 *   wake N    the same for waking the other loop and sleeping in the poll
 *   other N   the same for getppid
 *   stall N   N turns of 11 ms
 *
 * Each answer also says how many turns the main loop will have made once it waits for the next line. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/bench/clock.h"

/* Few enough that no batch is a turn long enough to be sampled. */
#define CALLS_IN_BATCH 200
#define MOST_BATCHES 1000
#define STALL_NS 11000000

typedef struct Loop {
    int epoll;
    int bell;
    long polls;
    struct Loop *partner;
} Loop;

static void poll_once(Loop *loop, int timeout_ms)
{
    struct epoll_event event;
    epoll_pwait(loop->epoll, &event, 1, timeout_ms, NULL);
    loop->polls++;
}

static void poll_at_once(Loop *loop)
{
    poll_once(loop, 0);
}

static void wake_and_sleep(Loop *loop)
{
    eventfd_write(loop->partner->bell, 1);
    poll_once(loop, -1);
}

static void call_other(Loop *loop)
{
    (void)loop;
    syscall(SYS_getppid);
}

static void *echo(void *loop)
{
    poll_once(loop, -1);
    for (;;)
        wake_and_sleep(loop);
    return NULL;
}

static int by_value(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static double median_ns(Loop *loop, void (*call)(Loop *), long batches)
{
    long batch_ns[MOST_BATCHES];
    if (batches < 1 || batches > MOST_BATCHES)
        errx(2, "give 1 to %d batches", MOST_BATCHES);
    for (long batch = 0; batch < batches; batch++) {
        poll_at_once(loop);
        long start_ns = now_ns();
        for (int i = 0; i < CALLS_IN_BATCH; i++)
            call(loop);
        batch_ns[batch] = now_ns() - start_ns;
    }
    qsort(batch_ns, (size_t)batches, sizeof *batch_ns, by_value);
    long middle_ns = batch_ns[batches / 2];
    return (double)middle_ns / CALLS_IN_BATCH;
}

static double obey(Loop *loop, const char *line)
{
    long count = strtol(line + strcspn(line, " "), NULL, 10);
    if (strstr(line, "poll"))
        return median_ns(loop, poll_at_once, count);
    if (strstr(line, "wake"))
        return median_ns(loop, wake_and_sleep, count) / 2;
    if (strstr(line, "other"))
        return median_ns(loop, call_other, count);
    for (long i = 0; i < count; i++) {
        for (long end_ns = now_ns() + STALL_NS; now_ns() < end_ns;)
            ;
        poll_at_once(loop);
    }
    return STALL_NS;
}

static void listen_to(const Loop *loop, int descriptor, uint32_t events)
{
    if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){.events = events}))
        err(1, "cannot poll descriptor %d", descriptor);
}

int main(void)
{
    static Loop loops[2];
    for (int i = 0; i < 2; i++) {
        loops[i] = (Loop){.epoll = epoll_create1(0), .bell = eventfd(0, 0), .partner = &loops[1 - i]};
        listen_to(&loops[i], loops[i].bell, EPOLLIN | EPOLLET);
    }
    listen_to(&loops[0], STDIN_FILENO, EPOLLIN);
    /* A batch thread that is woken does not preempt, so each loop really sleeps. */
    pthread_t thread = 0;
    if (sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) ||
        pthread_create(&thread, NULL, echo, &loops[1]))
        errx(1, "cannot start the second loop");
    dprintf(STDOUT_FILENO, "{}\n");
    for (char line[64];;) {
        poll_once(&loops[0], -1);
        if (!fgets(line, sizeof line, stdin))
            return 0;
        double ns = obey(&loops[0], line);
        dprintf(STDOUT_FILENO, "{\"ns\": %.1f, \"turns\": %ld}\n", ns, loops[0].polls);
    }
}
