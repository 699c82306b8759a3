#include "stack/native/known.h"

#include <glib.h>
#include <string.h>

static const KnownFunction functions[] = {
    {"aeMain", ROLE_LOOP, 2}, /* Redis */
    {"aeProcessEvents", ROLE_LOOP, 1},
    {"ngx_process_events_and_timers", ROLE_LOOP, 1},
    {"event_base_loop", ROLE_LOOP, 1}, /* libevent */
    {"ev_run", ROLE_LOOP, 1},
    {"uv_run", ROLE_LOOP, 2},
    {"uv__io_poll", ROLE_LOOP, 1},
    {"run_poll_loop", ROLE_LOOP, 1}, /* HAProxy */
    {"sd_event_loop", ROLE_LOOP, 4},
    {"sd_event_run", ROLE_LOOP, 3},
    {"g_main_loop_run", ROLE_LOOP, ANY_DEPTH},
    {"g_main_context_iteration", ROLE_LOOP, ANY_DEPTH},

    {"uv__run_timers", ROLE_DISPATCH, 0},
    {"uv__run_check", ROLE_DISPATCH, 0},
    {"uv__run_idle", ROLE_DISPATCH, 0},
    {"uv__run_prepare", ROLE_DISPATCH, 0},
    {"ev_invoke_pending", ROLE_DISPATCH, 0},
    {"sd_event_dispatch", ROLE_DISPATCH, 0},
    {"g_main_context_dispatch", ROLE_DISPATCH, 0},
    {"g_main_dispatch", ROLE_DISPATCH, 0},

    {"getaddrinfo", ROLE_RESOLVER, 0},
    {"getnameinfo", ROLE_RESOLVER, 0},
    {"gethostbyname", ROLE_RESOLVER, 0},
    {"gethostbyname_r", ROLE_RESOLVER, 0},
    {"gethostbyname2", ROLE_RESOLVER, 0},
    {"gethostbyname2_r", ROLE_RESOLVER, 0},
    {"gethostbyaddr", ROLE_RESOLVER, 0},
    {"gethostbyaddr_r", ROLE_RESOLVER, 0},
    {"__res_context_send", ROLE_RESOLVER, 0},
    {"res_query", ROLE_RESOLVER, 0},
    {"res_search", ROLE_RESOLVER, 0},

    {"system", ROLE_CHILD, 0},
    {"do_system", ROLE_CHILD, 0},
    {"popen", ROLE_CHILD, 0},
    {"pclose", ROLE_CHILD, 0},
    {"wait", ROLE_CHILD, 0},
    {"wait4", ROLE_CHILD, 0},
    {"waitid", ROLE_CHILD, 0},
    {"waitpid", ROLE_CHILD, 0},
    {"g_spawn_sync", ROLE_CHILD, 0},
};

const KnownFunction *known_function(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}
