#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "target/address_space.h"
#include "target/descriptor.h"
#include "target/memory.h"

const int32_t looplag_test_stored = 4242;
int32_t looplag_test_zeroed;
static char *scratch;

static Process *open_self(void)
{
    g_autoptr(GError) error = NULL;
    Process *self = process_open(getpid(), &error);
    g_assert_no_error(error);
    return self;
}

static char *scratch_path(const char *name)
{
    return g_build_filename(scratch, name, NULL);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                        struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static void test_maps_line(void)
{
    char line[] = "7f00-8f00 r-xp 00028000 fe:01 1234     /srv/my app/lib.so (deleted)";
    MapsLine parsed;
    g_assert_true(proc_parse_maps_line(line, &parsed));
    g_assert_true(parsed.start == 0x7f00 && parsed.end == 0x8f00 && parsed.executable);
    g_assert_true(parsed.offset == 0x28000 && parsed.inode == 1234);
    g_assert_cmpstr(parsed.path, ==, "/srv/my app/lib.so");
    g_assert_false(proc_parse_maps_line((char[]){"7f00-8f00 r-"}, &parsed));
}

static void test_stat_and_status(void)
{
    ProcStat stat;
    g_assert_true(
        proc_parse_stat("7 (a) S 9 (b) S 5 7 7 0 -1 64 1 0 0 0 3 4 0 0 20 0 11 0 5 6 900 1", &stat));
    g_assert_true(stat.parent_pid == 5 && stat.threads == 11 && stat.rss_pages == 900 &&
                  !stat.is_kernel_thread);
    g_assert_false(proc_parse_stat("7 (a) S 5", &stat));
    g_assert_cmpint(proc_parse_status_id("Name:\tx\nNStgid:\t4242\t17\nNSpid:\t3\n", "NStgid"), ==, 17);
    g_assert_cmpint(proc_parse_status_id("Name:\tTgid: 1\n", "Tgid"), ==, -1);
}

static bool looks_like_file(const char *path, const void *context G_GNUC_UNUSED)
{
    return strchr(path, '.') != NULL;
}

static void test_script(void)
{
    static const char *const cases[][2] = {
        {"node|server.js|--token|a.b", "server.js"},
        {"/usr/bin/node|-r|trace.js|--max-old-space-size=99|app.js", "app.js"},
        {"node|--title|secret|app.js", "app.js"},
        {"node|-e|secret.code()", NULL},
        {"node|secret|other.js", NULL},
        {"python3.11|-X|dev|-m|uvicorn|secret", "uvicorn"},
        {"npm start --token=secret", "npm"},
        {"node", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *cmdline = g_strdelimit(g_strdup(cases[i][0]), "|", '\0');
        g_assert_cmpstr(proc_parse_script(cmdline, strlen(cases[i][0]), looks_like_file, NULL), ==,
                        cases[i][1]);
    }
}

static void assert_refused(int32_t pid, const char *words)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(process_open(pid, &error));
    g_assert_nonnull(strstr(error->message, words));
}

static gpointer open_own_thread(gpointer unused)
{
    assert_refused(gettid(), "is a thread of process");
    return unused;
}

static void test_open(void)
{
    assert_refused(INT32_MAX, "there is no process");
    g_thread_join(g_thread_new("other", open_own_thread, NULL));

    g_autoptr(Process) self = open_self();
    g_autofree char *program = process_program(self);
    g_assert_cmpstr(program, ==, "test_target");
    g_assert_cmpint(process_parent_pid(self), ==, getppid());
    ProcessUsage usage;
    g_assert_true(process_usage(self, &usage) && usage.cpu_ns > 0 && usage.rss_bytes > 0);
    g_assert_false(process_has_epoll(self));
    g_auto(Descriptor) epoll = epoll_create1(0);
    g_assert_true(epoll >= 0 && process_has_epoll(self));
}

/* A copy of this process, in a root of its own if one is given. */
static Process *start_child(const char *root)
{
    int ready[2];
    g_assert_no_errno(pipe(ready));
    pid_t pid = fork();
    if (pid == 0) {
        if (root &&
            ((geteuid() != 0 && unshare(CLONE_NEWUSER) != 0) || chroot(root) != 0 || chdir("/app") != 0))
            _exit(1);
        close(ready[1]);
        _exit((int)sleep(60));
    }
    close(ready[1]);
    g_assert_cmpint(read(ready[0], &(char){0}, 1), ==, 0);
    close(ready[0]);
    return process_open(pid, NULL);
}

static void end_child(const Process *child)
{
    kill(process_pid(child), SIGKILL);
    waitpid(process_pid(child), NULL, 0);
}

static void test_paths_stay_in_root(void)
{
    g_autofree char *root = scratch_path("root"), *outside = scratch_path("outside");
    g_autofree char *app = scratch_path("root/app"), *inside = scratch_path("root/app/inside");
    g_assert_no_errno(g_mkdir_with_parents(app, 0755));
    g_assert_true(g_file_set_contents(outside, "out", -1, NULL) &&
                  g_file_set_contents(inside, "in", -1, NULL));
    g_auto(Descriptor) directory = open(app, O_PATH);
    g_assert_no_errno(symlinkat(outside, directory, "absolute"));
    g_assert_no_errno(symlinkat("../../outside", directory, "relative"));
    g_assert_no_errno(symlinkat("/app/inside", directory, "good"));
    g_assert_no_errno(mkfifoat(directory, "fifo", 0600));
    g_autoptr(Process) child = start_child(root);
    if (!child) {
        g_assert_cmpuint(geteuid(), !=, 0);
        g_test_skip("changing root takes root or a user namespace");
        return;
    }

    g_autoptr(GBytes) expected = g_bytes_new_static("in", 2);
    const char *found[] = {"/app/inside", "inside", "/app/good", "/../../app/inside"};
    for (size_t i = 0; i < G_N_ELEMENTS(found); i++) {
        g_autoptr(GBytes) content = process_read_file(child, found[i], 2);
        g_assert_true(content && g_bytes_equal(content, expected));
    }
    const char *refused[] = {outside,    "/../outside", "../../outside", "absolute",
                             "relative", "fifo",        "/app",          ""};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        g_assert_cmpint(process_open_file(child, refused[i]), ==, -1);
    g_assert_null(process_read_file(child, "inside", 1));
    end_child(child);
}

static void test_devices_and_proc_are_refused(void)
{
    g_autoptr(Process) self = open_self();
    g_assert_cmpint(process_open_file(self, "/dev/null"), ==, -1);
    g_assert_cmpint(process_open_file(self, "/proc/self/status"), ==, -1);
    g_assert_cmpint(process_open_file(self, "/proc/self/exe"), ==, -1);
}

static void test_memory(void)
{
    g_autoptr(Process) self = open_self();
    g_autoptr(Memory) memory = memory_new(self);
    size_t page = (size_t)getpagesize();
    uint32_t *words = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t address = (uint64_t)words, value = 0;
    g_assert_no_errno(mprotect((char *)words + page, page, PROT_NONE));
    g_assert_cmpuint(process_read(self, address + page - 4, &value, 8), ==, 4);
    g_assert_false(memory_read(memory, address + page - 4, &value, 8));

    words[0] = 1;
    g_assert_cmpuint(memory_u32(memory, address), ==, 1);
    words[0] = 2;
    g_assert_cmpuint(memory_u32(memory, address), ==, 1);
    g_assert_true(memory_read_fresh(memory, address, &value, 8) && value == 2);
    memory_begin_sample(memory);
    g_assert_cmpuint(memory_u32(memory, address), ==, 2);

    memory_start_saving(memory);
    memory_u32(memory, address);
    g_autoptr(GBytes) saved = memory_saved(memory);
    munmap(words, 2 * page);
    g_autoptr(Memory) replay = memory_new_saved(saved);
    g_assert_false(memory_read(replay, address + 64, &value, 1));
    size_t reads = 1;
    while (memory_u32(replay, address) == 2)
        reads++;
    g_assert_cmpuint(reads, ==, MEMORY_MAX_READS_PER_SAMPLE);
}

static void test_symbols_outlive_process(void)
{
    g_autoptr(ElfCache) cache = elf_cache_new();
    g_autoptr(Process) self = open_self();
    g_autoptr(Process) child = start_child(NULL);
    g_autoptr(AddressSpace) ours = address_space_new(cache, self);
    g_autoptr(AddressSpace) space = address_space_new(cache, child);
    end_child(child);
    g_assert_false(address_space_refresh(space) || process_usage(child, &(ProcessUsage){0}));

    const Module *module = address_space_find(space, (uint64_t)open_self)->module;
    g_assert_true(module->is_main &&
                  module->file == address_space_find(ours, (uint64_t)open_self)->module->file);
    ElfSymbol symbol;
    int32_t value;
    g_assert_false(elf_file_find_symbol(module->file, SYMBOLS_ALL, "looplag_test", &symbol));
    g_assert_true(elf_file_find_symbol(module->file, SYMBOLS_ALL, "looplag_test_stored", &symbol));
    g_assert_cmphex(symbol.address + module->bias, ==, (uint64_t)&looplag_test_stored);
    g_assert_true(elf_file_read(module->file, symbol.address, &value, sizeof value) && value == 4242);
    g_autoptr(GHashTable) symbols = elf_file_find_symbols(module->file, SYMBOLS_ALL, "looplag_test_");
    const ElfSymbol *zeroed = g_hash_table_lookup(symbols, "looplag_test_zeroed");
    g_assert_true(elf_file_read(module->file, zeroed->address, &value, sizeof value) && value == 0);
}

static void test_file_truncated_while_open(void)
{
    g_autofree char *path = scratch_path("copy");
    g_autofree char *image = NULL;
    gsize size;
    g_assert_true(g_file_get_contents("/proc/self/exe", &image, &size, NULL));
    g_assert_true(g_file_set_contents(path, image, (gssize)size, NULL));
    g_autoptr(ElfFile) file = elf_file_new(open(path, O_RDONLY));
    ElfSymbol symbol;
    g_assert_true(elf_file_find_symbol(file, SYMBOLS_ALL, "main", &symbol));
    g_assert_no_errno(truncate(path, 0));
    g_assert_false(elf_file_read(file, symbol.address, image, 1));
    g_assert_false(elf_file_find_symbol(file, SYMBOLS_ALL, "main", &symbol));
}

static void test_cgroup(void)
{
    g_autofree char *top = scratch_path("service"), *below = scratch_path("service/worker");
    g_autofree char *first = scratch_path("service/cgroup.procs");
    g_autofree char *second = scratch_path("service/worker/cgroup.procs");
    g_assert_no_errno(g_mkdir_with_parents(below, 0755));
    g_assert_true(g_file_set_contents(first, "7\n0\n", -1, NULL) &&
                  g_file_set_contents(second, "9\n", -1, NULL));
    g_autoptr(GArray) pids = cgroup_pids(top, NULL);
    const int32_t expected[] = {7, 9};
    g_assert_true(pids->len == 2 && memcmp(pids->data, expected, sizeof expected) == 0);
    g_autoptr(GError) error = NULL;
    g_assert_null(cgroup_pids("/no/such.slice", &error));
    g_assert_nonnull(strstr(error->message, "there is no cgroup /no/such.slice"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    scratch = g_dir_make_tmp("looplag-XXXXXX", NULL);
    g_test_add_func("/target/maps-line", test_maps_line);
    g_test_add_func("/target/stat-and-status", test_stat_and_status);
    g_test_add_func("/target/script", test_script);
    g_test_add_func("/target/paths-stay-in-root", test_paths_stay_in_root);
    g_test_add_func("/target/open", test_open);
    g_test_add_func("/target/devices-and-proc-are-refused", test_devices_and_proc_are_refused);
    g_test_add_func("/target/memory", test_memory);
    g_test_add_func("/target/symbols-outlive-process", test_symbols_outlive_process);
    g_test_add_func("/target/file-truncated-while-open", test_file_truncated_while_open);
    g_test_add_func("/target/cgroup", test_cgroup);
    int status = g_test_run();
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}
