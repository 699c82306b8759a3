#include "model/stall.h"

const char *const cause_names[] = {"cpu",   "gc",     "file",     "network",   "child",   "lock",
                                   "sleep", "paging", "runqueue", "throttled", "stopped", "unknown"};
const char *const phase_names[] = {"unknown", "timers",   "pending",    "poll",   "check",
                                   "close",   "nexttick", "microtasks", "startup"};
const char *const pattern_names[] = {"unknown", "one callback", "many callbacks", "nextTick starvation",
                                     "promise starvation"};

static void weighted_stack_clear(gpointer entry)
{
    stack_unref(((WeightedStack *)entry)->stack);
}

GArray *profile_new(void)
{
    GArray *profile = g_array_new(FALSE, FALSE, sizeof(WeightedStack));
    g_array_set_clear_func(profile, weighted_stack_clear);
    return profile;
}

Stall *stall_new(void)
{
    Stall *stall = g_rc_box_new0(Stall);
    stall->profile = profile_new();
    return stall;
}

Stall *stall_copy(const Stall *stall)
{
    Stall *copy = g_rc_box_new(Stall);
    *copy = *stall;
    copy->detail = g_strdup(stall->detail);
    copy->api = g_strdup(stall->api);
    g_array_ref(copy->profile);
    return copy;
}

Stall *stall_ref(const Stall *stall)
{
    return stall ? g_rc_box_acquire((Stall *)stall) : NULL;
}

static void stall_clear(gpointer data)
{
    Stall *stall = data;
    g_free(stall->detail);
    g_free(stall->api);
    g_array_unref(stall->profile);
}

void stall_unref(gpointer stall)
{
    if (stall)
        g_rc_box_release_full(stall, stall_clear);
}

uint64_t stall_own_ns(const Stall *stall)
{
    uint64_t own_ns = 0;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (!cause_is_machine(cause))
            own_ns += stall->time_ns[cause];
    return own_ns;
}

const Stack *stall_stack(const Stall *stall)
{
    return stall->profile->len ? g_array_index(stall->profile, WeightedStack, 0).stack : NULL;
}

const Frame *stall_culprit(const Stall *stall)
{
    bool has_culprit = stall->blamed && stall->profile->len && !cause_is_machine(stall->cause);
    return has_culprit ? stack_culprit(stall_stack(stall)) : NULL;
}

const char *stall_api(const Stall *stall)
{
    return cause_is_machine(stall->cause) ? NULL : stall->api;
}

const Frame *stall_app_caller(const Stall *stall)
{
    return stall_culprit(stall) ? stack_app_caller(stall_stack(stall)) : NULL;
}
