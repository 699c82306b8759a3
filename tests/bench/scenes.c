#include "tests/bench/scenes.h"

#include <string.h>

#include "model/text.h"

/* A stack is its frames, innermost first, each "KO|function|file|line" on a line. K is the kind's initial and
 * O the owner's. A line of -1 marks an unresolved frame. */
#define SYSCALL "ks|schedule||0\nks|do_syscall_64||0\n"
#define NODE_ROOT                                                                              \
    "jd|handle|/srv/app/node_modules/express/lib/router/layer.js|95\n"                         \
    "jd|next|/srv/app/node_modules/express/lib/router/index.js|280\n"                          \
    "js|emit|node:events|518\njs|parserOnIncoming|node:_http_server|1155\n"                    \
    "ns|v8::Function::Call|node|0\nns|node::InternalMakeCallback|node|0\nns|uv__read|node|0\n" \
    "ns|uv__io_poll|node|0\nns|uv_run|node|0\nns|node::Start|node|0\nns|__libc_start_main|libc.so.6|0"
#define PYTHON_ROOT                                                                                   \
    "pd|_handle|/srv/venv/lib/python3.12/site-packages/aiohttp/web_app.py|543\n"                      \
    "ps|_run_once|/usr/lib/python3.12/asyncio/base_events.py|1987\npa|<module>|/srv/api/app.py|120\n" \
    "ns|Py_RunMain|python3.12|0"
#define NATIVE_ROOT "na|processCommand|server.c|4017\nna|aeMain|ae.c|496\nna|main|server.c|7360"

typedef struct {
    Runtime runtime;
    Cause cause;
    Phase phase;
    const char *detail, *api, *stack;
} Scene;

static const Scene scenes[] = {
    {RUNTIME_NODE, CAUSE_FILE, PHASE_POLL, "read /srv/data/menu.json", "fs.readFileSync",
     SYSCALL
     "ns|read|libc.so.6|0\nns|uv_fs_read|node|0\nns|node::fs::ReadFileUtf8|node|0\n"
     "js|readFileSync|node:fs|448\nja|loadMenu|/srv/app/menu.js|41\nja|getMenu|/srv/app/routes.js|12\n"},
    {RUNTIME_NODE, CAUSE_CPU, PHASE_POLL, NULL, "JSON.parse",
     "ns|v8::internal::JsonParser<unsigned char>::ParseJson|node|0\nja|parseOrder|/srv/app/orders.js|88\n"},
    {RUNTIME_NODE, CAUSE_CPU, PHASE_MICROTASKS, NULL, NULL,
     "jd|baseClone|/srv/app/node_modules/lodash/lodash.js|2662\n"
     "jd|cloneDeep|/srv/app/node_modules/lodash/lodash.js|11155\nja|priceCart|/srv/app/cart.js|27\n"},
    {RUNTIME_NODE, CAUSE_CHILD, PHASE_TIMERS, "git (pid 5120)", "child_process.execSync",
     SYSCALL
     "ns|epoll_pwait|libc.so.6|0\njs|execSync|node:child_process|962\nja|version|/srv/app/health.js|9\n"},
    {RUNTIME_NODE, CAUSE_GC, PHASE_POLL, "mark-compact", NULL,
     "ns|v8::internal::Heap::CollectGarbage|node|0\nja|buildIndex|/srv/app/search.js|133\n"},
    {RUNTIME_NODE, CAUSE_LOCK, PHASE_CHECK, "futex", "Atomics.wait",
     SYSCALL "ns|pthread_cond_wait|libc.so.6|0\nja|(anonymous)|/srv/app/queue.js|58\n"},
    {RUNTIME_NODE, CAUSE_PAGING, PHASE_POLL, NULL, NULL,
     "ks|do_swap_page||0\nja|lookup|/srv/app/cache.js|19\n"},
    {RUNTIME_NODE, CAUSE_RUNQUEUE, PHASE_UNKNOWN, NULL, NULL, NULL},
    {RUNTIME_NODE, CAUSE_THROTTLED, PHASE_UNKNOWN, "cpu.max 50000 100000", NULL, NULL},
    {RUNTIME_NODE, CAUSE_STOPPED, PHASE_UNKNOWN, NULL, NULL, NULL},
    {RUNTIME_NODE, CAUSE_UNKNOWN, PHASE_UNKNOWN, NULL, NULL, NULL},
    {RUNTIME_NODE, CAUSE_CPU, PHASE_NEXTTICK, NULL, NULL,
     "ja|(unresolved)||-1\nja|drain|/srv/app/queue.js|71\n"},
    {RUNTIME_HOSTILE, CAUSE_CPU, PHASE_POLL, NULL, NULL,
     "ja|</script><img src=x onerror=alert(1)>|/srv/app/a&b\"c'd.js|1\nja|semi;colon "
     "12|/srv/app/]]>--.js|2\n"},
    {RUNTIME_HOSTILE, CAUSE_FILE, PHASE_POLL, "read /tmp/\x1b[2J\n::error::%0A\xFF", NULL,
     "ja|\x1b]0;title\a\x1b[31m\r::set-output name=x::y|/srv/app/back\\slash,%s%n.js|3\n"},
    {RUNTIME_HOSTILE, CAUSE_CPU, PHASE_POLL, NULL, NULL,
     "ja|\xE8\xA8\x88\xE7\xAE\x97\xF0\x9F\x94\xA5\xE2\x80\xAE|/srv/app/\xE6\x97\xA5\xE6\x9C\xAC.js|4\n"},
    {RUNTIME_PYTHON, CAUSE_SLEEP, PHASE_UNKNOWN, NULL, "time.sleep",
     SYSCALL "ns|clock_nanosleep|libc.so.6|0\npa|retry|/srv/api/client.py|64\n"},
    {RUNTIME_PYTHON, CAUSE_NETWORK, PHASE_UNKNOWN, "recv 10.0.3.7:5432", NULL,
     SYSCALL "ns|recv|libc.so.6|0\npd|execute|/srv/venv/lib/python3.12/site-packages/pg8000/core.py|702\n"
             "pa|Orders.fetch|/srv/api/orders.py|31\n"},
    {RUNTIME_NATIVE, CAUSE_SLEEP, PHASE_UNKNOWN, NULL, NULL,
     SYSCALL "ns|nanosleep|libc.so.6|0\nna|debugCommand|debug.c|871\n"},
    {RUNTIME_NATIVE, CAUSE_CPU, PHASE_UNKNOWN, NULL, NULL, "na|stringmatchlen|redis-server|0\n"},
};

static Frame *frame_of(const char *text, guint variant)
{
    g_auto(GStrv) parts = g_strsplit(text, "|", 4);
    gint64 line = g_ascii_strtoll(parts[3], NULL, 10);
    FrameOwner owner = (FrameOwner)strcspn("sda", (char[]){text[1], 0});
    return frame_new(&(Frame){
        .function = parts[1],
        .file = parts[2],
        .line = line > 0 ? (uint32_t)line + (owner == OWNER_APP) * variant : 0,
        .column = line > 0 && text[0] == 'j' ? 5 : 0,
        .kind = (FrameKind)strcspn("knjp", (char[]){text[0], 0}),
        .owner = owner,
        .precision = line > 0 ? PRECISION_LINE : (line == 0 ? PRECISION_FUNCTION : PRECISION_UNRESOLVED),
    });
}

static void add_stack(Stall *stall, Runtime runtime, const char *top, guint variant, uint64_t weight_ns)
{
    static const char *const roots[RUNTIME_COUNT] = {NODE_ROOT, NODE_ROOT, PYTHON_ROOT, NATIVE_ROOT};
    g_autofree char *text = g_strconcat(top, roots[runtime], NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_unref);
    for (char **line = lines; *line; line++)
        g_ptr_array_add(frames, frame_of(*line, variant));
    WeightedStack entry = {stack_new((Frame *const *)frames->pdata, frames->len), weight_ns};
    g_array_append_val(stall->profile, entry);
}

Stall *scene_stall(Runtime runtime, guint number, guint variant, uint64_t duration_ns)
{
    const Scene *scene = scenes;
    guint count = 0;
    while (scene->runtime != runtime)
        scene++;
    while (scene + count < scenes + G_N_ELEMENTS(scenes) && scene[count].runtime == runtime)
        count++;
    scene += number % MAX(count, 1);

    Stall *stall = stall_new();
    stall->duration_ns = duration_ns;
    stall->cause = scene->cause;
    stall->time_ns[CAUSE_CPU] = duration_ns / 16;
    stall->time_ns[CAUSE_RUNQUEUE] = duration_ns / 100;
    stall->time_ns[scene->cause] += duration_ns - duration_ns / 16 - duration_ns / 100;
    stall->detail = scene->detail ? text_printable(scene->detail) : NULL;
    stall->api = g_strdup(scene->api);
    stall->phase = scene->phase;
    if (!scene->stack)
        return stall;
    stall->pattern = scene->phase == PHASE_NEXTTICK ? PATTERN_NEXTTICK_STARVATION : PATTERN_ONE_CALLBACK;
    stall->samples = (uint32_t)(duration_ns / 4000000) + 1;
    stall->blamed = true;
    uint64_t own_ns = stall_own_ns(stall);
    add_stack(stall, runtime, scene->stack, variant, own_ns - own_ns / 16);
    add_stack(stall, runtime, "ns|memcpy|libc.so.6|0\n", variant, own_ns / 16);
    return stall;
}
