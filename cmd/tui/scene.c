#include "cmd/tui/scene.h"

#include "cmd/tui/folding.h"
#include "summary/profile_sum.h"

/* Sorting and ranking takes about a fortieth of this. */
#define STALE_US_PER_STALL 40
#define ROWS_BUDGET_US 10000

struct Scene {
    const Lens *lens;
    const Summary *summary;
    LoopRows *rows;
    bool has_stale_rows, has_stale_stalls;
    gint64 stalls_due_us;
    /* The rest are caches, NULL or empty until asked for. */
    GPtrArray *loops;
    Figures *figures;
    GHashTable *points; /* by SeenLoop */
    GPtrArray *held, *stalls, *culprits, *top_culprits;
    uint32_t top_culprits_key;
    CallNode *flame;
};

Scene *scene_new(const Lens *lens, const Summary *summary)
{
    Scene *scene = g_new0(Scene, 1);
    scene->lens = lens;
    scene->summary = summary;
    scene->rows = loop_rows_new();
    scene->points = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    scene_scope_changed(scene);
    return scene;
}

void scene_selection_changed(Scene *scene)
{
    g_clear_pointer(&scene->loops, g_ptr_array_unref);
    g_clear_pointer(&scene->stalls, g_ptr_array_unref);
    g_clear_pointer(&scene->culprits, g_ptr_array_unref);
    g_clear_pointer(&scene->top_culprits, g_ptr_array_unref);
    g_clear_pointer(&scene->flame, call_tree_free);
}

static void forget_stalls(Scene *scene)
{
    scene_selection_changed(scene);
    g_clear_pointer(&scene->held, g_ptr_array_unref);
    scene->has_stale_stalls = false;
}

static void forget_loops(Scene *scene)
{
    g_clear_pointer(&scene->loops, g_ptr_array_unref);
    g_clear_pointer(&scene->figures, figures_free);
}

static void reset_loops(Scene *scene)
{
    forget_loops(scene);
    g_hash_table_remove_all(scene->points);
    loop_rows_reset(scene->rows, scene->summary, scene->lens->window);
    scene->has_stale_rows = true;
}

void scene_scope_changed(Scene *scene)
{
    reset_loops(scene);
    forget_stalls(scene);
}

void scene_free(Scene *scene)
{
    if (!scene)
        return;
    forget_loops(scene);
    forget_stalls(scene);
    loop_rows_free(scene->rows);
    g_hash_table_unref(scene->points);
    g_free(scene);
}

void scene_summary_changed(Scene *scene, const Summary *summary, bool only_stalls)
{
    scene->summary = summary;
    scene->has_stale_stalls = true;
    if (!only_stalls) {
        scene->stalls_due_us = 0;
        reset_loops(scene);
    }
}

bool scene_is_stale(const Scene *scene)
{
    return scene->has_stale_rows || scene->has_stale_stalls;
}

void scene_refresh(Scene *scene)
{
    if (scene->has_stale_rows) {
        forget_loops(scene);
        scene->has_stale_rows = !loop_rows_work(scene->rows, ROWS_BUDGET_US);
    }
    if (scene->has_stale_stalls && g_get_monotonic_time() > scene->stalls_due_us)
        forget_stalls(scene);
}

const Summary *scene_summary(const Scene *scene)
{
    return scene->summary;
}

const GPtrArray *scene_loops(Scene *scene)
{
    if (!scene->loops) {
        loop_rows_work(scene->rows, 0);
        scene->loops = loop_rows_list(scene->rows, scene->lens->loop_key, scene->lens->order);
    }
    return scene->loops;
}

const LoopRow *scene_worst_loop(Scene *scene)
{
    return worst_row(scene_loops(scene));
}

const SeenLoop *scene_find_loop(const Scene *scene, uint32_t loop_key)
{
    const GPtrArray *loops = summary_loops(scene->summary);
    for (guint i = 0; i < loops->len; i++)
        if (((const SeenLoop *)loops->pdata[i])->key == loop_key)
            return loops->pdata[i];
    return NULL;
}

const Figures *scene_figures(Scene *scene)
{
    if (scene->figures)
        return scene->figures;
    /* The whole run has loops that the summary no longer lists. */
    if (scene->lens->window == WINDOW_ALL && !scene->lens->loop_key)
        return scene->figures = summary_figures(scene->summary, NULL, WINDOW_ALL);
    const GPtrArray *rows = scene_loops(scene);
    scene->figures = figures_new();
    for (guint i = 0; i < rows->len; i++)
        figures_merge(scene->figures, ((const LoopRow *)rows->pdata[i])->figures);
    return scene->figures;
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

static const GPtrArray *held_stalls(Scene *scene)
{
    if (!scene->held) {
        scene->held = summary_stalls(scene->summary, scene->lens->window);
        scene->stalls_due_us = g_get_monotonic_time() + (gint64)scene->held->len * STALE_US_PER_STALL;
    }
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
        if (loop_key && seen->loop_key != loop_key)
            continue;
        bool is_long = seen->stall->ongoing || seen->stall->duration_ns >= scene->lens->threshold_ns;
        if (is_long && (!filter || stall_matches(seen, filter)))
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
    g_autoptr(ProfileSum) sum = profile_sum_new(G_MAXUINT);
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
