#include "capture/tally.h"

#include "capture/cause.h"

/* Past the first, a new stack loses the frames inside its culprit; past the second, it is not kept. */
#define DETAILED_SHARES 512
#define MAX_SHARES 2048

struct Tally {
    uint64_t start_ns;
    struct times start;
    bool idle_is_sleep;
    GPtrArray *shares;
    GHashTable *share_set;
    /* The latest sample of each kind, whose weight is not known yet, and its clock's reading. */
    Share *on_cpu, *asleep;
    uint64_t cpu_clock_ns, sleep_clock_ns;
    Sequence sequence;
};

static guint share_hash(gconstpointer data)
{
    const Share *share = data;
    return share->stack->hash + share->cause;
}

static gboolean share_equal(gconstpointer a, gconstpointer b)
{
    const Share *left = a, *right = b;
    return left->cause == right->cause && left->phase == right->phase &&
           left->frames_missing == right->frames_missing && g_strcmp0(left->detail, right->detail) == 0 &&
           g_strcmp0(left->api, right->api) == 0 && stack_equal(left->stack, right->stack);
}

static void share_free(gpointer data)
{
    Share *share = data;
    stack_unref(share->stack);
    g_free(share->detail);
    g_free(share->api);
    g_free(share);
}

static uint64_t sleep_clock_ns(const Tally *tally, const struct times *times)
{
    return times->ns[ACTIVITY_SAMPLED_SLEEP] + (tally->idle_is_sleep ? times->ns[ACTIVITY_IDLE] : 0);
}

/* A sample from outside can be a little older than the one before it. */
static uint64_t elapsed_ns(uint64_t from_ns, uint64_t to_ns)
{
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

Tally *tally_new(uint64_t start_ns, const struct times *start, bool idle_is_sleep)
{
    Tally *tally = g_new0(Tally, 1);
    tally->idle_is_sleep = idle_is_sleep;
    tally->shares = g_ptr_array_new_with_free_func(share_free);
    tally->share_set = g_hash_table_new(share_hash, share_equal);
    tally_restart(tally, start_ns, start);
    return tally;
}

void tally_free(Tally *tally)
{
    if (!tally)
        return;
    g_hash_table_unref(tally->share_set);
    g_ptr_array_unref(tally->shares);
    g_free(tally);
}

void tally_restart(Tally *tally, uint64_t start_ns, const struct times *start)
{
    guint index = 0;
    if (tally->asleep && g_ptr_array_find(tally->shares, tally->asleep, &index))
        g_ptr_array_steal_index_fast(tally->shares, index);
    g_hash_table_remove_all(tally->share_set);
    g_ptr_array_set_size(tally->shares, 0);
    if (tally->asleep) {
        tally->asleep->cpu_ns = tally->asleep->sleep_ns = tally->asleep->brief_sleep_ns = 0;
        g_ptr_array_add(tally->shares, tally->asleep);
        g_hash_table_add(tally->share_set, tally->asleep);
    }
    tally->start_ns = start_ns;
    tally->start = *start;
    tally->on_cpu = NULL;
    tally->cpu_clock_ns = start->ns[ACTIVITY_CPU];
    tally->sleep_clock_ns = sleep_clock_ns(tally, start);
    tally->sequence = (Sequence){.last_sample_ns = start_ns};
}

uint64_t tally_start_ns(const Tally *tally)
{
    return tally->start_ns;
}

const Sequence *tally_sequence(const Tally *tally)
{
    return &tally->sequence;
}

static Share *share_for(Tally *tally, const struct sample_record *sample, const Reading *reading)
{
    g_autofree char *detail = NULL;
    g_autoptr(Stack) stack =
        tally->shares->len < DETAILED_SHARES ? stack_ref(reading->stack) : stack_from_culprit(reading->stack);
    Share key = {.stack = stack,
                 .phase = reading->phase,
                 .api = reading->api,
                 .frames_missing = reading->frames_missing};
    key.cause = cause_of_sample(sample, reading, &detail);
    key.detail = detail;
    Share *share = g_hash_table_lookup(tally->share_set, &key);
    if (share || tally->shares->len >= MAX_SHARES)
        return share;
    share = g_memdup2(&key, sizeof key);
    share->stack = g_steal_pointer(&stack);
    share->detail = g_steal_pointer(&detail);
    share->api = g_strdup(reading->api);
    g_ptr_array_add(tally->shares, share);
    g_hash_table_add(tally->share_set, share);
    return share;
}

static void follow_sequence(Sequence *sequence, const struct sample_record *sample, const Reading *reading)
{
    sequence->samples++;
    if (reading->callback_id) {
        bool is_same = reading->callback_id == sequence->callback_id;
        sequence->callback_changes += sequence->with_callback++ > 0 && !is_same;
        sequence->callback_run = is_same ? sequence->callback_run + 1 : 1;
        sequence->longest_callback_run = MAX(sequence->longest_callback_run, sequence->callback_run);
        sequence->callback_id = reading->callback_id;
    }
    if (reading->phase == PHASE_TIMERS && !sequence->timers_from_ns)
        sequence->timers_from_ns = sequence->samples == 1 ? sequence->last_sample_ns : sample->head.time_ns;
    if (sample->flags & SAMPLE_ASLEEP)
        sequence->parked = sample_is_parked(sample);
    sequence->last_sample_ns = sample->head.time_ns;
}

static void add_sleep(Share *share, uint64_t slept_ns)
{
    share->sleep_ns += slept_ns;
    share->brief_sleep_ns += slept_ns < BRIEF_SLEEP_NS ? slept_ns : 0;
}

void tally_add(Tally *tally, const struct sample_record *sample, const Reading *reading)
{
    Share *share = share_for(tally, sample, reading);
    follow_sequence(&tally->sequence, sample, reading);
    if (sample->flags & SAMPLE_ASLEEP) {
        uint64_t clock_ns = MAX(sleep_clock_ns(tally, &sample->head.times), tally->sleep_clock_ns);
        if (tally->asleep)
            add_sleep(tally->asleep, clock_ns - tally->sleep_clock_ns);
        tally->asleep = share;
        tally->sleep_clock_ns = clock_ns;
        return;
    }
    uint64_t gap_ns = elapsed_ns(tally->cpu_clock_ns, sample->head.times.ns[ACTIVITY_CPU]);
    uint64_t earlier_half_ns = tally->on_cpu ? gap_ns / 2 : 0;
    if (tally->on_cpu)
        tally->on_cpu->cpu_ns += earlier_half_ns;
    if (share)
        share->cpu_ns += gap_ns - earlier_half_ns;
    tally->on_cpu = share;
    tally->cpu_clock_ns += gap_ns;
}

/* Brief sleeps come too fast for each to be sampled, so those that were stand for the rest. */
static void spread_brief_sleeps(GArray *shares, uint64_t *unsampled_ns)
{
    uint64_t sampled_ns = 0, total_ns = *unsampled_ns;
    for (guint i = 0; i < shares->len; i++)
        sampled_ns += g_array_index(shares, Share, i).brief_sleep_ns;
    for (guint i = 0; i < shares->len && sampled_ns; i++) {
        Share *share = &g_array_index(shares, Share, i);
        uint64_t part_ns = (uint64_t)((double)total_ns * (double)share->brief_sleep_ns / (double)sampled_ns);
        part_ns = MIN(part_ns, *unsampled_ns);
        share->sleep_ns += part_ns;
        *unsampled_ns -= part_ns;
    }
}

GArray *tally_shares(const Tally *tally, const struct times *end, struct times *unexplained)
{
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        unexplained->ns[activity] = elapsed_ns(tally->start.ns[activity], end->ns[activity]);
    uint64_t *cpu_ns = &unexplained->ns[ACTIVITY_CPU], *sleep_ns = &unexplained->ns[ACTIVITY_SAMPLED_SLEEP];
    *sleep_ns = elapsed_ns(sleep_clock_ns(tally, &tally->start), sleep_clock_ns(tally, end));
    unexplained->ns[ACTIVITY_IDLE] = 0;

    GArray *shares = g_array_sized_new(FALSE, FALSE, sizeof(Share), tally->shares->len);
    for (guint i = 0; i < tally->shares->len; i++) {
        const Share *kept = tally->shares->pdata[i];
        Share share = *kept;
        if (kept == tally->on_cpu)
            share.cpu_ns += elapsed_ns(tally->cpu_clock_ns, end->ns[ACTIVITY_CPU]);
        if (kept == tally->asleep)
            add_sleep(&share, elapsed_ns(tally->sleep_clock_ns, sleep_clock_ns(tally, end)));
        share.cpu_ns = MIN(share.cpu_ns, *cpu_ns);
        share.sleep_ns = MIN(share.sleep_ns, *sleep_ns);
        *cpu_ns -= share.cpu_ns;
        *sleep_ns -= share.sleep_ns;
        if (share.cpu_ns || share.sleep_ns)
            g_array_append_val(shares, share);
    }
    spread_brief_sleeps(shares, &unexplained->ns[ACTIVITY_BRIEF_SLEEP]);
    return shares;
}
