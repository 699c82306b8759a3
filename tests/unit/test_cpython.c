/* The saved memory under tests/data/cpython is of real interpreters: see save.py there. */
#include <string.h>

#include "stack/cpython/cpython.h"
#include "stack/cpython/library.h"
#include "stack/cpython/meaning.h"

static Memory *walked_memory;

static bool read_target(void *to, unsigned size, unsigned long long address)
{
    return memory_read(walked_memory, address, to, size);
}

#define WALK_FUNCTION static
#include "bpf/script_walk.h"

typedef struct {
    uint32_t version;
    uint64_t runtime;
    int32_t tid;
    char *traceback;
} Facts;

static void facts_clear(Facts *facts)
{
    g_free(facts->traceback);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Facts, facts_clear)

static GBytes *read_file(const char *stem, const char *suffix)
{
    g_autofree char *path = g_strconcat(stem, suffix, NULL);
    char *content = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(path, &content, &size, NULL));
    return g_bytes_new_take(content, size);
}

static Facts read_facts(const char *stem)
{
    g_autoptr(GBytes) text = read_file(stem, ".txt");
    char *at = (char *)g_bytes_get_data(text, NULL);
    Facts facts = {.version = (uint32_t)g_ascii_strtoull(at, &at, 10)};
    facts.runtime = g_ascii_strtoull(at, &at, 10);
    facts.tid = (int32_t)g_ascii_strtoll(at, &at, 10);
    facts.traceback = g_strdup(at + 1);
    return facts;
}

static void *new_decoder(Memory *memory, const Facts *facts)
{
    uint8_t runtime_start[DEBUG_OFFSETS_BYTES];
    Layout layout;
    g_assert_true(memory_read(memory, facts->runtime, runtime_start, sizeof runtime_start));
    g_assert_null(layout_find(facts->version, runtime_start, &layout));
    return cpython_decoder_new(memory, &layout, facts->runtime);
}

/* Walks `sampled`, and then names what it found from `later`. */
static Reading read_thread(const Facts *facts, Memory *sampled, Memory *later)
{
    static struct script_trace trace;
    struct script_config config = {0};
    RawSample sample = {.script = trace.bytes};
    void *decoder = new_decoder(later, facts);
    g_assert_false(cpython_runtime.configure(decoder, -1, &sample, &config));
    g_assert_true(cpython_runtime.configure(decoder, facts->tid, &sample, &config));
    walked_memory = sampled;
    script_walk(&config, &sample.registers, &trace);
    sample.script_size = trace.size;

    g_autoptr(GArray) decoded = script_frames_new();
    cpython_runtime.decode(decoder, &config, &sample, decoded);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < decoded->len; i++)
        g_ptr_array_add(frames, g_array_index(decoded, ScriptFrame, i).frame);
    g_autoptr(Stack) stack = stack_new((Frame **)frames->pdata, frames->len);
    Reading reading = {.stack = stack_ref(stack)};
    cpython_runtime.interpret(decoder, &config, &sample, stack, &reading);
    cpython_runtime.free(decoder);
    return reading;
}

/* Between the sample and its reading, `before` becomes `after`, which is as long. */
static Reading read_saved(const char *version, const char *before, const char *after, char **traceback)
{
    const char *stem = g_test_get_filename(G_TEST_DIST, "../data/cpython", version, NULL);
    g_auto(Facts) facts = read_facts(stem);
    g_autoptr(GBytes) saved = read_file(stem, ".memory");
    g_autoptr(Memory) sampled = memory_new_saved(saved);
    gsize size;
    char *bytes = (char *)g_bytes_get_data(saved, &size), *at;
    while (before && (at = memmem(bytes, size, before, strlen(before))))
        memcpy(at, after, strlen(before)); // NOLINT(bugprone-not-null-terminated-result): inside a text
    g_autoptr(Memory) later = memory_new_saved(saved);
    if (traceback)
        *traceback = g_strdup(facts.traceback);
    return read_thread(&facts, sampled, later);
}

static void frames_agree_with_the_traceback(gconstpointer version)
{
    g_autofree char *traceback = NULL;
    g_auto(Reading) reading = read_saved(version, NULL, NULL, &traceback);
    g_autoptr(GString) labels = g_string_new(NULL);
    for (guint i = 0; i < reading.stack->depth; i++) {
        g_autofree char *label = frame_label(reading.stack->frames[i]);
        g_string_append_printf(labels, "%s\n", label);
    }
    g_assert_cmpstr(labels->str, ==, traceback);
    g_assert_cmpstr(stack_culprit(reading.stack)->function, ==, "Café.__init__");
    g_assert_cmpstr(reading.api, ==, "socket.recv");
    g_assert_cmpint(reading.place, ==, PLACE_HANDLER);
    g_assert_cmpuint(reading.callback_id, !=, 0);
    g_assert_false(reading.frames_missing);
}

static void a_name_reborn_at_the_same_address_is_not_believed(gconstpointer version)
{
    g_auto(Reading) reading = read_saved(version, "af\xe9", "ave", NULL);
    g_assert_true(stack_culprit(reading.stack) == reading.stack->frames[0]);
    g_assert_cmpint(reading.stack->frames[0]->precision, ==, PRECISION_UNRESOLVED);
    g_assert_cmpstr(reading.stack->frames[1]->function, ==, "菜单");
    g_assert_null(reading.api);
}

static void other_builds_are_refused_with_a_remedy(void)
{
    uint8_t start[DEBUG_OFFSETS_BYTES] = "xdebugpy";
    Layout layout;
    g_assert_null(layout_find(0x030d00f0, start, &layout));
    g_assert_nonnull(strstr(layout_find(0, start, &layout), "3.11 to 3.14"));
    g_assert_nonnull(strstr(layout_find(0x030f00f0, start, &layout), "3.11 to 3.14"));
    g_assert_nonnull(strstr(layout_find(0x030e00b1, start, &layout), "beta"));
    start[16] = 1;
    g_assert_nonnull(strstr(layout_find(0x030d00f0, start, &layout), "free-threaded"));
}

#define STANDARD "/usr/lib/python3.12/"
#define PACKAGES "/srv/venv/lib/python3.12/site-packages/"

static void files_tell_whose_code_they_hold(void)
{
    static const struct {
        const char *file, *function;
        FrameOwner owner;
        const char *name;
    } cases[] = {
        {STANDARD "json/__init__.py", "loads", OWNER_SYSTEM, "json.loads"},
        {STANDARD "urllib/request.py", "urlopen", OWNER_SYSTEM, "urllib.request.urlopen"},
        {"/usr/lib64/python3.11/subprocess.py", "Popen.__init__", OWNER_SYSTEM, "subprocess.Popen"},
        {"<frozen os>", "walk", OWNER_SYSTEM, "os.walk"},
        {"<frozen importlib._bootstrap>", "_find_and_load", OWNER_SYSTEM, "import"},
        {"<string>", "__create_fn__.<locals>.__eq__", OWNER_SYSTEM, NULL},
        {PACKAGES "requests/api.py", "get", OWNER_DEPENDENCY, "requests.get"},
        {"/usr/lib/python3/dist-packages/six.py", "b", OWNER_DEPENDENCY, "six.b"},
        {"/srv/lib/python3-tools/json.py", "loads", OWNER_APP, NULL},
        {"<string>", "main", OWNER_APP, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name =
            library_function(&(Frame){.function = cases[i].function, .file = cases[i].file});
        g_assert_cmpint(library_owner(cases[i].file, cases[i].function), ==, cases[i].owner);
        g_assert_cmpstr(name, ==, cases[i].name);
    }
}

/* `text` is "function file" or a native "function", innermost first, with commas between. */
static Reading read_stack(const char *text)
{
    g_auto(GStrv) entries = g_strsplit(text, ",", -1);
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_unref);
    for (char **entry = entries; *entry; entry++) {
        g_auto(GStrv) words = g_strsplit(*entry, " ", 2);
        Frame frame = {.function = words[0], .file = "", .kind = FRAME_NATIVE};
        if (words[1])
            frame = (Frame){.function = words[0],
                            .file = words[1],
                            .kind = FRAME_PYTHON,
                            .owner = library_owner(words[1], words[0])};
        g_ptr_array_add(frames, frame_new(&frame));
    }
    g_autoptr(Stack) stack = stack_new((Frame **)frames->pdata, frames->len);
    Reading reading = {0};
    meaning_read(stack, &reading);
    return reading;
}

#define MAIN ",<module> /app.py"
#define ASYNCIO ",BaseEventLoop.run_forever " STANDARD "asyncio/base_events.py"
#define HANDLE ",Handle._run " STANDARD "asyncio/events.py" ASYNCIO
#define SELECT "EpollSelector.select " STANDARD "selectors.py"

static void stacks_tell_the_place_and_the_call(void)
{
    static const struct {
        const char *stack;
        Place place;
        const char *culprit, *api;
    } cases[] = {
        {SELECT ASYNCIO MAIN, PLACE_LOOP, NULL, NULL},
        {SELECT ",wrap " PACKAGES "tracer.py" ASYNCIO MAIN, PLACE_LOOP, "wrap",
         "selectors.EpollSelector.select"},
        {"epoll_wait,uv_run" MAIN, PLACE_LOOP, NULL, NULL},
        {"poll,get /app.py,uv_run" MAIN, PLACE_HANDLER, "get", NULL},
        {"recv " PACKAGES "urllib3/a.py,get " PACKAGES "requests/api.py,get /app.py" HANDLE MAIN,
         PLACE_HANDLER, "recv", "requests.get"},
        {"dumps " STANDARD "json/__init__.py,log " PACKAGES "aiohttp/a.py" HANDLE MAIN, PLACE_HANDLER, "log",
         "json.dumps"},
        {SELECT ASYNCIO HANDLE MAIN, PLACE_HANDLER, NULL, NULL},
        {SELECT ASYNCIO ",BaseProcess._bootstrap " STANDARD "multiprocessing/process.py" HANDLE MAIN,
         PLACE_LOOP, NULL, NULL},
        {"poll,fetch /app.py,_worker " STANDARD "concurrent/futures/thread.py", PLACE_UNKNOWN, "fetch", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Reading) reading = read_stack(cases[i].stack);
        const Frame *culprit = stack_culprit(reading.stack);
        g_test_message("%s", cases[i].stack);
        g_assert_cmpint(reading.place, ==, cases[i].place);
        g_assert_cmpstr(culprit ? culprit->function : NULL, ==, cases[i].culprit);
        g_assert_cmpstr(reading.api, ==, cases[i].api);
    }
}

static int save(const char *pid, const char *stem)
{
    g_auto(Facts) facts = read_facts(stem);
    g_autoptr(Process) process = process_open((int32_t)g_ascii_strtoll(pid, NULL, 10), NULL);
    g_autoptr(Memory) memory = memory_new(process);
    memory_start_saving(memory);
    Reading reading = read_thread(&facts, memory, memory);
    reading_clear(&reading);
    g_autoptr(GBytes) saved = memory_saved(memory);
    g_autofree char *path = g_strconcat(stem, ".memory", NULL);
    return !g_file_set_contents(path, g_bytes_get_data(saved, NULL), (gssize)g_bytes_get_size(saved), NULL);
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "--save") == 0)
        return save(argv[2], argv[3]);
    g_test_init(&argc, &argv, NULL);
    static const char *const versions[] = {"3.11", "3.12", "3.13", "3.14"};
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++) {
        g_autofree char *frames = g_strconcat("/cpython/frames/", versions[i], NULL);
        g_autofree char *identity = g_strconcat("/cpython/identity/", versions[i], NULL);
        g_test_add_data_func(frames, versions[i], frames_agree_with_the_traceback);
        g_test_add_data_func(identity, versions[i], a_name_reborn_at_the_same_address_is_not_believed);
    }
    g_test_add_func("/cpython/other-builds", other_builds_are_refused_with_a_remedy);
    g_test_add_func("/cpython/libraries", files_tell_whose_code_they_hold);
    g_test_add_func("/cpython/places", stacks_tell_the_place_and_the_call);
    return g_test_run();
}
