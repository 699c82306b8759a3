/* A poll loop that stalls on request, in functions that a test can name: "spin MS", "sleep MS", ... It is
 * built in several ways, with glibc and with musl. A comment marks each line that is to be blamed. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))

static volatile sig_atomic_t is_due;
static long requested_ms;
/* Counted after each call, so that none is a tail call. */
static volatile long calls;

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void on_alarm(int number)
{
    is_due = number;
}

NOT_INLINED static void spin_alone(void)
{
    is_due = 0;
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {requested_ms / 1000, requested_ms % 1000 * 1000}},
              NULL);
    // clang-format off
    while (!is_due) {} /* blame: spin */
    // clang-format on
}

NOT_INLINED static void spin_on_clock(void)
{
    struct timespec now = {0};
    for (long long end_ns = now_ns() + requested_ms * 1000000;
         now.tv_sec * 1000000000LL + now.tv_nsec < end_ns;)
        clock_gettime(CLOCK_MONOTONIC, &now); /* blame: clock */
}

__attribute__((always_inline)) static inline void nap(void)
{
    struct timespec length = {requested_ms / 1000, requested_ms % 1000 * 1000000};
    nanosleep(&length, NULL); /* blame: sleep */
}

NOT_INLINED static void sleep_inlined(void)
{
    nap(); /* blame: inlined */
    calls++;
}

NOT_INLINED static void poll_in_handler(void)
{
    poll(NULL, 0, (int)requested_ms); /* blame: poll */
    calls++;
}

static void sleep_on_signal(int number)
{
    poll(NULL, 0, (int)requested_ms); /* blame: signal */
    is_due = number;
}

NOT_INLINED static void raise_signal(void)
{
    signal(SIGUSR1, sleep_on_signal);
    raise(SIGUSR1);
    calls++;
}

NOT_INLINED static void run_child(void)
{
    char command[64];
    snprintf(command, sizeof command, "sleep %ld.%03ld", requested_ms / 1000, requested_ms % 1000);
    // NOLINTNEXTLINE(cert-env33-c): waiting in system() is the point
    calls += system(command); /* blame: system */
}

NOT_INLINED static void handle_request(const char *line)
{
    static const struct {
        const char *name;
        void (*stall)(void);
    } kinds[] = {{"spin ", spin_alone},      {"clock ", spin_on_clock}, {"sleep ", sleep_inlined},
                 {"poll ", poll_in_handler}, {"signal ", raise_signal}, {"system ", run_child}};
    long long start_ns = now_ns();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strncmp(line, kinds[i].name, strlen(kinds[i].name)) == 0) {
            requested_ms = strtol(line + strlen(kinds[i].name), NULL, 10);
            kinds[i].stall();
        }
    }
    printf("{\"start_ns\": %lld, \"end_ns\": %lld}\n", start_ns, now_ns());
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("{}");
    if (argc > 1)
        handle_request(argv[1]);
    for (;;) {
        char line[64] = "";
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 20) <= 0)
            continue;
        if (read(STDIN_FILENO, line, sizeof line - 1) <= 0)
            return 0;
        handle_request(line);
    }
}
