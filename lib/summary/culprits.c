#include "summary/culprits.h"

typedef struct {
    Culprit culprit; /* first, so that a Group is a Culprit to callers */
    uint64_t blocked_by_cause_ns[CAUSE_COUNT];
} Group;

struct Culprits {
    GHashTable *groups; /* a set of Group */
};

/* A dependency's hot function has another heaviest line in each stall, and none of them is the user's to fix.
 */
static uint32_t parting_line(const Frame *frame)
{
    return frame->owner == OWNER_DEPENDENCY ? 0 : frame->line;
}

static guint line_hash(const Frame *frame)
{
    return frame ? frame_function_hash(frame) * 31 + parting_line(frame) : 0;
}

/* Columns do not part a line's stalls. */
static bool same_line(const Frame *a, const Frame *b)
{
    return a == b || (a && b && frame_same_function(a, b) && parting_line(a) == parting_line(b) &&
                      (a->owner == OWNER_DEPENDENCY || a->precision == b->precision));
}

guint culprit_hash(gconstpointer data)
{
    const Culprit *culprit = data;
    return culprit->frame ? line_hash(culprit->frame) * 31 + line_hash(culprit->caller) : culprit->cause;
}

static gboolean group_equal(gconstpointer a, gconstpointer b)
{
    const Culprit *left = a, *right = b;
    return left->excused == right->excused && same_line(left->frame, right->frame) &&
           (left->frame ? same_line(left->caller, right->caller) : left->cause == right->cause);
}

static void group_free(gpointer data)
{
    seen_stall_unref((SeenStall *)((Culprit *)data)->longest);
    g_free(data);
}

Culprits *culprits_new(void)
{
    Culprits *culprits = g_new(Culprits, 1);
    culprits->groups = g_hash_table_new_full(culprit_hash, group_equal, group_free, NULL);
    return culprits;
}

void culprits_free(Culprits *culprits)
{
    if (culprits)
        g_hash_table_unref(culprits->groups);
    g_free(culprits);
}

static Group *group_of(Culprits *culprits, const SeenStall *seen)
{
    Culprit key = {
        .frame = stall_culprit(seen->stall),
        .caller = stall_app_caller(seen->stall),
        .cause = seen->stall->cause,
        .excused = seen->excused,
    };
    Group *group = g_hash_table_lookup(culprits->groups, &key);
    if (!group && g_hash_table_size(culprits->groups) >= CULPRITS_MAX) {
        key.frame = key.caller = NULL;
        group = g_hash_table_lookup(culprits->groups, &key);
    }
    if (!group) {
        group = g_new0(Group, 1);
        group->culprit = key;
        g_hash_table_add(culprits->groups, group);
    }
    return group;
}

void culprits_add(Culprits *culprits, const SeenStall *seen)
{
    const Stall *stall = seen->stall;
    Group *group = group_of(culprits, seen);
    Culprit *culprit = &group->culprit;
    if (!culprit->longest || stall->duration_ns > culprit->tally.longest_ns) {
        seen_stall_unref((SeenStall *)culprit->longest);
        culprit->longest = seen_stall_ref(seen);
        if (culprit->frame) {
            culprit->frame = stall_culprit(stall);
            culprit->caller = stall_app_caller(stall);
        }
    }
    stall_tally_add(&culprit->tally, seen);
    culprit->latest_at_ns = MAX(culprit->latest_at_ns, seen->at_ns);
    group->blocked_by_cause_ns[stall->cause] += stall->duration_ns;
    if (group->blocked_by_cause_ns[stall->cause] > group->blocked_by_cause_ns[culprit->cause])
        culprit->cause = stall->cause;
}

static int compare_blocked(gconstpointer a, gconstpointer b)
{
    const Culprit *left = *(Culprit *const *)a, *right = *(Culprit *const *)b;
    if (left->tally.blocked_ns != right->tally.blocked_ns)
        return left->tally.blocked_ns > right->tally.blocked_ns ? -1 : 1;
    return (left->latest_at_ns < right->latest_at_ns) - (left->latest_at_ns > right->latest_at_ns);
}

GPtrArray *culprits_ranked(const Culprits *culprits, const GPtrArray *extra)
{
    g_autoptr(Culprits) copy = culprits_new();
    GHashTableIter iterator;
    gpointer group = NULL;
    for (g_hash_table_iter_init(&iterator, culprits->groups);
         g_hash_table_iter_next(&iterator, &group, NULL);) {
        seen_stall_ref(((Culprit *)group)->longest);
        g_hash_table_add(copy->groups, g_memdup2(group, sizeof(Group)));
    }
    for (guint i = 0; extra && i < extra->len; i++)
        culprits_add(copy, extra->pdata[i]);

    GPtrArray *ranked = g_ptr_array_new_full(g_hash_table_size(copy->groups), group_free);
    for (g_hash_table_iter_init(&iterator, copy->groups); g_hash_table_iter_next(&iterator, &group, NULL);)
        g_ptr_array_add(ranked, group);
    g_hash_table_steal_all(copy->groups);
    g_ptr_array_sort(ranked, compare_blocked);
    return ranked;
}

const char *cause_phrase(Cause cause)
{
    static const char *const phrases[CAUSE_COUNT] = {
        [CAUSE_CPU] = "running on the CPU",
        [CAUSE_GC] = "garbage collection",
        [CAUSE_FILE] = "file I/O",
        [CAUSE_NETWORK] = "waiting on the network",
        [CAUSE_CHILD] = "waiting for a child process",
        [CAUSE_LOCK] = "waiting for a lock",
        [CAUSE_SLEEP] = "sleeping",
        [CAUSE_PAGING] = "waiting for memory pages",
        [CAUSE_RUNQUEUE] = "waiting for a CPU",
        [CAUSE_THROTTLED] = "throttled by a CPU limit",
        [CAUSE_STOPPED] = "stopped or frozen",
        [CAUSE_UNKNOWN] = "an unknown cause",
    };
    return phrases[cause];
}

char *culprit_label(const Culprit *culprit)
{
    if (culprit->frame)
        return frame_label(culprit->frame);
    if (cause_is_machine(culprit->cause))
        return g_strdup(cause_phrase(culprit->cause));
    return g_strconcat(cause_phrase(culprit->cause), ", no line known", NULL);
}
