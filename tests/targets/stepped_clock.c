/* Preloaded: puts one process's wall clock back by a year once the file $STEP_FILE exists. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define YEAR_S (365L * 86400)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones
int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    const char *path = getenv("STEP_FILE");
    if (clock == CLOCK_REALTIME && path && access(path, F_OK) == 0)
        time->tv_sec -= YEAR_S;
    return result;
}

int gettimeofday(struct timeval *restrict time, void *restrict zone __attribute__((unused)))
{
    struct timespec exact;
    int result = clock_gettime(CLOCK_REALTIME, &exact);
    TIMESPEC_TO_TIMEVAL(time, &exact);
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
