#include "capture/judge.h"

#include "model/duration.h"

/* What a doubtful wait must show: a thread that is merely doing some I/O is done with it by then. */
#define PROBATION_RETURNS 8
#define PROBATION_NS NS_PER_S

static Ruling accept_if(bool condition)
{
    return condition ? RULING_ACCEPTED : RULING_UNDECIDED;
}

static Ruling judge_node(const Case *facts)
{
    const Sighting *sighting = &facts->sighting;
    if (facts->kind != WAIT_EPOLL)
        return RULING_REJECTED;
    if (sighting->place == PLACE_UNKNOWN)
        return accept_if(facts->is_main_thread);
    if (sighting->at_wait)
        return sighting->place == PLACE_LOOP ? RULING_CERTAIN : RULING_REJECTED;
    /* A loop that is never idle is only ever seen in its handlers. */
    return sighting->place == PLACE_STARTUP || sighting->in_child_wait ? RULING_UNDECIDED : RULING_CERTAIN;
}

/* A wait in a loop that is not known by name. */
static Ruling judge_by_habit(const Case *facts)
{
    const Sighting *sighting = &facts->sighting;
    if (facts->kind == WAIT_EPOLL)
        return RULING_ACCEPTED;
    /* libuv enters a ring to flush it, and never sleeps there. */
    if (facts->kind == WAIT_IO_URING)
        return accept_if(facts->found_asleep || sighting->at_wait || facts->returns >= PROBATION_RETURNS);
    if (facts->is_shell || (sighting->one_socket && facts->process_has_epoll))
        return RULING_REJECTED;
    if (facts->found_asleep && (facts->is_main_thread || (sighting->seen && !sighting->one_socket)))
        return RULING_ACCEPTED;
    /* The tools that a server runs, such as curl and git, poll a few times too. */
    if (facts->is_main_thread && !sighting->one_socket && !facts->is_newcomer)
        return accept_if(facts->returns > 0);
    return accept_if(facts->returns >= PROBATION_RETURNS && facts->age_ns >= PROBATION_NS);
}

static Ruling judge_python(const Case *facts)
{
    const Sighting *sighting = &facts->sighting;
    if (sighting->at_wait && sighting->in_child_wait)
        return RULING_REJECTED;
    if (sighting->at_wait && sighting->place == PLACE_LOOP)
        return RULING_CERTAIN;
    /* An idle asyncio loop on poll waits on one socket too, and only its frames tell it from blocking I/O. */
    if (sighting->one_socket)
        return sighting->frames_missing && facts->has_script_frames ? RULING_UNDECIDED : RULING_REJECTED;
    if (sighting->place == PLACE_LOOP || sighting->place == PLACE_HANDLER)
        return accept_if(facts->kind == WAIT_EPOLL && facts->returns > 0);
    if (!facts->has_script_frames)
        return facts->kind == WAIT_EPOLL ? RULING_ACCEPTED : RULING_REJECTED;
    /* Libraries make a selector for a single wait all the time, in worker threads above all. */
    if (facts->is_main_thread)
        return accept_if(facts->returns > 1 ||
                         (facts->found_asleep && sighting->seen && !sighting->frames_missing));
    return accept_if(facts->kind == WAIT_EPOLL && facts->returns >= PROBATION_RETURNS &&
                     facts->age_ns >= PROBATION_NS);
}

Ruling judge(const Case *facts)
{
    const Sighting *sighting = &facts->sighting;
    bool is_nested = sighting->at_wait && sighting->place == PLACE_HANDLER;
    bool is_runtimes_own = sighting->place == PLACE_HOUSEKEEPING || sighting->place == PLACE_POOL;
    if (is_nested || is_runtimes_own || facts->runtime == RUNTIME_GO)
        return RULING_REJECTED;
    if (facts->runtime == RUNTIME_NODE)
        return judge_node(facts);
    if (facts->runtime == RUNTIME_PYTHON)
        return judge_python(facts);
    if (sighting->at_wait && sighting->place == PLACE_LOOP && !sighting->one_socket)
        return facts->kind == WAIT_EPOLL ? RULING_CERTAIN : RULING_ACCEPTED;
    return judge_by_habit(facts);
}
