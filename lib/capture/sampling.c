#include "capture/sampling.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "model/duration.h"
#include "probe/timer.h"

/* On the CPU for this long with no tick: the CPU is one that runs without them. */
#define TICKLESS_NS (50 * NS_PER_MS)

size_t sample_size(const struct sample_record *sample)
{
    return sizeof *sample + sample->stack_size + sample->script_size;
}

static RawSample raw_sample(const struct sample_record *sample)
{
    const uint8_t *stack = (const uint8_t *)(sample + 1);
    return (RawSample){
        .registers = sample->registers,
        .stack = stack,
        .stack_size = sample->stack_size,
        .red_zone = sample->flags & SAMPLE_ASLEEP ? NULL : sample->red_zone,
        .kernel_pcs = sample->kernel_pcs,
        .kernel_depth = MIN(sample->kernel_depth, MAX_KERNEL_FRAMES),
        .script = sample->flags & SAMPLE_SCRIPT ? stack + sample->stack_size : NULL,
        .script_size = sample->script_size,
    };
}

static void configure(StackReader *reader, Watched *thread, const RawSample *raw)
{
    struct script_config config = {0};
    if (thread->script.runtime != SCRIPT_NONE ||
        !stack_reader_configure(reader, thread->identity.inner_tid, raw, &config))
        return;
    thread->script = config;
    config.runtime = SCRIPT_NONE;
    thread->live->orders.script = config;
    atomic_thread_fence(memory_order_release);
    thread->live->orders.script.runtime = thread->script.runtime;
}

static bool is_in_same_sleep(const Registry *registry, const Watched *thread,
                             const struct sample_record *sample)
{
    struct thread now;
    probe_copy_thread(registry->probe, thread->index, &now);
    return (sample->flags & SAMPLE_ASLEEP) && now.life == LIFE_WATCHED && is_asleep(now.progress.activity) &&
           now.progress.since_ns == sample->head.time_ns;
}

Reading sampling_read(Registry *registry, Watched *thread, const struct sample_record *sample)
{
    StackReader *reader = registry_reader(registry, thread);
    if (!reader)
        return (Reading){.stack = stack_new(NULL, 0), .frames_missing = true};
    RawSample raw = raw_sample(sample);
    /* The first kernel frame costs a reading of all the kernel's symbols, which can wait for a stall. */
    bool is_bystander = !sample->head.turn_start_ns && !thread->live->orders.sample_opening;
    if (is_bystander || ((sample->flags & SAMPLE_INTRODUCTION) && (sample->flags & SAMPLE_AT_WAIT)))
        raw.kernel_depth = 0;
    configure(reader, thread, &raw);
    /* A sleep is sampled once: if that came before the thread was configured, this is the only chance. */
    g_autofree struct script_trace *late = NULL;
    if (!raw.script && thread->script.runtime != SCRIPT_NONE && is_in_same_sleep(registry, thread, sample)) {
        late = g_new(struct script_trace, 1);
        stack_reader_walk(reader, &thread->script, &sample->registers, late);
        raw.script = is_in_same_sleep(registry, thread, sample) ? late->bytes : NULL;
        raw.script_size = late->size;
    }
    return stack_reader_read(reader, &thread->script, &raw);
}

/* The iterator cannot read the thread's memory, where a path or a polled descriptor is. */
static bool name_subject(Registry *registry, Watched *thread, struct sample_record *sample)
{
    const Process *process = thread->program->process;
    int32_t polled_fd = -1;
    if (sample->syscall == SYSCALL_openat || sample->syscall == SYSCALL_open) {
        memset(sample->subject.text, 0, sizeof sample->subject.text);
        if (process_read(process, sample->arguments[sample->syscall == SYSCALL_openat], sample->subject.text,
                         sizeof sample->subject.text))
            sample->subject.kind = SUBJECT_PATH;
    } else if ((sample->syscall == SYSCALL_poll || sample->syscall == SYSCALL_ppoll) &&
               (int32_t)sample->arguments[1] == 1 &&
               process_read(process, sample->arguments[0], &polled_fd, sizeof polled_fd)) {
        return probe_describe(registry->probe, thread->identity.tid, polled_fd, sample);
    }
    return true;
}

struct sample_record *sampling_take_asleep(Registry *registry, Watched *thread,
                                           const struct sample_record *described)
{
    StackReader *reader = registry_reader(registry, thread);
    g_autofree struct sample_record *sample = g_malloc(sizeof *sample + MAX_STACK_BYTES + SCRIPT_TRACE_BYTES);
    if (described)
        *sample = *described;
    if (!reader || (!described && !probe_describe(registry->probe, thread->identity.tid, -1, sample)) ||
        !is_in_same_sleep(registry, thread, sample) || !name_subject(registry, thread, sample))
        return NULL;
    uint8_t *stack = (uint8_t *)(sample + 1);
    size_t stack_size =
        process_read(thread->program->process, sample->registers.value[REGISTER_SP], stack, MAX_STACK_BYTES);
    sample->stack_size = (uint32_t)stack_size;
    RawSample raw = raw_sample(sample);
    configure(reader, thread, &raw);
    if (thread->script.runtime != SCRIPT_NONE) {
        g_autofree struct script_trace *trace = g_new(struct script_trace, 1);
        stack_reader_walk(reader, &thread->script, &sample->registers, trace);
        sample->script_size = (uint32_t)MIN(trace->size, SCRIPT_TRACE_BYTES);
        memcpy(stack + stack_size, trace->bytes, sample->script_size);
        sample->flags |= SAMPLE_SCRIPT;
    }
    if (!is_in_same_sleep(registry, thread, sample))
        return NULL;
    sample->flags |= SAMPLE_INTRODUCTION;
    thread->live->orders.sampled_sleep_ns = sample->head.time_ns;
    return g_steal_pointer(&sample);
}

void sampling_ask(Watched *thread, uint64_t at_ns)
{
    thread->live->orders.introduce_at_ns = at_ns;
}

void sampling_adjust_timer(Registry *registry, Watched *thread, const Present *present)
{
    const struct progress *progress = &present->thread.progress;
    if (progress->activity == ACTIVITY_CPU && present->now_ns - progress->since_ns > TICKLESS_NS)
        thread->timer_turn_ns = progress->turn_start_ns + 1;
    bool is_wanted = thread->meter.running && !thread->gone &&
                     (threshold_needs_timer(registry->threshold_ns) ||
                      thread->timer_turn_ns == progress->turn_start_ns + 1);
    if (is_wanted && thread->timer_fd < 0) {
        thread->timer_fd = sampling_timer_start(thread->identity.tid, registry->threshold_ns);
    } else if (!is_wanted && thread->timer_fd >= 0) {
        close(thread->timer_fd);
        thread->timer_fd = -1;
    }
}
