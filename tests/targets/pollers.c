/* Threads that wait in a poll call, and are not event loops.
 *
 *   pollers shared     workers pass one epoll descriptor around and otherwise park, as tokio's do
 *   pollers helper     beside a real loop, a worker polls a pipe for each job and then parks
 *   pollers many N     N real loops, each in a thread
 *
 * Each line of standard input is a job, answered with {}. */
#include <glib.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#define WORKERS 3

static sem_t turn, started;
static int epoll_fd;

static void take_job(void)
{
    char line[64];
    if (read(STDIN_FILENO, line, sizeof line) <= 0)
        _exit(0);
}

static void answer(void)
{
    dprintf(STDOUT_FILENO, "{}\n");
}

static void *share_poller(void *data)
{
    for (struct epoll_event event;;) {
        sem_wait(&turn);
        epoll_wait(epoll_fd, &event, 1, -1);
        take_job();
        sem_post(&turn);
        g_usleep(30000);
        answer();
    }
    return data;
}

static void *help(void *data)
{
    int quiet[2];
    g_assert_true(pipe(quiet) == 0);
    for (;;) {
        sem_wait(&turn);
        for (int i = 0; i < 3; i++)
            poll(&(struct pollfd){quiet[0], POLLIN, 0}, 1, 10);
        answer();
    }
    return data;
}

static void *tick(void *data)
{
    int own_fd = epoll_create1(0);
    struct epoll_event event;
    epoll_wait(own_fd, &event, 1, 1);
    epoll_wait(own_fd, &event, 1, 1);
    sem_post(&started);
    for (;;)
        epoll_wait(own_fd, &event, 1, 500);
    return data;
}

static void start(void *(*run)(void *), long count)
{
    for (pthread_t thread; count-- > 0;)
        g_assert_true(pthread_create(&thread, NULL, run, NULL) == 0);
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    epoll_fd = epoll_create1(0);
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){.events = EPOLLIN});
    sem_init(&started, 0, 0);
    sem_init(&turn, 0, strcmp(argv[1], "shared") == 0);
    answer();
    if (strcmp(argv[1], "shared") == 0) {
        start(share_poller, WORKERS);
        pause();
    }
    start(help, count == 0);
    for (struct epoll_event event;;) {
        epoll_wait(epoll_fd, &event, 1, -1);
        take_job();
        sem_post(&turn);
        start(tick, count);
        for (long i = 0; i < count; i++)
            sem_wait(&started);
        if (count)
            answer();
    }
}
