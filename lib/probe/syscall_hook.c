#include "probe/syscall_hook.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/error.h"
#include "probe/timer.h"
#include "target/descriptor.h"

#define HOOKED_SYSCALL(name) {#name, SYSCALL_##name},
static const struct {
    const char *name;
    int number;
} hooked[] = {HOOKED_SYSCALLS(HOOKED_SYSCALL)};

struct SyscallHook {
    Hook kind;
    GArray *events; /* the tracepoints' perf descriptors */
};

static bool exists_here(size_t which)
{
    return hooked[which].number < SYSCALL_ABSENT;
}

/* Loads and attaches a program that does nothing: far quicker than finding out with the real one. */
static bool fentry_works(void)
{
    static const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                                  {.code = BPF_JMP | BPF_EXIT}};
    struct btf *kernel = btf__load_vmlinux_btf();
    if (!kernel)
        return false;
    int function = btf__find_by_name_kind(kernel, SYSCALL_FUNCTION_PREFIX "ppoll", BTF_KIND_FUNC);
    btf__free(kernel);
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
                .attach_btf_id = (uint32_t)function);
    int program =
        bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", return_zero, G_N_ELEMENTS(return_zero), &options);
    if (program < 0)
        return false;
    int link = bpf_raw_tracepoint_open(NULL, program);
    if (link >= 0)
        close(link);
    close(program);
    return link >= 0;
}

/* Where tracefs is not mounted, a mount that is attached nowhere serves, and leaves no trace. */
static int open_tracefs(void)
{
    if (access("/sys/kernel/tracing/events", F_OK) == 0)
        return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    g_auto(Descriptor) filesystem = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (filesystem < 0 || syscall(SYS_fsconfig, filesystem, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(SYS_fsmount, filesystem, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

static bool open_tracepoints(SyscallHook *hook)
{
    g_auto(Descriptor) tracefs = open_tracefs();
    for (size_t i = 0; tracefs >= 0 && i < G_N_ELEMENTS(hooked); i++) {
        if (!exists_here(i))
            continue;
        g_autofree char *path =
            g_strdup_printf("/proc/self/fd/%d/events/syscalls/sys_enter_%s/id", tracefs, hooked[i].name);
        g_autofree char *id = NULL;
        if (!g_file_get_contents(path, &id, NULL, NULL))
            return false;
        /* A program runs on every CPU, whichever its event is on, and although that event is disabled. */
        struct perf_event_attr attributes = {
            .type = PERF_TYPE_TRACEPOINT, .config = g_ascii_strtoull(id, NULL, 10), .disabled = true};
        int event = perf_event_open(&attributes, -1, 0);
        if (event < 0)
            return false;
        g_array_append_val(hook->events, event);
    }
    return tracefs >= 0;
}

SyscallHook *syscall_hook_new(Hook kind, GError **error)
{
    g_autoptr(SyscallHook) hook = g_new0(SyscallHook, 1);
    hook->kind = kind;
    hook->events = g_array_new(FALSE, FALSE, sizeof(int));
    if ((kind == HOOK_FENTRY && !fentry_works()) || (kind == HOOK_TRACEPOINT && !open_tracepoints(hook))) {
        fail(error, LOOPLAG_ERROR_ENVIRONMENT,
             "the kernel refuses the %s hook: %s. Leave out --hook, and looplag finds one that works.",
             hook_names[kind], g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&hook);
}

static void close_event(gpointer event, gpointer unused G_GNUC_UNUSED)
{
    close(*(int *)event);
}

void syscall_hook_free(SyscallHook *hook)
{
    if (!hook)
        return;
    /* Each close waits for RCU grace periods, some of which can pass together. */
    GThreadPool *closers = g_thread_pool_new(close_event, NULL, -1, FALSE, NULL);
    for (guint i = 0; i < hook->events->len; i++)
        g_thread_pool_push(closers, &g_array_index(hook->events, int, i), NULL);
    g_thread_pool_free(closers, FALSE, TRUE);
    g_array_unref(hook->events);
    g_free(hook);
}

static struct bpf_program *program_named(struct bpf_object *object, const char *prefix, const char *name)
{
    g_autofree char *full_name = g_strconcat(prefix, name, NULL);
    return bpf_object__find_program_by_name(object, full_name);
}

bool syscall_hook_prepare(SyscallHook *hook, struct bpf_object *object)
{
    if (hook->kind != HOOK_FENTRY)
        return bpf_program__set_autoload(
                   program_named(object, "on_", hook->kind == HOOK_RAW ? "any_syscall" : "tracepoint"),
                   true) == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(hooked); i++) {
        struct bpf_program *program = program_named(object, "fentry_", hooked[i].name);
        /* A syscall with no arguments is an alias, which BTF may list under another name. */
        g_autofree char *function = hooked[i].number == SYSCALL_restart_syscall
                                        ? g_strdup("do_restart_poll")
                                        : g_strconcat(SYSCALL_FUNCTION_PREFIX, hooked[i].name, NULL);
        if (exists_here(i) && (bpf_program__set_autoload(program, true) ||
                               bpf_program__set_attach_target(program, 0, function)))
            return false;
    }
    return true;
}

/* The skeleton attaches the other two kinds. */
bool syscall_hook_attach(SyscallHook *hook, struct bpf_object *object)
{
    for (guint i = 0; i < hook->events->len; i++)
        if (ioctl(g_array_index(hook->events, int, i), PERF_EVENT_IOC_SET_BPF,
                  bpf_program__fd(program_named(object, "on_", "tracepoint"))))
            return false;
    return true;
}
