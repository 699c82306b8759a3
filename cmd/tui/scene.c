#include "cmd/tui/scene.h"

#include <string.h>

#include "cmd/tui/folding.h"
#include "summary/profile_sum.h"

#define STALE_US 400000

struct Scene {
    const Lens *lens;
    const Summary *summary;
    bool is_stale;
    gint64 fresh_us;
    /* The rest are caches, NULL or empty until asked for. */
    GArray *loops;
    GHashTable *figures, *points; /* by SeenLoop */
    GPtrArray *held, *stalls, *culprits, *top_culprits;
    uint32_t top_culprits_key;
    CallNode *flame;
};

static void free_figures(gpointer figures)
{
    figures_free(figures);
}

Scene *scene_new(const Lens *lens, const Summary *summary)
{
    Scene *scene = g_new0(Scene, 1);
    scene->lens = lens;
    scene->summary = summary;
    scene->figures = g_hash_table_new_full(NULL, NULL, NULL, free_figures);
    scene->points = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return scene;
}

static double rank_of(const LoopRow *row, Order order)
{
    const double ranks[ORDER_COUNT] = {
        [ORDER_P99] = (double)row->p99_ns,   [ORDER_MAX] = (double)row->max_ns,
        [ORDER_BUSY] = row->utilization,     [ORDER_POOL] = process_pool_saturation(&row->process),
        [ORDER_CPU] = row->cpu_cores,        [ORDER_MEMORY] = (double)row->process.total.rss_bytes,
        [ORDER_PID] = -row->seen->loop->pid,
    };
    return ranks[order];
}

static gint compare_rows(gconstpointer a, gconstpointer b, gpointer lens)
{
    Order order = ((const Lens *)lens)->order;
    double left = rank_of(a, order), right = rank_of(b, order);
    if (left != right)
        return left < right ? 1 : -1;
    return ((const LoopRow *)a)->seen->key < ((const LoopRow *)b)->seen->key ? -1 : 1;
}

void scene_selection_changed(Scene *scene)
{
    g_clear_pointer(&scene->stalls, g_ptr_array_unref);
    g_clear_pointer(&scene->culprits, g_ptr_array_unref);
    g_clear_pointer(&scene->top_culprits, g_ptr_array_unref);
    g_clear_pointer(&scene->flame, call_tree_free);
    if (scene->loops)
        g_array_sort_with_data(scene->loops, compare_rows, (gpointer)scene->lens);
}

static void forget_stalls(Scene *scene)
{
    scene_selection_changed(scene);
    g_clear_pointer(&scene->held, g_ptr_array_unref);
    scene->is_stale = false;
    scene->fresh_us = g_get_monotonic_time();
}

void scene_scope_changed(Scene *scene)
{
    g_clear_pointer(&scene->loops, g_array_unref);
    forget_stalls(scene);
    g_hash_table_remove_all(scene->figures);
    g_hash_table_remove_all(scene->points);
}

void scene_free(Scene *scene)
{
    if (!scene)
        return;
    scene_scope_changed(scene);
    g_hash_table_unref(scene->figures);
    g_hash_table_unref(scene->points);
    g_free(scene);
}

void scene_summary_changed(Scene *scene, const Summary *summary, bool only_stalls)
{
    scene->summary = summary;
    if (only_stalls)
        scene->is_stale = true;
    else
        scene_scope_changed(scene);
}

bool scene_is_stale(const Scene *scene)
{
    return scene->is_stale;
}

void scene_refresh(Scene *scene)
{
    if (scene->is_stale && g_get_monotonic_time() - scene->fresh_us > STALE_US)
        forget_stalls(scene);
}

const Summary *scene_summary(const Scene *scene)
{
    return scene->summary;
}

const Figures *scene_figures(Scene *scene, const SeenLoop *loop)
{
    if (!g_hash_table_contains(scene->figures, loop))
        g_hash_table_insert(scene->figures, (gpointer)loop,
                            summary_figures(scene->summary, loop, scene->lens->window));
    return g_hash_table_lookup(scene->figures, loop);
}

const GArray *scene_points(Scene *scene, const SeenLoop *loop)
{
    GArray *points = g_hash_table_lookup(scene->points, loop);
    if (points)
        return points;
    points = summary_recent(scene->summary, loop);
    /* Only the merged loops have a longer history. */
    bool is_merged = !loop || summary_loops(scene->summary)->len == 1;
    if (scene->lens->window == WINDOW_ALL && is_merged && points->len == SUMMARY_RECENT_POINTS) {
        g_array_unref(points);
        points = summary_timeline(scene->summary);
    }
    g_hash_table_insert(scene->points, (gpointer)loop, points);
    return points;
}

static SeenProcess scene_process(const Scene *scene, const SeenProcess *whole)
{
    SeenProcess process = *whole;
    if (scene->lens->window != WINDOW_ALL) {
        process.total = process.latest;
        process.observed_ns = process.latest_ns;
    }
    return process;
}

static void add_row(Scene *scene, const SeenLoop *seen)
{
    g_autoptr(Figures) figures = summary_figures(scene->summary, seen, scene->lens->window);
    if (seen->ended && figures->observed_ns == 0)
        return;
    SeenProcess process = scene_process(scene, seen->process);
    LoopRow row = {
        .seen = seen,
        .health = figures_health(figures),
        .p99_ns = figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_P99]),
        .max_ns = figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_MAX]),
        .utilization = figures_utilization(figures),
        .cpu_cores = (double)process.total.cpu_ns / (double)MAX(process.observed_ns, 1),
        .process = process,
    };
    g_array_append_val(scene->loops, row);
}

const SeenLoop *scene_find_loop(const Scene *scene, uint32_t loop_key)
{
    const GPtrArray *loops = summary_loops(scene->summary);
    for (guint i = 0; i < loops->len; i++)
        if (((const SeenLoop *)loops->pdata[i])->key == loop_key)
            return loops->pdata[i];
    return NULL;
}

static bool is_in_lens(const Lens *lens, uint32_t loop_key)
{
    return !lens->loop_key || lens->loop_key == loop_key;
}

const GArray *scene_loops(Scene *scene)
{
    if (scene->loops)
        return scene->loops;
    scene->loops = g_array_new(FALSE, FALSE, sizeof(LoopRow));
    const GPtrArray *loops = summary_loops(scene->summary);
    for (guint i = 0; i < loops->len; i++)
        if (is_in_lens(scene->lens, ((const SeenLoop *)loops->pdata[i])->key))
            add_row(scene, loops->pdata[i]);
    g_array_sort_with_data(scene->loops, compare_rows, (gpointer)scene->lens);
    return scene->loops;
}

bool loop_is_stalled(const SeenLoop *loop)
{
    return loop->ongoing && !loop->ended;
}

static bool is_worse(const LoopRow *row, const LoopRow *than)
{
    if (loop_is_stalled(than->seen))
        return loop_is_stalled(row->seen) && row->seen->ongoing->at_ns < than->seen->ongoing->at_ns;
    if (loop_is_stalled(row->seen))
        return true;
    return row->p99_ns != than->p99_ns ? row->p99_ns > than->p99_ns : row->max_ns > than->max_ns;
}

const LoopRow *scene_worst_loop(Scene *scene)
{
    const GArray *rows = scene_loops(scene);
    const LoopRow *worst = NULL;
    for (guint i = 0; i < rows->len; i++)
        if (!worst || is_worse(&g_array_index(rows, LoopRow, i), worst))
            worst = &g_array_index(rows, LoopRow, i);
    return worst;
}

bool text_matches(const char *text, const GString *filter)
{
    return text && strcasestr(text, filter->str);
}

bool loop_matches(const Loop *loop, const GString *filter)
{
    char ids[32] = "";
    if (g_ascii_isdigit(filter->str[0]))
        g_snprintf(ids, sizeof ids, "%d/%d", loop->pid, loop->tid);
    return text_matches(ids, filter) || text_matches(loop->program, filter) ||
           text_matches(loop->script, filter);
}

static bool frame_matches(const Frame *frame, const GString *filter)
{
    if (!frame)
        return false;
    if (text_matches(frame->function, filter) || text_matches(frame->file, filter))
        return true;
    g_autofree char *label = strchr(filter->str, ':') ? frame_label(frame) : NULL;
    return text_matches(label, filter);
}

static bool stall_matches(const SeenStall *seen, const GString *filter)
{
    const Stall *stall = seen->stall;
    return filter->len == 0 || text_matches(cause_names[stall->cause], filter) ||
           (stall->phase != PHASE_UNKNOWN && text_matches(phase_names[stall->phase], filter)) ||
           text_matches(stall->detail, filter) || text_matches(stall->api, filter) ||
           frame_matches(stall_culprit(stall), filter) || frame_matches(stall_app_caller(stall), filter) ||
           loop_matches(seen->loop, filter);
}

static const GPtrArray *held_stalls(Scene *scene)
{
    if (!scene->held)
        scene->held = summary_stalls(scene->summary, scene->lens->window);
    return scene->held;
}

/* `filter` may be NULL. */
static GPtrArray *select_stalls(Scene *scene, uint32_t loop_key, const GString *filter)
{
    const GPtrArray *held = held_stalls(scene);
    GPtrArray *chosen = g_ptr_array_new();
    int ongoing = 0;
    for (guint i = held->len; i-- > 0;) {
        const SeenStall *seen = held->pdata[i];
        bool is_long = seen->stall->ongoing || seen->stall->duration_ns >= scene->lens->threshold_ns;
        if (is_long && (!loop_key || seen->loop_key == loop_key) && (!filter || stall_matches(seen, filter)))
            g_ptr_array_insert(chosen, seen->stall->ongoing ? ongoing++ : -1, held->pdata[i]);
    }
    return chosen;
}

const GPtrArray *scene_stalls(Scene *scene)
{
    if (!scene->stalls)
        scene->stalls = select_stalls(scene, scene->lens->loop_key, scene->lens->filter);
    return scene->stalls;
}

bool scene_lacks_stalls(Scene *scene)
{
    guint held = held_stalls(scene)->len;
    return held >= SUMMARY_LATEST_STALLS && summary_tally(scene->summary, NULL).count > held;
}

/* The summary has exact totals for the whole run only. */
static bool has_totals_for(Scene *scene, uint32_t loop_key, bool is_filtered)
{
    const Run *run = summary_overview(scene->summary)->run;
    bool is_every_loop = !loop_key || summary_loops(scene->summary)->len == 1;
    return scene->lens->window == WINDOW_ALL && is_every_loop && !is_filtered && run &&
           scene->lens->threshold_ns == run->threshold_ns;
}

static GPtrArray *rank_culprits(const GPtrArray *stalls)
{
    g_autoptr(Culprits) none = culprits_new();
    return culprits_ranked(none, stalls);
}

static bool lens_has_totals(Scene *scene)
{
    return has_totals_for(scene, scene->lens->loop_key, scene->lens->filter->len > 0);
}

const GPtrArray *scene_culprits(Scene *scene)
{
    if (!scene->culprits)
        scene->culprits = lens_has_totals(scene) ? summary_culprits(scene->summary, WINDOW_ALL)
                                                 : rank_culprits(scene_stalls(scene));
    return scene->culprits;
}

bool scene_culprits_are_whole(Scene *scene)
{
    return lens_has_totals(scene) || !scene_lacks_stalls(scene);
}

const Culprit *scene_top_culprit(Scene *scene, bool *is_whole)
{
    const LoopRow *worst = scene_worst_loop(scene);
    if (!worst)
        return NULL;
    uint32_t key = worst->seen->key;
    bool has_totals = has_totals_for(scene, key, false);
    if (!scene->top_culprits || scene->top_culprits_key != key) {
        g_autoptr(GPtrArray) stalls = has_totals ? NULL : select_stalls(scene, key, NULL);
        g_clear_pointer(&scene->top_culprits, g_ptr_array_unref);
        scene->top_culprits = stalls ? rank_culprits(stalls) : summary_culprits(scene->summary, WINDOW_ALL);
        scene->top_culprits_key = key;
    }
    *is_whole = has_totals || !scene_lacks_stalls(scene);
    return scene->top_culprits->len ? scene->top_culprits->pdata[0] : NULL;
}

static GArray *profile_of(const GPtrArray *stalls)
{
    g_autoptr(ProfileSum) sum = profile_sum_new();
    for (guint i = 0; i < stalls->len; i++)
        profile_sum_add(sum, ((const SeenStall *)stalls->pdata[i])->stall->profile);
    return profile_sum_ranked(sum);
}

const CallNode *scene_flame(Scene *scene)
{
    if (scene->flame)
        return scene->flame;
    g_autoptr(GArray) profile = lens_has_totals(scene) ? summary_stall_profile(scene->summary, WINDOW_ALL)
                                                       : profile_of(scene_stalls(scene));
    if (!scene->lens->unfolded)
        profile_fold(profile);
    scene->flame = call_tree_new(profile, CALL_TREE_BY_FUNCTION);
    return scene->flame;
}
