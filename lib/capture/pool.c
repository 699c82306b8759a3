#include "capture/pool.h"

#include "capture/sampling.h"

static void book_work(Watched *thread)
{
    thread->program->pool.pool_busy_ns[thread->pool_work] += thread->pool_unnamed_ns;
    thread->pool_unnamed_ns = 0;
}

void pool_see(Watched *thread, const Reading *reading)
{
    if (reading->place != PLACE_POOL)
        return;
    thread->in_pool = true;
    thread->live->orders.ignored = true;
    if (reading->pool_idle)
        return;
    thread->pool_work = reading->pool_work;
    book_work(thread);
}

/* A thread with no work waits on the pool's condition variable. */
static bool is_busy(const Watched *thread)
{
    const volatile struct progress *progress = &thread->live->progress;
    return !is_asleep(progress->activity) ||
           (progress->sleep_syscall != SYSCALL_futex && progress->activity != ACTIVITY_STOPPED);
}

void pool_poll(Program *program, uint64_t now_ns)
{
    uint64_t elapsed_ns = program->pool_polled_ns ? now_ns - program->pool_polled_ns : 0;
    uint32_t threads = 0, busy = 0, resolving = 0;
    for (guint i = 0; i < program->threads->len; i++) {
        Watched *thread = program->threads->pdata[i];
        threads += thread->in_pool;
        /* No sample came: it is still asleep in the same work, or that ended before a tick. */
        book_work(thread);
        if (!thread->in_pool || !is_busy(thread))
            continue;
        busy++;
        resolving += thread->pool_work == POOL_DNS;
        thread->pool_unnamed_ns = elapsed_ns;
        sampling_ask(thread, now_ns);
    }
    program->pool.pool_threads = threads;
    /* libuv gives DNS at most half of the threads, so lookups queue while the others are idle. */
    bool is_saturated = threads && (busy == threads || resolving >= (threads + 1) / 2);
    program->pool.pool_saturated_ns += is_saturated ? elapsed_ns : 0;
    program->pool_polled_ns = now_ns;
}
