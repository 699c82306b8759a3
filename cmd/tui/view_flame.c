/* Stall time as a flame graph that grows downwards. The selection is a path of functions, so it outlives each
 * rebuilding of the tree. */
#include "cmd/tui/labels.h"
#include "cmd/tui/view.h"
#include "model/duration.h"

#define LEAST_COLUMNS_FOR_TIME 7
#define LEAST_ROWS_FOR_TALL_BOXES 36

typedef struct {
    const CallNode *selected;
    guint first_depth; /* the one on the top row */
    int box_rows;
    Area area;
} Canvas;

static const CallNode *child_named(const CallNode *node, const Frame *frame)
{
    for (guint i = 0; i < node->children->len; i++)
        if (frame_same_function(((const CallNode *)node->children->pdata[i])->frame, frame))
            return node->children->pdata[i];
    return NULL;
}

/* As far along the path as the tree still goes. */
static const CallNode *selected_node(State *state)
{
    const CallNode *node = scene_flame(state->scene);
    for (guint i = 0; i < state->flame.path->len && child_named(node, state->flame.path->pdata[i]); i++)
        node = child_named(node, state->flame.path->pdata[i]);
    return node;
}

static const CallNode *ancestor_at(const CallNode *node, guint depth)
{
    while (node->depth > depth)
        node = node->parent;
    return node;
}

static void select_node(State *state, const CallNode *node)
{
    g_ptr_array_set_size(state->flame.path, 0);
    g_ptr_array_set_size(state->flame.path, (gint)node->depth);
    state->flame.zoom_depth = MIN(state->flame.zoom_depth, node->depth);
    for (; node->parent; node = node->parent)
        state->flame.path->pdata[node->depth - 1] = frame_ref(node->frame);
}

static void draw_box(const Canvas *canvas, const CallNode *node, int x, int columns)
{
    static const Role roles[OWNER_COUNT] = {ROLE_FLAME_SYSTEM, ROLE_FLAME_DEPENDENCY, ROLE_FLAME_APP};
    if (node->depth < canvas->first_depth)
        return;
    Area rest = canvas->area;
    take_top(&rest, (int)(node->depth - canvas->first_depth) * canvas->box_rows);
    take_left(&rest, x);
    Area row = take_top(&rest, canvas->box_rows), box = take_left(&row, columns);
    bool is_selected = node == canvas->selected;
    Role role = is_selected ? ROLE_SELECTED : roles[node->frame ? node->frame->owner : OWNER_SYSTEM];
    fill(box, role, " ");
    Area edge = take_left(&box, 1), name = take_top(&box, 1);
    fill(edge, role, box.theme->glyphs->edge);
    if (is_selected)
        put(&edge, role, box.theme->glyphs->pointer);
    if (name.width > 1)
        put(&name, role, node->frame ? node->frame->function : "all stalls");
    if (box.width >= LEAST_COLUMNS_FOR_TIME)
        put(&box, role, duration_text(node->total_ns).text);
}

typedef struct {
    const CallNode *node;
    double x;
} Placed;

static void draw_tree(const Canvas *canvas, const CallNode *zoomed)
{
    for (const CallNode *node = zoomed->parent; node; node = node->parent)
        draw_box(canvas, node, 0, canvas->area.width);
    double columns_per_ns = canvas->area.width / (double)zoomed->total_ns;
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(Placed));
    g_array_append_vals(queue, &(Placed){zoomed, 0}, 1);
    for (guint next = 0; next < queue->len; next++) {
        Placed placed = g_array_index(queue, Placed, next);
        const CallNode *node = placed.node;
        int left = (int)(placed.x + 0.5),
            right = (int)(placed.x + (double)node->total_ns * columns_per_ns + 0.5);
        if (right == left || (int)node->depth >= (int)canvas->first_depth + canvas->area.height)
            continue;
        draw_box(canvas, node, left, right - left);
        for (guint i = 0; i < node->children->len; i++) {
            placed.node = node->children->pdata[i];
            g_array_append_val(queue, placed);
            placed.x += (double)placed.node->total_ns * columns_per_ns;
        }
    }
}

static void draw_selection(Area line, const CallNode *node, const CallNode *root)
{
    putf(&line, ROLE_STRONG, "%s", duration_text(node->total_ns).text);
    putf(&line, ROLE_PLAIN, " %s", percent_label(share_of(node->total_ns, root->total_ns)).text);
    putf(&line, ROLE_FAINT, ", self %s", duration_text(node->self_ns).text);
    put_separator(&line);
    if (node->frame)
        put_frame(&line, ROLE_CULPRIT, node->frame, true);
    else
        put(&line, ROLE_FAINT, "all stalls; move down to follow the widest call");
}

static void draw_legend(Area line)
{
    put_right(&line, ROLE_FLAME_SYSTEM, " runtime ");
    put_right(&line, ROLE_FLAME_DEPENDENCY, " dependency ");
    put_right(&line, ROLE_FLAME_APP, " application ");
}

static void draw(State *state, Area area)
{
    const CallNode *root = scene_flame(state->scene);
    if (root->total_ns == 0) {
        put_heading(&area, "Flame", NULL);
        if (scene_stalls(state->scene)->len > 0)
            put_paragraph(&area, ROLE_FAINT, "None of the stalls has a stack.");
        else
            put_no_stalls(state, area);
        return;
    }
    Area heading = take_top(&area, 1), legend = take_right(&heading, heading.width >= 80 ? 35 : 0);
    put_heading(&heading, "Flame",
                scene_culprits_are_whole(state->scene) ? "stall time, callers on top"
                                                       : "latest and longest stalls only");
    take_right(&legend, 1);
    draw_legend(legend);
    Canvas canvas = {.selected = selected_node(state)};
    draw_selection(take_line(&area), canvas.selected, root);
    take_left(&area, 1);
    take_right(&area, 1);
    canvas.area = area;
    canvas.box_rows = area.height >= LEAST_ROWS_FOR_TALL_BOXES && !state->lens.unfolded ? 2 : 1;
    canvas.first_depth = (guint)MAX((int)canvas.selected->depth - area.height / canvas.box_rows * 2 / 3, 0);
    draw_tree(&canvas, ancestor_at(canvas.selected, state->flame.zoom_depth));
}

static Situation situation(State *state)
{
    return IN_FLAME | (state->flame.zoom_depth > 0 ? IN_SOMETHING_TO_LEAVE : 0);
}

static void move_selection(State *state, int rows)
{
    const CallNode *node = selected_node(state);
    for (; rows < 0 && node->parent; rows++)
        node = node->parent;
    for (; rows > 0 && node->children->len > 0; rows--)
        node = node->children->pdata[0];
    select_node(state, node);
}

/* To the next sibling; failing that, to the branch beside the nearest ancestor that has one. */
void flame_move_sideways(State *state, int direction)
{
    const CallNode *start = selected_node(state);
    for (const CallNode *node = start; node->depth > state->flame.zoom_depth; node = node->parent) {
        guint index = 0;
        g_ptr_array_find(node->parent->children, node, &index);
        index += (guint)direction;
        if (index >= node->parent->children->len)
            continue;
        node = node->parent->children->pdata[index];
        while (node->depth < start->depth && node->children->len > 0)
            node = node->children->pdata[direction > 0 ? 0 : node->children->len - 1];
        select_node(state, node);
        return;
    }
}

static void zoom(State *state)
{
    state->flame.zoom_depth = selected_node(state)->depth;
}

const View flame_view = {"Flame", draw, situation, move_selection, zoom};
