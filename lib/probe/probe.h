/* The BPF programs, loaded and attached. The only user of libbpf. Nothing is pinned, so all of it goes when
 * looplag does, however that happens. */
#pragma once

#include "bpf/abi.h"
#include "model/event.h"

typedef struct Probe Probe;

/* How the waits are hooked, cheapest first. */
typedef enum { HOOK_FENTRY, HOOK_TRACEPOINT, HOOK_RAW, HOOK_COUNT } Hook;
extern const char *const hook_names[HOOK_COUNT];

bool probe_find_btf(GError **error);
/* HOOK_COUNT takes the first that is seen to fire. */
Probe *probe_new(Hook hook, GError **error);
void probe_free(Probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_free)

Hook probe_hook(const Probe *probe);
/* The probe's clock, which ignores our time namespace. */
uint64_t probe_now_ns(const Probe *probe);
/* With `every_turn`, turns of any length are sampled. */
void probe_set_threshold(Probe *probe, uint64_t threshold_ns, bool every_turn);
/* Since the probe was made. */
Lost probe_lost(const Probe *probe);

/* Begins to watch these processes' threads and descendants. Returns a sample_record, with no memory
 * attached, for each thread that was not watched before. */
GArray *probe_watch(Probe *probe, const int32_t *pids, size_t count, GError **error);
/* The same for one watched thread. `polled_fd` is the descriptor that it waits on in poll, or -1. */
bool probe_describe(Probe *probe, int32_t tid, int32_t polled_fd, struct sample_record *sample);

/* Readable when records are waiting that should not wait. Others wait for the next drain. */
int probe_fd(const Probe *probe);
typedef void (*RecordFunc)(const struct record_head *record, void *context);
/* Passes on records for at most about `budget_ns`. Returns false if some are left. */
bool probe_drain(Probe *probe, uint64_t budget_ns, RecordFunc on_record, void *context);

/* Every index in use is below this. */
uint32_t probe_thread_limit(const Probe *probe);
/* The live state, which the probe changes under the reader. Write only to `orders`. */
volatile struct thread *probe_thread(const Probe *probe, uint32_t index);
/* A copy from between two events. */
void probe_copy_thread(const Probe *probe, uint32_t index, struct thread *copy);
/* Gives back a thread that is LIFE_GONE. Its counters must have been released. */
void probe_release_thread(Probe *probe, uint32_t index);

/* NULL if they cannot be mapped. `index` is a thread's counters_index. */
struct loop_counters *probe_map_counters(const Probe *probe, uint32_t index);
/* Clears them, unmaps them and gives them back. */
void probe_release_counters(Probe *probe, uint32_t index, struct loop_counters *counters);
