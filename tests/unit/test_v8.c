/* The saved memory under tests/data/v8 is of real Nodes: see save.c there. */
#include <unistd.h>

#include "stack/v8/activity.h"
#include "stack/v8/perf_map.h"
#include "stack/v8/source.h"
#include "tests/unit/v8_replay.h"

#define LINE_RECORD_BYTES 72

static GBytes *read_data(const char *stem, const char *suffix)
{
    g_autofree char *name = g_strconcat(stem, suffix, NULL);
    char *content = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(g_test_get_filename(G_TEST_DIST, "../data/v8", name, NULL), &content,
                                      &size, NULL));
    return g_bytes_new_take(content, size);
}

static Memory *open_saved(GBytes *bytes, SavedIsolate *saved)
{
    return replay_open_isolate(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), saved);
}

static const Frame *frame_at(const GArray *frames, guint index)
{
    return g_array_index(frames, ScriptFrame, index).frame;
}

static char *label(const Frame *frame)
{
    return g_strdup_printf("%s %s:%u:%u", frame->function, frame->file, frame->line, frame->column);
}

static void test_agrees_with_v8(gconstpointer stem)
{
    g_autoptr(GBytes) bytes = read_data(stem, ".memory");
    g_autoptr(GBytes) text = read_data(stem, ".txt");
    g_auto(GStrv) expected = g_strsplit(g_bytes_get_data(text, NULL), "\n", -1);
    SavedIsolate saved;
    g_autoptr(Memory) memory = open_saved(bytes, &saved);
    g_autoptr(GArray) frames = script_frames_new();
    V8State state = replay_decode(&saved, memory, memory, frames);
    g_assert_true(state.script_running && state.in_microtask && state.outermost_fp && state.callback_id);
    g_assert_false(state.frames_missing || state.in_collector);
    g_assert_cmpstr(frame_at(frames, 0)->function, ==, "Atomics.wait");

    guint matched = 0;
    for (guint i = 0; i < frames->len; i++) {
        const Frame *frame = frame_at(frames, i);
        if (frame->owner == OWNER_SYSTEM)
            continue;
        g_autofree char *found = label(frame);
        g_assert_cmpstr(found, ==, expected[matched]);
        g_assert_cmpint(frame->precision, ==, PRECISION_LINE);
        matched++;
    }
    g_assert_cmpuint(matched, >, 15);
    g_assert_cmpstr(expected[matched], ==, "");
}

static bool is_among(const GArray *frames, const Frame *frame)
{
    for (guint i = 0; i < frames->len; i++)
        if (frame_same_function(frame_at(frames, i), frame) &&
            (frame->precision != PRECISION_LINE || frame_equal(frame_at(frames, i), frame)))
            return true;
    return false;
}

/* As if the collector had given back any one piece of the heap between the sample and its decoding. */
static void test_lost_memory_gives_no_wrong_frame(void)
{
    g_autoptr(GBytes) bytes = read_data("node-24", ".memory");
    SavedIsolate saved;
    g_autoptr(Memory) memory = open_saved(bytes, &saved);
    g_autoptr(GArray) whole = script_frames_new();
    replay_decode(&saved, memory, memory, whole);

    guint degraded = 0;
    for (size_t at = sizeof saved; at < g_bytes_get_size(bytes); at += 3 * LINE_RECORD_BYTES) {
        g_autoptr(GByteArray) holed = g_bytes_unref_to_array(g_bytes_ref(bytes));
        g_byte_array_remove_range(holed, (guint)at, LINE_RECORD_BYTES);
        g_autoptr(Memory) later = replay_open_isolate(holed->data, holed->len, &saved);
        g_autoptr(GArray) frames = script_frames_new();
        memory_begin_sample(memory);
        g_assert_true(replay_decode(&saved, memory, later, frames).traced);
        for (guint i = 0; i < frames->len; i++) {
            const Frame *frame = frame_at(frames, i);
            bool unresolved = frame->precision == PRECISION_UNRESOLVED;
            degraded += unresolved;
            g_assert_true(unresolved ? frame->owner == OWNER_APP : is_among(whole, frame));
        }
    }
    g_assert_cmpuint(degraded, >, 0);
}

static void test_a_changed_pointer_is_read_afresh(void)
{
    static volatile uint64_t field = 0x1001;
    uint64_t object = (uint64_t)&field + 1;
    g_autoptr(Process) self = process_open(getpid(), NULL);
    g_autoptr(Memory) memory = memory_new(self);
    V8Heap heap;
    v8_heap_init(&heap, memory, NULL);
    guint outer = v8_heap_begin(&heap), inner = v8_heap_begin(&heap);
    g_assert_cmphex(v8_pointer(&heap, object, 0), ==, 0x1001);
    field = 0x2001;
    g_assert_false(v8_heap_end(&heap, inner));
    g_assert_false(v8_heap_end(&heap, outer));
    g_assert_true(heap.has_changed);

    v8_heap_forget(&heap);
    guint again = v8_heap_begin(&heap);
    g_assert_cmphex(v8_pointer(&heap, object, 0), ==, 0x2001);
    g_assert_true(v8_heap_end(&heap, again));
    g_assert_false(heap.has_changed);
    v8_heap_clear(&heap);
}

static void test_unreadable_builds_say_why(void)
{
    g_autoptr(GBytes) bytes = read_data("node-24", ".memory");
    g_autoptr(GHashTable) constants = replay_constants(g_bytes_get_data(bytes, NULL));
    V8Layout layout;
    g_hash_table_remove(constants, "type_Script");
    g_autofree char *lacking = v8_layout_init(&layout, constants);
    g_assert_nonnull(strstr(lacking, "v8dbg_type_Script"));
    g_hash_table_insert(constants, g_strdup("TaggedSize"), GINT_TO_POINTER(4));
    g_autofree char *compressed = v8_layout_init(&layout, constants);
    g_assert_nonnull(strstr(compressed, "pointer compression"));
    g_hash_table_insert(constants, g_strdup("major"), GINT_TO_POINTER(99));
    g_autofree char *unknown = v8_layout_init(&layout, constants);
    g_assert_nonnull(strstr(unknown, "V8 99.6"));
    g_assert_nonnull(strstr(unknown, "--perf-basic-prof"));
}

static void test_paths(void)
{
    g_autofree char *path = v8_script_path("file:///srv/my%20app/a.mjs?v=2");
    g_assert_cmpstr(path, ==, "/srv/my app/a.mjs");
    g_assert_cmpint(v8_path_owner(path), ==, OWNER_APP);
    g_assert_cmpint(v8_path_owner("/srv/node_modules/express/index.js"), ==, OWNER_DEPENDENCY);
    g_assert_cmpint(v8_path_owner("/srv/not_node_modules/index.js"), ==, OWNER_APP);
    g_assert_cmpint(v8_path_owner("node:fs"), ==, OWNER_SYSTEM);
}

static void assert_mapped(PerfMap *map, uint64_t pc, const char *expected)
{
    g_autoptr(Frame) frame = perf_map_find(map, pc);
    g_autofree char *found = frame ? label(frame) : NULL;
    g_assert_cmpstr(found, ==, expected);
}

static void test_perf_map(void)
{
    g_autoptr(PerfMap) map = perf_map_new(NULL);
    perf_map_add_line(map, "1000 100 LazyCompile:~get size /srv/my app/a.js:7");
    perf_map_add_line(map, "0x2000 100 JS:*old /srv/a.js:1:1");
    perf_map_add_line(map, "3000 100 Builtin:ArrayMap");
    perf_map_add_line(map, "nonsense");
    perf_map_add_line(map, "2080 100 JS:+ node:fs:41:18\r");
    assert_mapped(map, 0x10ff, "get size /srv/my app/a.js:7:0");
    assert_mapped(map, 0x1100, NULL);
    assert_mapped(map, 0x2000, NULL);
    assert_mapped(map, 0x2080, "(anonymous) node:fs:41:18");
    assert_mapped(map, 0x3000, NULL);
}

/* Frames are innermost first, between commas: "function@file" is JavaScript, "function@" a builtin, and
 * anything else native code of Node's. */
static Reading read_stack(const char *text)
{
    static const Module node = {.name = "node"};
    const NodeModules modules = {
        .node = &node, .libuv = &node, .queue_work = {0x5000, 1}, .fs_open = {0x90000, 1}};
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_unref);
    for (char **name = names; *name; name++) {
        char *file = *name, *function = strsep(&file, "@");
        Frame fields = {function, file ? file : "node", .kind = file ? FRAME_JS : FRAME_NATIVE};
        fields.owner = file && *file ? v8_path_owner(file) : OWNER_SYSTEM;
        g_ptr_array_add(frames, frame_new(&fields));
    }
    Reading reading = {.stack = stack_new((Frame *const *)frames->pdata, frames->len)};
    node_read_place(&modules, &(V8State){0}, reading.stack, &reading);
    node_read_activity(&modules, &(V8State){0}, &(RawSample){0}, reading.stack, &reading);
    return reading;
}

#define LOOP "uv_run,node::SpinEventLoop,node::Start"
#define CHILD "epoll_pwait,uv_run,node::SyncProcessRunner::Run,"

static void test_places(void)
{
    static const struct {
        const char *stack;
        Place place;
    } cases[] = {
        {"epoll_pwait," LOOP, PLACE_LOOP},
        {"epoll_pwait,uv_run,node::worker::Worker::Run,node+0x10,start_thread", PLACE_LOOP},
        {CHILD "v8::Function::Call," LOOP, PLACE_HANDLER},
        {CHILD "v8::Function::Call,node::LoadEnvironment,node::Start", PLACE_STARTUP},
        {"epoll_pwait,uv_run,node+0x10,start_thread", PLACE_HOUSEKEEPING},
        {"uv_cond_wait,node+0x4e00,start_thread,clone3", PLACE_POOL},
        {"epoll_pwait", PLACE_UNKNOWN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Reading) reading = read_stack(cases[i].stack);
        g_assert_cmpint(reading.place, ==, cases[i].place);
    }
}

static void test_pool_work(void)
{
    g_auto(Reading) idle = read_stack("pthread_cond_wait,uv_cond_wait,worker,start_thread");
    g_assert_true(idle.pool_idle);
    g_auto(Reading) stripped = read_stack("read,node+0x8e000,node+0x4e00,start_thread");
    g_assert_false(stripped.pool_idle);
    g_assert_cmpint(stripped.pool_work, ==, POOL_FS);
    g_auto(Reading) resolving = read_stack("poll,getaddrinfo,node+0x91000,node+0x4e00,start_thread");
    g_assert_cmpint(resolving.pool_work, ==, POOL_DNS);
}

static void test_apis(void)
{
    static const char *const cases[][2] = {
        {"check@node:internal/validators,scryptSync@node:internal/crypto/scrypt,f@/a.js",
         "crypto.scryptSync"},
        {"syncBufferWrapper@node:zlib,f@/a.js", "zlib.*Sync"},
        {"require@node:internal/modules/helpers,f@/a.js", "require"},
        {"hrtimeBigInt@node:internal/process/per_thread,f@/a.js", NULL},
        {V8_REGEXP_FRAME "@,replace@,f@/a.js", "RegExp"},
        {"compare@/a.js,Array.sort@,f@/a.js", "Array.sort"},
        {"parse@,f@/a.js", NULL},
        {"readFileSync@node:fs", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Reading) reading = read_stack(cases[i][0]);
        g_assert_cmpstr(reading.api, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    static const char *const stems[] = {"node-18", "node-20", "node-22", "node-24", "node-26"};
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(stems); i++) {
        g_autofree char *path = g_strconcat("/v8/agrees-with-v8/", stems[i], NULL);
        g_test_add_data_func(path, stems[i], test_agrees_with_v8);
    }
    g_test_add_func("/v8/lost-memory-gives-no-wrong-frame", test_lost_memory_gives_no_wrong_frame);
    g_test_add_func("/v8/a-changed-pointer-is-read-afresh", test_a_changed_pointer_is_read_afresh);
    g_test_add_func("/v8/unreadable-builds-say-why", test_unreadable_builds_say_why);
    g_test_add_func("/v8/paths", test_paths);
    g_test_add_func("/v8/perf-map", test_perf_map);
    g_test_add_func("/v8/places", test_places);
    g_test_add_func("/v8/pool-work", test_pool_work);
    g_test_add_func("/v8/apis", test_apis);
    return g_test_run();
}
