#include "probe/probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "model/duration.h"
#include "model/error.h"
#include "probe/syscall_hook.h"
#include "probe/timer.h"
#include "target/descriptor.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include "bpf/skeleton.h"
#pragma GCC diagnostic pop

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define THREADS_BYTES (MAX_THREADS * sizeof(struct thread))
#define LONGEST_SAMPLE_AFTER_NS (2 * NS_PER_MS)
#define SHORTEST_SAMPLE_GAP_NS (200 * NS_PER_US)
#define COPY_ATTEMPTS 1000

const char *const hook_names[] = {"fentry", "tracepoint", "raw"};

struct Probe {
    struct skeleton *skeleton;
    Hook hook;
    SyscallHook *syscall_hook;
    struct ring_buffer *ring;
    struct thread *threads;
    int64_t clock_offset_ns;
    struct {
        RecordFunc on_record;
        void *context;
        uint64_t until_ns;
    } drain;
};

/* Shown with G_MESSAGES_DEBUG=all: the verifier's log, above all. */
G_GNUC_PRINTF(2, 0)
static int log_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level != LIBBPF_DEBUG)
        g_logv("libbpf", G_LOG_LEVEL_DEBUG, format, arguments);
    return 0;
}

static bool fail_to(GError **error, const char *step, int number)
{
    struct utsname system;
    uname(&system);
    if (number == EPERM)
        return fail(
            error, LOOPLAG_ERROR_ENVIRONMENT,
            "no privilege to %s. Run looplag with sudo, or give it CAP_BPF, CAP_PERFMON, CAP_SYS_PTRACE "
            "and CAP_DAC_READ_SEARCH; a container must also allow the bpf syscall.",
            step);
    return fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                "cannot %s on Linux %s: %s. looplag needs Linux 5.15 or later with BPF tracing; "
                "G_MESSAGES_DEBUG=all shows the kernel's reason.",
                step, system.release, g_strerror(number));
}

/* What our time namespace adds to CLOCK_MONOTONIC. */
static int64_t read_clock_offset_ns(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL) ||
        !g_str_has_prefix(text, "monotonic"))
        return 0;
    char *rest = text + strlen("monotonic");
    int64_t seconds = g_ascii_strtoll(rest, &rest, 10);
    return seconds * (int64_t)NS_PER_S + g_ascii_strtoll(rest, NULL, 10);
}

static int pass_record(void *context, void *data, size_t size G_GNUC_UNUSED)
{
    Probe *probe = context;
    probe->drain.on_record(data, probe->drain.context);
    /* libbpf would go on for as long as records arrive. */
    return probe_now_ns(probe) < probe->drain.until_ns ? 0 : -EAGAIN;
}

static GArray *visit_tasks(Probe *probe, int32_t describe_tid, int32_t describe_fd)
{
    probe->skeleton->bss->settings.describe_tid = describe_tid;
    probe->skeleton->bss->settings.describe_fd = describe_fd;
    g_auto(Descriptor) visit = bpf_iter_create(bpf_link__fd(probe->skeleton->links.visit_task));
    if (visit < 0)
        return NULL;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    uint8_t chunk[16384];
    ssize_t size = 0;
    /* EAGAIN only says that many tasks went by with no output. */
    while ((size = read(visit, chunk, sizeof chunk)) > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR)))
        g_byte_array_append(bytes, chunk, (guint)MAX(size, 0));
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(struct sample_record));
    return g_array_append_vals(samples, bytes->data, bytes->len / (guint)sizeof(struct sample_record));
}

static bool load(Probe *probe, GError **error)
{
    struct skeleton *skeleton = probe->skeleton;
    uint32_t cpus = (uint32_t)MAX(libbpf_num_possible_cpus(), 1);
    skeleton->rodata->iterator_workbench = cpus;
    bpf_map__set_max_entries(skeleton->maps.workbenches, cpus + 1);
    if (!syscall_hook_prepare(probe->syscall_hook, skeleton->obj) || skeleton__load(skeleton))
        return fail_to(error, "load the probe", errno);
    if (skeleton__attach(skeleton) || !syscall_hook_attach(probe->syscall_hook, skeleton->obj))
        return fail_to(error, "attach the probe", errno);
    void *threads = mmap(NULL, THREADS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                         bpf_map__fd(skeleton->maps.thread_states), 0);
    if (threads == MAP_FAILED)
        return fail_to(error, "map the probe's memory", errno);
    probe->threads = threads;
    probe->ring = ring_buffer__new(bpf_map__fd(skeleton->maps.record_ring), pass_record, probe, NULL);
    return probe->ring || fail_to(error, "map the probe's ring", errno);
}

/* A hook can attach and never fire. The first visit of the tasks also tells the probe who we are. */
static bool self_test(Probe *probe, GError **error)
{
    g_autoptr(GArray) none = visit_tasks(probe, -1, -1);
    if (!none)
        return fail_to(error, "list tasks", errno);
    ppoll(NULL, 0, &(struct timespec){0}, NULL);
    return probe->skeleton->bss->self_test_passed ||
           fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                "the %s hook attached but does not fire. Try another with --hook.", hook_names[probe->hook]);
}

static Probe *probe_new_with(Hook hook, GError **error)
{
    g_autoptr(Probe) probe = g_new0(Probe, 1);
    probe->hook = hook;
    probe->clock_offset_ns = read_clock_offset_ns();
    probe->syscall_hook = syscall_hook_new(hook, error);
    if (!probe->syscall_hook)
        return NULL;
    probe->skeleton = skeleton__open();
    if (!probe->skeleton) {
        fail_to(error, "open the probe", errno);
        return NULL;
    }
    return load(probe, error) && self_test(probe, error) ? g_steal_pointer(&probe) : NULL;
}

bool probe_find_btf(GError **error)
{
    return access(KERNEL_BTF, R_OK) == 0 ||
           fail(error, LOOPLAG_ERROR_ENVIRONMENT,
                "this kernel offers no BTF: " KERNEL_BTF " is missing. Use a kernel built with "
                "CONFIG_DEBUG_INFO_BTF, as distributions' are; in a container, mount /sys.");
}

Probe *probe_new(Hook hook, GError **error)
{
    if (!probe_find_btf(error))
        return NULL;
    libbpf_set_print(log_libbpf);
    for (Hook cheaper = 0; hook == HOOK_COUNT && cheaper < HOOK_RAW; cheaper++) {
        Probe *probe = probe_new_with(cheaper, NULL);
        if (probe)
            return probe;
    }
    return probe_new_with(MIN(hook, HOOK_RAW), error);
}

void probe_free(Probe *probe)
{
    if (!probe)
        return;
    ring_buffer__free(probe->ring);
    if (probe->threads)
        munmap(probe->threads, THREADS_BYTES);
    skeleton__destroy(probe->skeleton);
    syscall_hook_free(probe->syscall_hook);
    g_free(probe);
}

Hook probe_hook(const Probe *probe)
{
    return probe->hook;
}

uint64_t probe_now_ns(const Probe *probe)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)(now.tv_sec * (int64_t)NS_PER_S + now.tv_nsec - probe->clock_offset_ns);
}

void probe_set_threshold(Probe *probe, uint64_t threshold_ns, bool every_turn)
{
    struct settings *settings = &probe->skeleton->bss->settings;
    settings->threshold_ns = threshold_ns;
    settings->sample_after_ns = every_turn ? 0 : MIN(threshold_ns / 5, LONGEST_SAMPLE_AFTER_NS);
    /* The rest of the shortest stall still holds a tick. */
    uint64_t sure_ns = tick_ns() + tick_ns() / 8;
    settings->rationed_until_ns =
        every_turn || threshold_ns < sure_ns ? 0 : MIN(threshold_ns - sure_ns, DECODE_AGE_NS);
    /* Under a tick, so that none is skipped; other timers that fire in between are. */
    settings->sample_gap_ns =
        CLAMP(threshold_ns / 4, SHORTEST_SAMPLE_GAP_NS, MAX(tick_ns() * 3 / 4, 2 * NS_PER_MS));
}

Lost probe_lost(const Probe *probe)
{
    const volatile struct losses *losses = &probe->skeleton->bss->losses;
    return (Lost){.stalls = losses->stalls, .samples = losses->samples, .loops = losses->loops};
}

GArray *probe_watch(Probe *probe, const int32_t *pids, size_t count, GError **error)
{
    if (count > MAX_ROOTS) {
        fail(error, LOOPLAG_ERROR_INPUT, "%zu processes are too many. Name at most %d.", count, MAX_ROOTS);
        return NULL;
    }
    int roots = bpf_map__fd(probe->skeleton->maps.root_pids);
    for (size_t i = 0; i < count; i++)
        bpf_map_update_elem(roots, &pids[i], &(uint32_t){0}, BPF_ANY);
    GArray *samples = visit_tasks(probe, 0, -1);
    if (!samples)
        fail_to(error, "list tasks", errno);
    for (size_t i = 0; i < count; i++)
        bpf_map_delete_elem(roots, &pids[i]);
    return samples;
}

bool probe_describe(Probe *probe, int32_t tid, int32_t polled_fd, struct sample_record *sample)
{
    g_autoptr(GArray) samples = visit_tasks(probe, tid, polled_fd);
    if (!samples || samples->len == 0)
        return false;
    *sample = g_array_index(samples, struct sample_record, 0);
    return true;
}

int probe_fd(const Probe *probe)
{
    return ring_buffer__epoll_fd(probe->ring);
}

bool probe_drain(Probe *probe, uint64_t budget_ns, RecordFunc on_record, void *context)
{
    probe->drain.on_record = on_record;
    probe->drain.context = context;
    probe->drain.until_ns = probe_now_ns(probe) + budget_ns;
    return ring_buffer__consume(probe->ring) >= 0;
}

uint32_t probe_thread_limit(const Probe *probe)
{
    return (uint32_t)MIN(probe->skeleton->bss->threads_used, MAX_THREADS);
}

volatile struct thread *probe_thread(const Probe *probe, uint32_t index)
{
    return &probe->threads[index % MAX_THREADS];
}

void probe_copy_thread(const Probe *probe, uint32_t index, struct thread *copy)
{
    volatile struct thread *live = probe_thread(probe, index);
    for (int attempt = 1; attempt <= COPY_ATTEMPTS; attempt++) {
        uint32_t sequence = live->sequence;
        atomic_thread_fence(memory_order_acquire);
        memcpy(copy, (const void *)live, sizeof *copy);
        atomic_thread_fence(memory_order_acquire);
        if (sequence % 2 == 0 && sequence == live->sequence)
            return;
        if (attempt % 16 == 0)
            sched_yield();
    }
    /* Better no turn in progress than a torn one. */
    copy->progress.turn_start_ns = 0;
}

void probe_release_thread(Probe *probe, uint32_t index)
{
    probe_thread(probe, index)->life = LIFE_FREE;
    bpf_map_update_elem(bpf_map__fd(probe->skeleton->maps.free_threads), NULL, &index, BPF_ANY);
}

/* Where pages are larger than 4 KiB, a loop's counters start inside one. */
static size_t offset_in_page(uint32_t index)
{
    return (index - 1) * sizeof(struct loop_counters) % (size_t)getpagesize();
}

struct loop_counters *probe_map_counters(const Probe *probe, uint32_t index)
{
    size_t inside = offset_in_page(index);
    char *pages = mmap(NULL, inside + sizeof(struct loop_counters), PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_map__fd(probe->skeleton->maps.counter_blocks),
                       (off_t)((index - 1) * sizeof(struct loop_counters) - inside));
    return pages == MAP_FAILED ? NULL : (struct loop_counters *)(pages + inside);
}

void probe_release_counters(Probe *probe, uint32_t index, struct loop_counters *counters)
{
    memset(counters, 0, sizeof *counters);
    munmap((char *)counters - offset_in_page(index), offset_in_page(index) + sizeof *counters);
    bpf_map_update_elem(bpf_map__fd(probe->skeleton->maps.free_counters), NULL, &(uint32_t){index - 1},
                        BPF_ANY);
}
