/* An event loop on any of the wait calls, whose handlers block in every way that looplag tells apart.
 *
 *   loop WAIT [thread]
 *
 * Each line of standard input is "WORK [MILLISECONDS] [ARGUMENT]". The answer has the work's start_ns and
 * end_ns on CLOCK_MONOTONIC, and the number of turns so far. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <liburing.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#define NS_PER_MS 1000000L
#define NS_PER_S 1000000000L
#define NOINLINE __attribute__((noinline))

static const char *wait_name;
static int epoll_fd, timer_fd;
static struct io_uring ring;
static long turns, timeout_ms = -1, spare_turns, pace_ms, deadline_ns;
static char argument[256];

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static struct timespec span(long ms)
{
    return (struct timespec){ms / 1000, ms % 1000 * NS_PER_MS};
}

static bool is(const char *name)
{
    return strcmp(wait_name, name) == 0;
}

static bool wait_on_ring(const struct timespec *timeout)
{
    static bool is_armed;
    struct io_uring_cqe *completion = NULL;
    struct __kernel_timespec limit = {timeout ? timeout->tv_sec : 0, timeout ? timeout->tv_nsec : 0};
    if (!is_armed)
        io_uring_prep_poll_add(io_uring_get_sqe(&ring), STDIN_FILENO, POLLIN);
    io_uring_submit_and_wait_timeout(&ring, &completion, 1, timeout ? &limit : NULL, NULL);
    is_armed = !completion;
    if (completion)
        io_uring_cqe_seen(&ring, completion);
    return !is_armed;
}

/* True if there is a command to read. */
static bool wait_for_work(void)
{
    struct timespec limit = span(timeout_ms), *timeout = timeout_ms < 0 ? NULL : &limit;
    struct timeval old_limit = {limit.tv_sec, limit.tv_nsec / 1000};
    struct epoll_event event = {.data.fd = -1};
    struct pollfd polled = {STDIN_FILENO, POLLIN, 0};
    fd_set set;
    FD_ZERO(&set);
    FD_SET(STDIN_FILENO, &set);
    if (is("poll"))
        return poll(&polled, 1, (int)timeout_ms) > 0;
    if (is("ppoll"))
        return ppoll(&polled, 1, timeout, NULL) > 0;
#ifdef SYS_select
    if (is("select"))
        return syscall(SYS_select, 1, &set, NULL, NULL, timeout ? &old_limit : NULL) > 0;
#endif
    if (is("pselect6") || is("select"))
        return pselect(1, &set, NULL, NULL, timeout, NULL) > 0;
    if (is("io_uring"))
        return wait_on_ring(timeout);
    if (is("epoll_wait"))
        epoll_wait(epoll_fd, &event, 1, (int)timeout_ms);
    else if (is("epoll_pwait"))
        epoll_pwait(epoll_fd, &event, 1, (int)timeout_ms, NULL);
    else
        epoll_pwait2(epoll_fd, &event, 1, timeout, NULL);
    uint64_t expiries = 0;
    if (event.data.fd == timer_fd)
        g_assert_true(read(timer_fd, &expiries, sizeof expiries) > 0);
    return event.data.fd == STDIN_FILENO;
}

static NOINLINE void spin(long ms)
{
    for (long end_ns = now_ns() + ms * NS_PER_MS; now_ns() < end_ns;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static NOINLINE void doze(long ms)
{
    for (struct timespec left = span(ms); nanosleep(&left, &left) != 0;)
        continue;
}

static NOINLINE void doze_often(long ms)
{
    for (long end_ns = now_ns() + ms * NS_PER_MS; now_ns() < end_ns;)
        usleep(50);
}

static NOINLINE void doze_often_then_long(long ms)
{
    doze_often(ms / 5);
    doze(ms - ms / 5);
}

/* ARGUMENT is a port on loopback that never answers. */
static NOINLINE void await_reply(long ms)
{
    struct sockaddr_in peer = {
        AF_INET, htons((uint16_t)strtol(argument, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
    struct pollfd polled = {socket(AF_INET, SOCK_STREAM, 0), POLLIN, 0};
    g_assert_true(connect(polled.fd, (struct sockaddr *)&peer, sizeof peer) == 0);
    poll(&polled, 1, (int)ms);
    close(polled.fd);
}

static NOINLINE void read_file(long ms G_GNUC_UNUSED)
{
    char bytes[4096];
    int fd = open(argument, O_RDONLY);
    while (read(fd, bytes, sizeof bytes) > 0)
        continue;
    close(fd);
}

static NOINLINE void take_lock(long ms)
{
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    long end_ns = now_ns() + ms * NS_PER_MS;
    pthread_mutex_lock(&lock);
    pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &(struct timespec){end_ns / NS_PER_S, end_ns % NS_PER_S});
    pthread_mutex_unlock(&lock);
}

static NOINLINE void run_child(long ms)
{
    g_autofree char *seconds = g_strdup_printf("%lde-3", ms);
    const char *argv[] = {"/bin/sleep", seconds, NULL};
    g_assert_true(g_spawn_sync(NULL, (char **)argv, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL));
}

static gpointer close_later(gpointer data)
{
    const long *fd_and_ms = data;
    doze(fd_and_ms[1]);
    close((int)fd_and_ms[0]);
    return NULL;
}

/* A page that takes as long to arrive as one from a slow disk. */
static NOINLINE void touch_slow_page(long ms)
{
    volatile char *page =
        mmap(NULL, (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long fd_and_ms[] = {syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY), ms};
    struct uffdio_register range = {
        {(uintptr_t)page, (unsigned)getpagesize()}, UFFDIO_REGISTER_MODE_MISSING, 0};
    g_assert_true(ioctl((int)fd_and_ms[0], UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    g_assert_true(ioctl((int)fd_and_ms[0], UFFDIO_REGISTER, &range) == 0);
    GThread *pager = g_thread_new("pager", close_later, fd_and_ms);
    *page = 1;
    g_thread_join(pager);
}

static void set_timeout(long ms)
{
    timeout_ms = ms;
}

static void set_timerfd(long ms)
{
    deadline_ns = now_ns() + ms * NS_PER_MS;
    timerfd_settime(timer_fd, 0, &(struct itimerspec){.it_value = span(ms)}, NULL);
}

/* ARGUMENT turns follow at once, each of which dozes for `ms`. */
static void hurry(long ms)
{
    spare_turns = strtol(argument, NULL, 10);
    pace_ms = ms;
}

static void spin_and_exit(long ms)
{
    spin(ms);
    _exit(0);
}

static void spin_and_exec(long ms)
{
    spin(ms);
    execl("/proc/self/exe", "loop", argument, NULL);
}

static gpointer idle(gpointer data)
{
    pause();
    return data;
}

static void start_threads(long count)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    for (pthread_t thread; count-- > 0;)
        g_assert_true(pthread_create(&thread, &small, idle, NULL) == 0);
}

static void fork_often(long count)
{
    while (count-- > 0) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
}

/* From here on, any call that this loop does not need kills it. */
static void confine(long unused G_GNUC_UNUSED)
{
#define ALLOW(name) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(read),
        ALLOW(write),
        ALLOW(lseek),
        ALLOW(newfstatat),
        ALLOW(fstat),
        ALLOW(brk),
        ALLOW(epoll_pwait),
        ALLOW(clock_nanosleep),
        ALLOW(clock_gettime),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    g_assert_true(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){G_N_ELEMENTS(filter), filter}) == 0);
}

static const struct {
    const char *name;
    void (*run)(long);
} works[] = {
    {"spin", spin},
    {"doze", doze},
    {"dozes", doze_often},
    {"mixed", doze_often_then_long},
    {"reply", await_reply},
    {"read", read_file},
    {"lock", take_lock},
    {"child", run_child},
    {"page", touch_slow_page},
    {"timeout", set_timeout},
    {"timerfd", set_timerfd},
    {"hurry", hurry},
    {"exit", spin_and_exit},
    {"exec", spin_and_exec},
    {"threads", start_threads},
    {"forks", fork_often},
    {"confine", confine},
};

static void obey(void)
{
    char line[512] = "";
    for (size_t used = 0; used + 1 < sizeof line && (used == 0 || line[used - 1] != '\n'); used++)
        if (read(STDIN_FILENO, &line[used], 1) != 1)
            _exit(0);
    g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", 3);
    long ms = words[1] ? strtol(words[1], NULL, 10) : 0, start_ns = now_ns();
    g_strlcpy(argument, words[1] && words[2] ? words[2] : "", sizeof argument);
    for (size_t i = 0; i < G_N_ELEMENTS(works); i++)
        if (strcmp(words[0], works[i].name) == 0)
            works[i].run(ms);
    dprintf(STDOUT_FILENO,
            "{\"start_ns\":%ld,\"end_ns\":%ld,\"deadline_ns\":%ld,\"turns\":%ld,\"spare_turns\":%ld}\n",
            start_ns, now_ns(), deadline_ns, turns, spare_turns);
}

static gboolean on_input(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                         gpointer data G_GNUC_UNUSED)
{
    obey();
    return G_SOURCE_CONTINUE;
}

static gpointer run_loop(gpointer data)
{
    dprintf(STDOUT_FILENO, "{\"tid\":%d}\n", gettid());
    if (is("glib")) {
        g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP, on_input, NULL);
        g_main_loop_run(g_main_loop_new(NULL, FALSE));
    }
    for (;; turns++) {
        timeout_ms = spare_turns ? 0 : timeout_ms;
        bool has_command = wait_for_work();
        timeout_ms = -1;
        if (has_command) {
            obey();
        } else if (spare_turns) {
            spare_turns--;
            if (pace_ms)
                doze(pace_ms);
        }
    }
    return data;
}

int main(int argc, char **argv)
{
    wait_name = argv[1];
    if (is("io_uring"))
        g_assert_true(io_uring_queue_init(8, &ring, 0) == 0);
    if (g_str_has_prefix(wait_name, "epoll")) {
        epoll_fd = epoll_create1(EPOLL_CLOEXEC);
        timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, STDIN_FILENO,
                  &(struct epoll_event){EPOLLIN, {.fd = STDIN_FILENO}});
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, timer_fd, &(struct epoll_event){EPOLLIN, {.fd = timer_fd}});
    }
    if (argc > 2)
        g_thread_join(g_thread_new("loop", run_loop, NULL));
    run_loop(NULL);
}
