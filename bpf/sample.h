/* When a thread's stack is worth taking, and taking it. */
#pragma once

#include "bpf/subject.h"
#include "bpf/turns.h"

INLINE bool read_target(void *to, unsigned size, unsigned long long address)
{
    return bpf_probe_read_user(to, size, (void *)address) == 0;
}

#define WALK_FUNCTION VERIFIED_ONCE
#include "bpf/script_walk.h"

/* Of all threads together, 1,250 samples a second. A turn's first may draw on a deeper reserve, so that a
 * storm costs detail before it costs a culprit. */
#define SAMPLE_COST_NS 800000ULL
#define SAMPLE_RESERVE_NS (100 * NS_PER_MS)
#define FIRST_SAMPLE_RESERVE_NS (400 * NS_PER_MS)
/* Of one thread's sleeps, 250 a second. One in a new place may draw on a deeper reserve. */
#define SLEEP_COST_NS (4 * NS_PER_MS)
#define REPEATED_SLEEP_RESERVE_NS (8 * SLEEP_COST_NS)
#define NEW_SLEEP_RESERVE_NS (32 * SLEEP_COST_NS)
/* Of one thread's candidates, 10 a second: some make a new epoll descriptor for each wait. */
#define INTRODUCTION_COST_NS (100 * NS_PER_MS)
#define INTRODUCTION_RESERVE_NS (48 * INTRODUCTION_COST_NS)
/* Of one thread's young turns, 10 a second: on a busy server most turns get that old, and end in time. */
#define YOUNG_COST_NS (100 * NS_PER_MS)
#define YOUNG_RESERVE_NS (8 * YOUNG_COST_NS)
#define SLEEP_WAKEUP_GAP_NS (100 * NS_PER_MS)
/* The rest of the ring is kept for stalls. */
#define SAMPLE_RING_BYTES (RING_BYTES - RING_BYTES / 8)

/* A token bucket, kept as the time at which it will be full again. */
INLINE bool spend(uint64_t *budget_ns, uint64_t now_ns, uint64_t cost_ns, uint64_t reserve_ns)
{
    uint64_t full_at_ns = *budget_ns > now_ns ? *budget_ns : now_ns;
    if (full_at_ns - now_ns > reserve_ns)
        return false;
    *budget_ns = full_at_ns + cost_ns;
    return true;
}

INLINE bool wants_turn_sample(struct thread *thread, const struct call *call, bool asleep)
{
    struct bookkeeping *books = &thread->bookkeeping;
    uint64_t now_ns = thread->progress.since_ns;
    if (!is_in_turn(thread) && (has_loop(thread) || !thread->orders.sample_opening))
        return false;
    if (asleep) {
        uint64_t site = call->stack_pointer ^ (call->arguments[0] << 16) ^ ((uint64_t)call->number << 48);
        uint64_t reserve_ns =
            site == books->last_sleep_site ? REPEATED_SLEEP_RESERVE_NS : NEW_SLEEP_RESERVE_NS;
        if (!spend(&books->sleep_budget_ns, now_ns, SLEEP_COST_NS, reserve_ns))
            return false;
        books->last_sleep_site = site;
    } else if (turn_age_ns(thread) < settings.sample_after_ns ||
               now_ns - books->last_sample_ns < settings.sample_gap_ns ||
               (turn_age_ns(thread) < settings.rationed_until_ns &&
                !spend(&books->young_budget_ns, now_ns, YOUNG_COST_NS, YOUNG_RESERVE_NS))) {
        return false;
    }
    bool is_first = asleep || books->last_sample_ns < thread->progress.turn_start_ns;
    if (!asleep)
        books->last_sample_ns = now_ns;
    if (spend(&sample_budget_ns, now_ns, SAMPLE_COST_NS,
              is_first ? FIRST_SAMPLE_RESERVE_NS : SAMPLE_RESERVE_NS))
        return true;
    if (turn_age_ns(thread) > settings.threshold_ns)
        count_loss(&losses.samples);
    return false;
}

INLINE bool wants_introduction(struct thread *thread, bool idle)
{
    uint64_t at_ns = thread->orders.introduce_at_ns;
    if (at_ns && thread->progress.since_ns >= at_ns)
        return true;
    const struct candidate *candidate = &thread->candidate;
    return has_loop(thread) && !candidate->seen_idle && (idle || !candidate->seen_running) &&
           spend(&thread->bookkeeping.introduction_budget_ns, thread->progress.since_ns, INTRODUCTION_COST_NS,
                 INTRODUCTION_RESERVE_NS);
}

#define SAMPLE_WANTED 0x100

/* `flags` say where the thread is. Returns the sample's flags with SAMPLE_WANTED, or 0. */
VERIFIED_ONCE uint32_t plan_sample(struct thread *thread, const struct call *call, uint32_t flags)
{
    if (!thread || !call)
        return 0;
    if (wants_introduction(thread, thread->progress.activity == ACTIVITY_IDLE))
        return flags | SAMPLE_INTRODUCTION | SAMPLE_WANTED;
    return wants_turn_sample(thread, call, flags & SAMPLE_ASLEEP) ? flags | SAMPLE_WANTED : 0;
}

/* All of a sample that can be read from outside the task. */
INLINE void describe(struct sample_record *sample, struct thread *thread, struct task_struct *task,
                     const struct call *call, uint32_t flags)
{
    const volatile struct pt_regs *regs = user_registers(task);
    fill_head(&sample->head, RECORD_SAMPLE, thread);
    sample->flags = flags & ~SAMPLE_WANTED;
    if (bpf_core_field_exists(task->in_memstall) && BPF_CORE_READ_BITFIELD_PROBED(task, in_memstall))
        sample->flags |= SAMPLE_MEMORY_STALL;
    sample->syscall = call->number;
    __builtin_memcpy(sample->arguments, call->arguments, sizeof sample->arguments);
#define COPY_REGISTER(number, source) sample->registers.value[number] = (source);
    REGS_IN_DWARF_ORDER(regs, COPY_REGISTER)
    sample->kernel_depth = sample->stack_size = sample->script_size = 0;
}

INLINE void set_kernel_depth(struct sample_record *sample, long bytes)
{
    sample->kernel_depth = bytes > 0 ? (uint32_t)bytes / sizeof sample->kernel_pcs[0] : 0;
}

/* Page by page, since the stack's top is known only by the first page that cannot be read. */
VERIFIED_ONCE int copy_stack_page(struct workbench *bench, uint64_t top)
{
    if (!bench)
        return false;
    uint64_t used = bench->sample.stack_size;
    uint64_t address = bench->sample.registers.value[REGISTER_SP] + used;
    uint64_t size = PAGE_BYTES - address % PAGE_BYTES;
    barrier_var(size);
    if (used > MAX_STACK_BYTES || size > PAGE_BYTES || used + size > MAX_STACK_BYTES || address >= top ||
        !read_target(bench->payload + used, (unsigned)size, address))
        return false;
    bench->sample.stack_size += (uint32_t)size;
    return true;
}

INLINE uint64_t wakeup_flag(const struct thread *thread, uint32_t flags, uint64_t ring_bytes)
{
    uint64_t now_ns = thread->progress.since_ns;
    uint64_t quiet_ns = now_ns - last_wakeup_ns;
    bool is_urgent = (flags & SAMPLE_INTRODUCTION) || ring_bytes > RING_BYTES / 4 ||
                     (turn_age_ns(thread) >= DECODE_AGE_NS && quiet_ns >= DECODE_AGE_NS) ||
                     ((flags & SAMPLE_ASLEEP) && quiet_ns >= SLEEP_WAKEUP_GAP_NS);
    if (!is_urgent)
        return BPF_RB_NO_WAKEUP;
    last_wakeup_ns = now_ns;
    return BPF_RB_FORCE_WAKEUP;
}

/* Adds the current task's memory to a described sample, and sends it. */
VERIFIED_ONCE int send_sample(struct workbench *bench, struct thread *thread, uint64_t stack_top)
{
    if (!bench || !thread)
        return false;
    struct sample_record *sample = &bench->sample;
    name_subject(sample, bpf_get_current_task(), -1);
    read_target(sample->red_zone, RED_ZONE_BYTES, sample->registers.value[REGISTER_SP] - RED_ZONE_BYTES);
    for (int page = 0; page <= MAX_STACK_BYTES / PAGE_BYTES; page++)
        if (!copy_stack_page(bench, stack_top))
            break;
    bench->trace.size = 0;
    if (thread->orders.script.runtime != SCRIPT_NONE) {
        script_walk(&thread->orders.script, &sample->registers, &bench->trace);
        sample->flags |= SAMPLE_SCRIPT;
    }
    uint64_t stack_size = sample->stack_size, script_size = bench->trace.size;
    if (stack_size > MAX_STACK_BYTES || script_size > SCRIPT_TRACE_BYTES)
        return false;
    bpf_probe_read_kernel(bench->payload + stack_size, (uint32_t)script_size, bench->trace.bytes);
    sample->script_size = (uint32_t)script_size;
    uint64_t ring_bytes = bpf_ringbuf_query(&record_ring, BPF_RB_AVAIL_DATA);
    return ring_bytes < SAMPLE_RING_BYTES &&
           bpf_ringbuf_output(&record_ring, bench, sizeof *sample + stack_size + script_size,
                              wakeup_flag(thread, sample->flags, ring_bytes)) == 0;
}

/* Samples the current thread, if it is worth it. is_in_hook keeps others off the CPU's workbench. */
INLINE bool maybe_sample(void *context, struct thread *thread, struct task_struct *task,
                         const struct call *call, uint32_t flags)
{
    flags = plan_sample(thread, call, flags);
    uint32_t cpu = bpf_get_smp_processor_id();
    struct workbench *bench = flags ? bpf_map_lookup_elem(&workbenches, &cpu) : NULL;
    if (!bench)
        return false;
    struct sample_record *sample = &bench->sample;
    describe(sample, thread, task, call, flags);
    if ((flags & SAMPLE_ASLEEP) || call->number >= 0)
        set_kernel_depth(sample, bpf_get_stack(context, sample->kernel_pcs, sizeof sample->kernel_pcs, 0));
    /* Above the main thread's frames lie its arguments and environment, which are none of our business. */
    uint64_t main_stack_top = task->mm->start_stack;
    if (!send_sample(bench, thread, call->stack_pointer < main_stack_top ? main_stack_top : ~0ULL)) {
        count_loss(&losses.samples);
        return false;
    }
    if (flags & SAMPLE_INTRODUCTION) {
        thread->orders.introduce_at_ns = 0;
        thread->candidate.seen_running = true;
        thread->candidate.seen_idle |= thread->progress.activity == ACTIVITY_IDLE;
    }
    return true;
}
