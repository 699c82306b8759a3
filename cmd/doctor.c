/* looplag doctor: what works on this machine and on a process, and the remedy for what does not. */
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/privileges.h"
#include "cmd/session.h"
#include "model/duration.h"
#include "model/error.h"
#include "model/text.h"
#include "probe/probe.h"
#include "probe/timer.h"
#include "stack/native/debug_info.h"

#define LOOK_NS (1200 * NS_PER_MS)

typedef enum { FINE, LIMITED, BROKEN } Grade;

G_GNUC_PRINTF(3, 4) static void say(Grade grade, const char *topic, const char *format, ...)
{
    static const char *const marks[] = {"ok", "limited", "FAILS"};
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("%-8s %-14s %s\n", marks[grade], topic, text);
}

static void check_kernel(void)
{
    struct utsname system;
    uname(&system);
    char *rest = NULL;
    guint64 major = g_ascii_strtoull(system.release, &rest, 10),
            minor = g_ascii_strtoull(rest + (*rest == '.'), NULL, 10);
    bool is_old = major < 5 || (major == 5 && minor < 15);
    say(is_old ? LIMITED : FINE, "kernel", "Linux %s on %s, a tick every %s%s", system.release,
        system.machine, duration_text(tick_ns()).text,
        is_old ? ". Use 5.15 or later, unless the hooks below fire" : "");
    g_autoptr(GError) error = NULL;
    bool has_btf = probe_find_btf(&error);
    say(has_btf ? FINE : BROKEN, "BTF", "%s", has_btf ? "present" : error->message);
}

static void check_capabilities(void)
{
    bool lacks_any = false;
    for (size_t i = 0; i < capability_count; i++) {
        const Capability *capability = &capabilities[i];
        if (privileges_have(capability->number) || (capability->required && privileges_have_admin()))
            continue;
        lacks_any = true;
        say(capability->required ? BROKEN : LIMITED, "capabilities",
            "without %s looplag cannot %s. Use sudo, or grant it", capability->name, capability->use);
    }
    if (!lacks_any)
        say(FINE, "capabilities", "all that looplag uses");
}

static bool check_hooks(void)
{
    static const char *const lacks[HOOK_COUNT] = {
        [HOOK_FENTRY] = "Another hook gives the same figures at a little more cost; this one needs a kernel "
                        "that allows function tracing",
        [HOOK_TRACEPOINT] =
            "It is cheaper than raw; mount tracefs at /sys/kernel/tracing, or grant CAP_SYS_ADMIN",
    };
    bool has_hook = false;
    for (Hook hook = 0; hook < HOOK_COUNT; hook++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Probe) probe = probe_new(hook, &error);
        if (probe)
            say(FINE, "hook", "%s fires%s", hook_names[hook], has_hook ? "" : ", and is the one used");
        else if (lacks[hook])
            say(LIMITED, "hook", "%s is refused. %s", hook_names[hook], lacks[hook]);
        else
            say(has_hook ? LIMITED : BROKEN, "hook", "%s is refused: %s", hook_names[hook], error->message);
        has_hook |= probe != NULL;
    }
    return has_hook;
}

static void check_kernel_frames(void)
{
    char address[sizeof "ffffffff81000000"] = "";
    FILE *symbols = fopen("/proc/kallsyms", "re");
    bool is_visible = false;
    /* Per-CPU symbols come first on some kernels, and are near zero even for root. */
    for (int line = 0; symbols && !is_visible && line < 1000 && fscanf(symbols, "%16s%*[^\n]", address) == 1;
         line++)
        is_visible = g_ascii_strtoull(address, NULL, 16) != 0;
    if (symbols)
        fclose(symbols);
    say(is_visible ? FINE : LIMITED, "kernel frames", "%s",
        is_visible
            ? "named"
            : "left out, since addresses are hidden. Grant CAP_SYSLOG, with kernel.kptr_restrict below 2");
}

static void check_native_frames(const Process *process)
{
    g_autoptr(ElfCache) files = elf_cache_new();
    g_autoptr(AddressSpace) space = address_space_new(files, process);
    const GPtrArray *modules = address_space_modules(space);
    for (guint i = 0; i < modules->len; i++) {
        const Module *module = modules->pdata[i];
        g_autofree char *name = text_printable(module->name);
        if (!module->file)
            say(LIMITED, "native frames", "%s cannot be read. Grant the capabilities above", name);
        else if (module->is_main && debug_file_with(process, module, ".debug_info"))
            say(FINE, "native frames", "%s has names, and lines where it has debug information", name);
        else if (module->is_main && debug_file_with(process, module, ".symtab"))
            say(LIMITED, "native frames", "%s has names but no lines. For native lines, build it with -g",
                name);
        else if (module->is_main)
            say(LIMITED, "native frames",
                "%s is stripped, so only exported functions have names. Install its debug symbols", name);
    }
}

typedef struct {
    bool has_script_runtime, lacks_script_frames;
} Findings;

static void on_event(const Event *event, void *context)
{
    Findings *findings = context;
    if (event->kind == EVENT_LOOP) {
        const Loop *loop = event->loop;
        say(FINE, "loop", "pid %d, thread %d: %s, %s", loop->pid, loop->tid, loop->runtime,
            *loop->wait ? loop->wait : "has not polled since the attach");
        findings->has_script_runtime |=
            g_str_has_prefix(loop->runtime, "node") || g_str_has_prefix(loop->runtime, "python");
    } else if (event->kind == EVENT_NOTICE) {
        bool is_about_frames = event->notice->kind == NOTICE_NO_SCRIPT_FRAMES;
        say(LIMITED, is_about_frames ? "script frames" : "loop", "%s", event->notice->text);
        findings->lacks_script_frames |= is_about_frames;
    }
}

static bool check_process(const Process *process, GError **error)
{
    g_auto(SessionOptions) options = session_options_default();
    Findings findings = {0};
    g_array_append_vals(options.pids, &(int32_t){process_pid(process)}, 1);
    options.duration_ns = LOOK_NS;
    check_native_frames(process);
    g_autoptr(Session) session = session_new(&options, error);
    if (!session || !session_run(session, on_event, &findings, error))
        return false;
    if (findings.has_script_runtime && !findings.lacks_script_frames)
        say(FINE, "script frames", "function, file and line");
    return true;
}

Status command_doctor(char **argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new("[PID]");
    g_option_context_set_summary(
        context, "Checks the kernel, privileges and hooks. With a PID, also its runtime, its loops and the\n"
                 "kinds of frames that its stacks will have.");
    g_option_context_set_description(context,
                                     "Examples:\n  sudo looplag doctor\n  sudo looplag doctor 4242\n");
    g_auto(GStrv) arguments = g_strdupv(argv);
    guint64 pid = 0;
    if (!g_option_context_parse_strv(context, &arguments, error))
        return STATUS_CANNOT;
    if (arguments[1] &&
        (arguments[2] || !g_ascii_string_to_unsigned(arguments[1], 10, 1, G_MAXINT32, &pid, NULL))) {
        fail(error, LOOPLAG_ERROR_INPUT,
             "doctor takes at most one argument. Give the PID of a running process.");
        return STATUS_CANNOT;
    }
    check_kernel();
    check_capabilities();
    bool can_measure = check_hooks();
    check_kernel_frames();
    if (!can_measure)
        return STATUS_CANNOT;
    g_autoptr(Process) process = pid ? process_open((int32_t)pid, error) : NULL;
    bool is_well = !pid || (process && check_process(process, error));
    fflush(stdout);
    return is_well ? STATUS_DONE : STATUS_CANNOT;
}
