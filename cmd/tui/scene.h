/* What the views show: the summary, seen through the user's choices. Each list is worked out when it is first
 * asked for, and kept until it is out of date, so that a key press costs only the drawing. */
#pragma once

#include "cmd/tui/filter.h"
#include "cmd/tui/loop_rows.h"
#include "summary/call_tree.h"

typedef struct {
    Window window;
    uint32_t loop_key;     /* the one loop to show, or 0 for all */
    GString *filter;       /* text that a loop or a stall must hold, in any letter case */
    uint64_t threshold_ns; /* shorter stalls are hidden */
    Order order;
    bool unfolded; /* show every frame of the runtime */
} Lens;

typedef struct Scene Scene;

/* The lens stays the caller's. */
Scene *scene_new(const Lens *lens, const Summary *summary);
void scene_free(Scene *scene);

/* One of these must follow each change. Stalls alone are taken in after a moment, so that a storm of them
 * is not sorted anew for each frame: until then the scene is stale. */
void scene_summary_changed(Scene *scene, const Summary *summary, bool only_stalls);
/* The lens's window or loop. */
void scene_scope_changed(Scene *scene);
/* Anything else in the lens, which costs far less. */
void scene_selection_changed(Scene *scene);
bool scene_is_stale(const Scene *scene);
/* Begins a frame. What the calls below return holds until the next call above. */
void scene_refresh(Scene *scene);

const Summary *scene_summary(const Scene *scene);
/* Of LoopRow *: the loops in the window, whatever the filter, in the lens's order. */
const GPtrArray *scene_loops(Scene *scene);
/* The loop that the headline is about: the one that has been stalled longest, else the worst. Or NULL. */
const LoopRow *scene_worst_loop(Scene *scene);
/* Or NULL. */
const SeenLoop *scene_find_loop(const Scene *scene, uint32_t loop_key);
/* Of those loops, merged. */
const Figures *scene_figures(Scene *scene);
/* Of Point. `loop` may be NULL, for all. */
const GArray *scene_points(Scene *scene, const SeenLoop *loop);

/* Of SeenStall *: those still going on, then the latest first. */
const GPtrArray *scene_stalls(Scene *scene);
/* Whether there were more stalls than are held, so that counts and sums of them are lower bounds. */
bool scene_lacks_stalls(Scene *scene);
/* Of Culprit *, and whether their counts are whole. */
const GPtrArray *scene_culprits(Scene *scene);
bool scene_culprits_are_whole(Scene *scene);
/* That of the worst loop, whatever the filter; or NULL. `is_whole` is as above. */
const Culprit *scene_top_culprit(Scene *scene, bool *is_whole);
const CallNode *scene_flame(Scene *scene);
