#include "capture/pool.h"

#include "capture/sampling.h"
#include "model/duration.h"

#define ASK_EVERY_NS (250 * NS_PER_MS)

void pool_see(Watched *thread, const Reading *reading)
{
    if (reading->place != PLACE_POOL)
        return;
    thread->in_pool = true;
    thread->live->orders.ignored = true;
    if (!reading->pool_idle)
        thread->pool_work = reading->pool_work;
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
    uint32_t threads = 0, busy = 0;
    for (guint i = 0; i < program->threads->len; i++) {
        Watched *thread = program->threads->pdata[i];
        threads += thread->in_pool;
        if (!thread->in_pool || !is_busy(thread))
            continue;
        busy++;
        program->pool.pool_busy_ns[thread->pool_work] += elapsed_ns;
        if (now_ns - thread->pool_asked_ns >= ASK_EVERY_NS) {
            sampling_ask(thread, now_ns);
            thread->pool_asked_ns = now_ns;
        }
    }
    program->pool.pool_threads = threads;
    program->pool.pool_saturated_ns += threads && busy == threads ? elapsed_ns : 0;
    program->pool_polled_ns = now_ns;
}
