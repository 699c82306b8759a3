/* From weighed samples to a stall's cause, culprit and profile. */
#include <string.h>

#include "capture/tally.h"
#include "model/duration.h"
#include "model/text.h"

/* Below this share of a stall, the program's own code is a bystander. */
#define LEAST_CULPRIT_PERCENT 15
#define LEAST_CALLBACK_CHANGES 2

typedef bool (*Alike)(const Share *a, const Share *b);

static uint64_t weight_ns(const Share *share)
{
    return share->cpu_ns + share->sleep_ns;
}

static int heavier_share_first(gconstpointer a, gconstpointer b)
{
    return (weight_ns(a) < weight_ns(b)) - (weight_ns(a) > weight_ns(b));
}

/* Keeps the heaviest group of shares that are alike, and returns its weight. The order stays. */
static uint64_t keep_heaviest(GPtrArray *shares, Alike alike)
{
    g_autoptr(GPtrArray) leaders = g_ptr_array_new();
    g_autofree uint64_t *totals_ns = g_new0(uint64_t, shares->len + 1);
    guint best = 0;
    for (guint i = 0; i < shares->len; i++) {
        guint group = 0;
        while (group < leaders->len && !alike(leaders->pdata[group], shares->pdata[i]))
            group++;
        if (group == leaders->len)
            g_ptr_array_add(leaders, shares->pdata[i]);
        totals_ns[group] += weight_ns(shares->pdata[i]);
        best = totals_ns[group] > totals_ns[best] ? group : best;
    }
    guint kept = 0;
    for (guint i = 0; i < shares->len; i++)
        if (alike(leaders->pdata[best], shares->pdata[i]))
            shares->pdata[kept++] = shares->pdata[i];
    g_ptr_array_set_size(shares, (gint)kept);
    return totals_ns[best];
}

/* Anonymous functions share a name, so only their lines tell them apart. */
static bool same_function(const Share *a, const Share *b)
{
    const Frame *left = stack_culprit(a->stack), *right = stack_culprit(b->stack);
    if (a->frames_missing || b->frames_missing)
        return a->frames_missing == b->frames_missing;
    return frame_same_function(left, right) &&
           (strcmp(left->function, "(anonymous)") != 0 || left->line == right->line);
}

static bool same_line(const Share *a, const Share *b)
{
    const Frame *left = stack_culprit(a->stack), *right = stack_culprit(b->stack);
    return left->line == right->line && left->precision == right->precision;
}

static bool same_api(const Share *a, const Share *b)
{
    return g_strcmp0(a->api, b->api) == 0;
}

static bool same_detail(const Share *a, const Share *b)
{
    return g_strcmp0(a->detail, b->detail) == 0;
}

static bool same_phase(const Share *a, const Share *b)
{
    return a->phase == b->phase;
}

static GPtrArray *select_shares(GArray *shares, bool (*wanted)(const Share *, const Stall *),
                                const Stall *stall)
{
    GPtrArray *selected = g_ptr_array_new();
    for (guint i = 0; i < shares->len; i++)
        if (wanted(&g_array_index(shares, Share, i), stall))
            g_ptr_array_add(selected, &g_array_index(shares, Share, i));
    return selected;
}

static bool may_be_guilty(const Share *share, const Stall *stall G_GNUC_UNUSED)
{
    return share->frames_missing || stack_culprit(share->stack);
}

static bool has_its_cause(const Share *share, const Stall *stall)
{
    return share->cause == stall->cause;
}

static bool has_phase(const Share *share, const Stall *stall G_GNUC_UNUSED)
{
    return share->phase != PHASE_UNKNOWN;
}

/* The heaviest share of the heaviest line of the heaviest function; NULL if the evidence blames none. */
static const Share *find_guilty(GArray *shares, const Stall *stall)
{
    g_autoptr(GPtrArray) suspects = select_shares(shares, may_be_guilty, stall);
    uint64_t guilty_ns = keep_heaviest(suspects, same_function);
    /* A flood of tiny callbacks spends most of its time in the runtime's dispatch, on their behalf. */
    bool is_flood = stall->pattern != PATTERN_UNKNOWN && stall->pattern != PATTERN_ONE_CALLBACK;
    if (suspects->len == 0 || ((const Share *)suspects->pdata[0])->frames_missing ||
        (guilty_ns < stall_own_ns(stall) / 100 * LEAST_CULPRIT_PERCENT && !is_flood))
        return NULL;
    keep_heaviest(suspects, same_line);
    keep_heaviest(suspects, same_api);
    return suspects->pdata[0];
}

static void split_time(Stall *stall, GArray *shares, const struct times *unexplained)
{
    for (guint i = 0; i < shares->len; i++)
        stall->time_ns[g_array_index(shares, Share, i).cause] += weight_ns(&g_array_index(shares, Share, i));
    stall->time_ns[CAUSE_CPU] += unexplained->ns[ACTIVITY_CPU];
    stall->time_ns[CAUSE_RUNQUEUE] = unexplained->ns[ACTIVITY_RUNQUEUE];
    stall->time_ns[CAUSE_THROTTLED] = unexplained->ns[ACTIVITY_THROTTLED];
    stall->time_ns[CAUSE_STOPPED] = unexplained->ns[ACTIVITY_STOPPED];
    uint64_t left_ns = stall->duration_ns;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        stall->time_ns[cause] = cause == CAUSE_UNKNOWN ? left_ns : MIN(stall->time_ns[cause], left_ns);
        left_ns -= stall->time_ns[cause];
        if (stall->time_ns[cause] > stall->time_ns[stall->cause])
            stall->cause = cause;
    }
}

static char *detail_of(const Stall *stall, GArray *shares, const struct circumstances *circumstances)
{
    if (stall->cause == CAUSE_THROTTLED && circumstances->period_ns)
        return g_strdup_printf("CPU quota of %s in every %s", duration_text(circumstances->quota_ns).text,
                               duration_text(circumstances->period_ns).text);
    if (stall->cause == CAUSE_CHILD && circumstances->child_start_ns) {
        g_autofree char *name = g_strndup(circumstances->child_name, sizeof circumstances->child_name);
        return circumstances->child_start_ns >= stall->start_ns ? text_printable(name) : NULL;
    }
    g_autoptr(GPtrArray) causes = select_shares(shares, has_its_cause, stall);
    keep_heaviest(causes, same_detail);
    return causes->len ? g_strdup(((const Share *)causes->pdata[0])->detail) : NULL;
}

/* With no line to blame, the stall may still be a wait for something that has a name, as the GIL has. */
static char *unblamed_api(const Stall *stall, GArray *shares)
{
    g_autoptr(GPtrArray) causes = select_shares(shares, has_its_cause, stall);
    keep_heaviest(causes, same_api);
    return stall->cause == CAUSE_LOCK && causes->len ? g_strdup(((const Share *)causes->pdata[0])->api)
                                                     : NULL;
}

static Phase phase_of(const Stall *stall, GArray *shares)
{
    g_autoptr(GPtrArray) phases = select_shares(shares, has_phase, stall);
    keep_heaviest(phases, same_phase);
    return phases->len ? ((const Share *)phases->pdata[0])->phase : PHASE_UNKNOWN;
}

static Pattern pattern_of(const Sequence *sequence, Phase phase)
{
    if (sequence->with_callback < 2)
        return PATTERN_UNKNOWN;
    if (sequence->longest_callback_run * 4 >= sequence->with_callback * 3)
        return PATTERN_ONE_CALLBACK;
    if (sequence->callback_changes < LEAST_CALLBACK_CHANGES ||
        sequence->longest_callback_run * 2 > sequence->with_callback)
        return PATTERN_UNKNOWN;
    if (phase == PHASE_NEXTTICK)
        return PATTERN_NEXTTICK_STARVATION;
    return phase == PHASE_MICROTASKS ? PATTERN_PROMISE_STARVATION : PATTERN_MANY_CALLBACKS;
}

static int heavier_stack_first(gconstpointer a, gconstpointer b)
{
    uint64_t left_ns = ((const WeightedStack *)a)->weight_ns,
             right_ns = ((const WeightedStack *)b)->weight_ns;
    return (left_ns < right_ns) - (left_ns > right_ns);
}

/* `shares` are heaviest first. Once half the room is taken, stacks lose the frames inside their culprit, so
 * that the many light ones still add up under the right lines. */
static void fill_profile(GArray *profile, GArray *shares, const Share *guilty, guint limit)
{
    g_autoptr(GHashTable) places = g_hash_table_new(stack_hash, stack_equal);
    if (guilty) {
        g_array_append_vals(profile, &(WeightedStack){stack_ref(guilty->stack), 0}, 1);
        g_hash_table_insert(places, guilty->stack, GUINT_TO_POINTER(profile->len));
    }
    for (guint i = 0; i < shares->len; i++) {
        const Share *share = &g_array_index(shares, Share, i);
        bool is_detailed = profile->len < limit / 2 || g_hash_table_contains(places, share->stack);
        g_autoptr(Stack) stack = is_detailed ? stack_ref(share->stack) : stack_from_culprit(share->stack);
        if (!g_hash_table_contains(places, stack) && profile->len < limit && stack->depth > 0) {
            g_array_append_vals(profile, &(WeightedStack){stack_ref(stack), 0}, 1);
            g_hash_table_insert(places, stack, GUINT_TO_POINTER(profile->len));
        }
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, stack));
        if (place)
            g_array_index(profile, WeightedStack, place - 1).weight_ns += weight_ns(share);
    }
    guint first = guilty ? 1 : 0;
    if (profile->len > first)
        qsort(&g_array_index(profile, WeightedStack, first), profile->len - first, sizeof(WeightedStack),
              heavier_stack_first);
}

void tally_profile(const Tally *tally, const struct times *end, guint limit, GArray *profile)
{
    struct times unexplained;
    g_autoptr(GArray) shares = tally_shares(tally, end, &unexplained);
    g_array_sort(shares, heavier_share_first);
    fill_profile(profile, shares, NULL, limit);
}

void tally_explain(const Tally *tally, const struct times *end, const struct circumstances *circumstances,
                   Stall *stall)
{
    struct times unexplained;
    g_autoptr(GArray) shares = tally_shares(tally, end, &unexplained);
    g_array_sort(shares, heavier_share_first);
    split_time(stall, shares, &unexplained);
    stall->detail = detail_of(stall, shares, circumstances);
    stall->phase = phase_of(stall, shares);
    stall->pattern = pattern_of(tally_sequence(tally), stall->phase);
    stall->samples = tally_sequence(tally)->samples;
    const Share *guilty = find_guilty(shares, stall);
    stall->blamed = guilty != NULL;
    stall->api = guilty ? g_strdup(guilty->api) : unblamed_api(stall, shares);
    fill_profile(stall->profile, shares, guilty, STALL_MAX_STACKS);
}
