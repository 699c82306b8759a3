#include "target/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <poll.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "model/error.h"
#include "model/text.h"
#include "target/descriptor.h"

#define PROC_FILE_MAX_BYTES (64U << 20)

struct Process {
    int32_t pid, parent_pid;
    int pidfd, directory;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static bool fail_gone(int32_t pid, GError **error)
{
    return fail(error, LOOPLAG_ERROR_INPUT, "there is no process %d. Find its PID with ps or pgrep.", pid);
}

static bool fail_open(int32_t pid, int cause, GError **error)
{
    if (cause == ENOENT || cause == ESRCH)
        return fail_gone(pid, error);
    if (cause == EACCES || cause == EPERM)
        return fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                    "no permission to read process %d. Run looplag with sudo, or give it CAP_SYS_PTRACE.",
                    pid);
    return fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                "cannot open process %d: %s. Check the limit on open files, and any seccomp filter.", pid,
                g_strerror(cause));
}

static int32_t status_id(const Process *process, const char *key)
{
    g_autoptr(GString) status = process_read_proc(process, "status");
    return status ? proc_parse_status_id(status->str, key) : -1;
}

static bool read_stat(const Process *process, ProcStat *stat)
{
    g_autoptr(GString) text = process_read_proc(process, "stat");
    return text && proc_parse_stat(text->str, stat);
}

static bool check_proc_mount(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (self && g_ascii_strtoll(self, NULL, 10) == getpid())
        return true;
    return fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                "/proc is not that of looplag's PID namespace. Mount one that is, or stay in the host's.");
}

static bool hold(Process *process, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", process->pid);
    process->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (process->directory < 0)
        return fail_open(process->pid, errno, error);
    process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (process->pidfd >= 0)
        return true;
    int cause = errno;
    int32_t leader = status_id(process, "Tgid");
    if (leader > 0 && leader != process->pid)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "%d is a thread of process %d. Give that PID: all of its threads are watched.",
                    process->pid, leader);
    return fail_open(process->pid, leader < 0 ? ESRCH : cause, error);
}

static bool inspect(Process *process, GError **error)
{
    /* That the directory still answers shows that the pidfd, opened after it, is of the same process. */
    ProcStat stat;
    if (!read_stat(process, &stat))
        return fail_gone(process->pid, error);
    if (stat.is_kernel_thread)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "%d is a kernel thread, which has no event loop. Give a server's PID.", process->pid);
    if (process_has_exited(process))
        return fail(error, LOOPLAG_ERROR_INPUT, "process %d has exited. Give the PID of one that is running.",
                    process->pid);
    char byte;
    if (readlinkat(process->directory, "exe", &byte, 1) < 0 && errno != ENOENT)
        return fail_open(process->pid, errno, error);
    process->parent_pid = stat.parent_pid;
    return true;
}

Process *process_open(int32_t pid, GError **error)
{
    g_autoptr(Process) process = g_new(Process, 1);
    *process = (Process){.pid = pid, .pidfd = -1, .directory = -1};
    if (!check_proc_mount(error) || !hold(process, error) || !inspect(process, error))
        return NULL;
    return g_steal_pointer(&process);
}

void process_free(Process *process)
{
    if (!process)
        return;
    if (process->pidfd >= 0)
        close(process->pidfd);
    if (process->directory >= 0)
        close(process->directory);
    g_free(process);
}

int32_t process_pid(const Process *process)
{
    return process->pid;
}

int process_pidfd(const Process *process)
{
    return process->pidfd;
}

int process_directory(const Process *process)
{
    return process->directory;
}

int32_t process_parent_pid(const Process *process)
{
    return process->parent_pid;
}

int32_t process_inner_pid(const Process *process)
{
    return status_id(process, "NStgid");
}

bool process_has_exited(const Process *process)
{
    struct pollfd exit = {.fd = process->pidfd, .events = POLLIN};
    return poll(&exit, 1, 0) > 0;
}

GString *process_read_proc(const Process *process, const char *name)
{
    g_auto(Descriptor) fd = openat(process->directory, name, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : descriptor_read_all(fd, PROC_FILE_MAX_BYTES);
}

char *process_read_link(const Process *process, const char *name)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(process->directory, name, target, sizeof target);
    return size < 0 ? NULL : g_strndup(target, (gsize)size);
}

char *process_executable_name(const Process *process)
{
    g_autofree char *path = process_read_link(process, "exe");
    if (!path)
        return g_strdup("");
    proc_strip_deleted(path);
    return g_path_get_basename(path);
}

char *process_program(const Process *process)
{
    g_autofree char *executable = process_executable_name(process);
    g_autoptr(GString) comm = process_read_proc(process, "comm");
    if (!comm || proc_is_interpreter(executable))
        return text_printable(executable);

    /* One binary may go by several names: Debian's redis-server is a link to redis-check-rdb. */
    g_strchomp(comm->str);
    g_autoptr(GString) cmdline = process_read_proc(process, "cmdline");
    bool is_alias = cmdline && strstr(cmdline->str, comm->str) && !g_str_has_prefix(executable, comm->str);
    return text_printable(is_alias || !*executable ? comm->str : executable);
}

static bool is_file_in(const char *path, const void *process)
{
    g_auto(Descriptor) fd = process_open_file(process, path);
    return fd >= 0 || g_str_has_suffix(path, ".js") || g_str_has_suffix(path, ".py");
}

char *process_script(const Process *process)
{
    g_autofree char *executable = process_executable_name(process);
    g_autoptr(GString) cmdline =
        proc_is_interpreter(executable) ? process_read_proc(process, "cmdline") : NULL;
    const char *script = cmdline ? proc_parse_script(cmdline->str, cmdline->len, is_file_in, process) : NULL;
    g_autofree char *name = script ? g_path_get_basename(script) : NULL;
    return text_printable(name ? name : "");
}

bool process_usage(const Process *process, ProcessUsage *usage)
{
    clockid_t clock;
    struct timespec cpu;
    ProcStat stat;
    if (clock_getcpuclockid(process->pid, &clock) != 0 || clock_gettime(clock, &cpu) != 0 ||
        !read_stat(process, &stat) || process_has_exited(process))
        return false;
    *usage = (ProcessUsage){
        .cpu_ns = (uint64_t)cpu.tv_sec * 1000000000 + (uint64_t)cpu.tv_nsec,
        .rss_bytes = stat.rss_pages * (uint64_t)getpagesize(),
        .threads = stat.threads,
    };
    return true;
}

size_t process_read(const Process *process, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {(void *)address, size};
    ssize_t done = process_vm_readv(process->pid, &local, 1, &remote, 1, 0);
    /* The call goes by PID, which may have been reused if the process is gone. */
    return done > 0 && !process_has_exited(process) ? (size_t)done : 0;
}

/* Whether it has an epoll descriptor that the process `other`, if not 0, does not share. */
static bool has_epoll_apart_from(const Process *process, int32_t other)
{
    int fd = openat(process->directory, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(DIR) descriptors = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        char target[32] = "";
        guint64 number = g_ascii_strtoull(entry->d_name, NULL, 10);
        if (readlinkat(fd, entry->d_name, target, sizeof target - 1) > 0 &&
            strcmp(target, "anon_inode:[eventpoll]") == 0 &&
            (!other || syscall(SYS_kcmp, process->pid, other, KCMP_FILE, number, number) != 0))
            return true;
    }
    return false;
}

bool process_has_epoll(const Process *process)
{
    return has_epoll_apart_from(process, 0);
}

bool process_has_own_epoll(const Process *process)
{
    return has_epoll_apart_from(process, process->parent_pid);
}
