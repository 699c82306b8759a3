/* The saved memory under tests/data/cpython is of real interpreters: see save.py there. */
#include <stdio.h>
#include <string.h>

#include "stack/cpython/library.h"
#include "stack/cpython/meaning.h"
#include "tests/unit/cpython_replay.h"

static char *read_data(const char *version, const char *suffix, gsize *size)
{
    g_autofree char *name = g_strconcat(version, suffix, NULL);
    char *content = NULL;
    g_assert_true(g_file_get_contents(g_test_get_filename(G_TEST_DIST, "../data/cpython", name, NULL),
                                      &content, size, NULL));
    return content;
}

/* Between the sample and its reading, `before` becomes `after`, which is as long. */
static Reading read_saved(const char *version, const char *before, const char *after)
{
    gsize size;
    g_autofree char *file = read_data(version, ".memory", &size);
    SavedThread thread;
    g_autoptr(Memory) sampled = replay_open(file, size, &thread);
    for (char *at; before && (at = memmem(file, size, before, strlen(before)));)
        for (size_t i = 0; after[i]; i++)
            at[i] = after[i];
    g_autoptr(Memory) later = replay_open(file, size, &thread);
    Reading reading = replay_read(&thread, sampled, later);
    g_assert_nonnull(reading.stack);
    return reading;
}

static void frames_agree_with_the_traceback(gconstpointer version)
{
    g_autofree char *traceback = read_data(version, ".txt", NULL);
    g_auto(Reading) reading = read_saved(version, NULL, NULL);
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
    g_auto(Reading) reading = read_saved(version, "af\xe9", "ave");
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
    meaning_read(stack, loops_locate(stack), false, &reading);
    return reading;
}

#define MAIN ",<module> /app.py"
#define ASYNCIO ",BaseEventLoop.run_forever " STANDARD "asyncio/base_events.py"
#define HANDLE ",Handle._run " STANDARD "asyncio/events.py" ASYNCIO
#define SELECT "EpollSelector.select " STANDARD "selectors.py"

static void an_import_is_blamed_for_modules_that_are_gone(void)
{
    g_autoptr(Frame) gone = frame_new(&(Frame){.function = "(unresolved)",
                                               .file = "",
                                               .kind = FRAME_PYTHON,
                                               .owner = OWNER_APP,
                                               .precision = PRECISION_UNRESOLVED});
    g_autoptr(Frame) loader = frame_new(&(Frame){
        .function = "_find_and_load", .file = "<frozen importlib._bootstrap>", .kind = FRAME_PYTHON});
    g_autoptr(Frame) handler =
        frame_new(&(Frame){.function = "get", .file = "/app.py", .kind = FRAME_PYTHON, .owner = OWNER_APP});
    g_autoptr(Stack) stack = stack_new((Frame *[]){gone, loader, handler}, 3);
    g_auto(Reading) reading = {0};
    meaning_read(stack, loops_locate(stack), false, &reading);
    g_assert_true(stack_culprit(reading.stack) == handler);
    g_assert_cmpstr(reading.api, ==, "import");
}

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

/* PID VERSION RUNTIME TID, to standard output. */
static int save(char **words)
{
    g_autoptr(Process) process = process_open((int32_t)strtol(words[0], NULL, 10), NULL);
    SavedThread thread = {strtoull(words[1], NULL, 10), strtoull(words[2], NULL, 10),
                          strtoull(words[3], NULL, 10)};
    g_autoptr(Memory) memory = memory_new(process);
    memory_start_saving(memory);
    g_auto(Reading) reading = replay_read(&thread, memory, memory);
    g_autoptr(GBytes) saved = memory_saved(memory);
    fwrite(&thread, sizeof thread, 1, stdout);
    fwrite(g_bytes_get_data(saved, NULL), g_bytes_get_size(saved), 1, stdout);
    return !reading.stack || fflush(stdout) != 0;
}

int main(int argc, char **argv)
{
    if (argc == 6 && strcmp(argv[1], "--save") == 0)
        return save(argv + 2);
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
    g_test_add_func("/cpython/import", an_import_is_blamed_for_modules_that_are_gone);
    g_test_add_func("/cpython/places", stacks_tell_the_place_and_the_call);
    return g_test_run();
}
