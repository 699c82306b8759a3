#include "cmd/tui/stall_panes.h"

#include "cmd/tui/folding.h"
#include "cmd/tui/labels.h"
#include "model/duration.h"
#include "summary/advice.h"

#define LEAST_COLUMNS_SIDE_BY_SIDE 150
#define LEAST_ROWS_FOR_ALL_PANES 16
#define SPLIT_BAR_COLUMNS 24

static void draw_frame(Area *area, const Frame *frame, bool is_culprit)
{
    Area line = take_line(area);
    put_cell(&line, -6, ROLE_FAINT, frame_kind_names[frame->kind]);
    Role role = frame->owner == OWNER_SYSTEM ? ROLE_FAINT
                : frame->owner == OWNER_APP  ? ROLE_STRONG
                                             : ROLE_PLAIN;
    Area mark = take_right(&line, is_culprit ? 10 : 0);
    put_frame(&line, is_culprit ? ROLE_CULPRIT : role, frame, true);
    line.width += mark.width;
    if (is_culprit)
        putf(&line, ROLE_CULPRIT, " %s culprit", area->theme->glyphs->left);
}

static void draw_fold(Area *area, guint frames, bool is_kernel)
{
    Area line = take_line(area);
    put_cell(&line, -6, ROLE_FAINT, "");
    putf(&line, ROLE_FAINT, "%s %u %s frames", area->theme->glyphs->ellipsis, frames,
         is_kernel ? "kernel" : "runtime");
}

typedef struct {
    guint frame, count; /* a fold if the count is above 1 */
} StackRow;

static guint lay_out_stack(const State *state, const Stack *stack, StackRow rows[STACK_MAX_FRAMES])
{
    bool is_folded[STACK_MAX_FRAMES] = {false};
    if (!state->lens.unfolded)
        stack_fold(stack, is_folded);
    guint count = 0;
    for (guint i = 0; i < stack->depth; i++) {
        if (i > 0 && is_folded[i] && is_folded[i - 1])
            rows[count - 1].count++;
        else
            rows[count++] = (StackRow){i, 1};
    }
    return count;
}

void draw_stack(const State *state, Area *area, const Stall *stall)
{
    const Stack *stack = stall_stack(stall);
    const char *what = stall->detail ? stall->detail : stall_api(stall);
    g_autofree char *note = g_strjoin(": ", cause_phrase(stall->cause), what, NULL);
    put_heading(area, "Stack", note);
    if (!stack || stack->depth == 0) {
        put_paragraph(area, ROLE_FAINT,
                      cause_is_machine(stall->cause) ? "None: the loop was kept off the CPU."
                                                     : "None was taken.");
        return;
    }
    StackRow rows[STACK_MAX_FRAMES];
    guint count = lay_out_stack(state, stack, rows), first = 0;
    const Frame *culprit = stall_culprit(stall);
    guint culprit_row = 0;
    while (culprit && culprit_row < count && stack->frames[rows[culprit_row].frame] != culprit)
        culprit_row++;
    /* In a short pane the innermost frames give way to the culprit and its caller. */
    if (!culprit)
        culprit_row = 0;
    if (count > (guint)area->height && culprit_row + 2 > (guint)area->height)
        first = MIN(culprit_row + 2 - (guint)area->height, culprit_row);
    else if (count > (guint)area->height && rows[0].count > 1)
        first = 1;
    for (guint i = first; i < count && area->height > 0; i++) {
        if (rows[i].count > 1)
            draw_fold(area, rows[i].count,
                      stack->frames[rows[i].frame + rows[i].count - 1]->kind == FRAME_KERNEL);
        else
            draw_frame(area, stack->frames[rows[i].frame], culprit && i == culprit_row);
    }
}

static bool is_still_running(const State *state, uint32_t loop_key)
{
    const SeenLoop *loop = scene_find_loop(state->scene, loop_key);
    return loop && !loop->ended;
}

static void draw_excerpt(Area *area, const Excerpt *excerpt, uint32_t marked_line, int context_lines)
{
    for (guint i = 0; i < excerpt->lines->len; i++) {
        uint32_t number = excerpt->first_line + i;
        if (ABS((int64_t)number - marked_line) > context_lines)
            continue;
        bool is_marked = number == marked_line;
        Area line = take_line(area);
        put(&line, ROLE_CULPRIT, is_marked ? area->theme->glyphs->pointer : " ");
        put_cell(&line, 5, is_marked ? ROLE_CULPRIT : ROLE_FAINT, label_printf("%u", number).text);
        put(&line, is_marked ? ROLE_CULPRIT : ROLE_PLAIN, excerpt->lines->pdata[i]);
    }
}

void draw_source(State *state, Area *area, const SeenStall *seen, int context_lines)
{
    const Frame *frame = stall_culprit(seen->stall);
    if (!frame || frame->line == 0)
        return;
    put_heading(area, "Source",
                frame->precision == PRECISION_DEFINITION ? "only the function's first line is known"
                : state->source                          ? "as it is on disk now"
                                                         : NULL);
    if (!state->source || !is_still_running(state, seen->loop_key)) {
        put_paragraph(area, ROLE_FAINT,
                      state->source ? "The loop has ended." : "A recording holds no source text.");
        return;
    }
    const Excerpt *excerpt = source_excerpt(state->source, seen->loop->pid, frame);
    if (excerpt && excerpt->lines->len > 0)
        draw_excerpt(area, excerpt, frame->line, context_lines);
    else
        put_paragraph(area, ROLE_FAINT,
                      excerpt ? "The file cannot be read, or has no such line." : "Reading");
}

void draw_time_split(Area *area, const Stall *stall)
{
    put_heading(area, "Time split", NULL);
    bool is_drawn[CAUSE_COUNT] = {false};
    for (;;) {
        Cause next = CAUSE_COUNT;
        for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
            if (!is_drawn[cause] && (next == CAUSE_COUNT || stall->time_ns[cause] > stall->time_ns[next]))
                next = cause;
        if (next == CAUSE_COUNT || stall->time_ns[next] < NS_PER_MS / 100)
            return;
        is_drawn[next] = true;
        double share = (double)stall->time_ns[next] / (double)MAX(stall->duration_ns, 1);
        Area line = take_line(area);
        put_cell(&line, -9, cause_role(next), cause_names[next]);
        put_cell(&line, 8, ROLE_PLAIN, duration_text(stall->time_ns[next]).text);
        put_cell(&line, 5, ROLE_FAINT, percent_label(share).text);
        put_bar(take_left(&line, MIN(SPLIT_BAR_COLUMNS, line.width / 2 - 6)), ROLE_BAR, share);
        putf(&line, ROLE_FAINT, " %s", cause_phrase(next));
    }
}

void draw_advice(Area *area, const Stall *stall)
{
    if (!stall_advice(stall))
        return;
    put_heading(area, "Advice", NULL);
    put_paragraph(area, ROLE_PLAIN, stall_advice(stall));
}

/* A blank row, if any was drawn since the area began at `since_y`. */
static void leave_gap(Area *area, int since_y)
{
    take_top(area, area->y > since_y);
}

void draw_stall_preview(State *state, Area area, const SeenStall *seen)
{
    if (!seen)
        return;
    int top_y = area.y;
    if (area.height >= LEAST_ROWS_FOR_ALL_PANES) {
        draw_advice(&area, seen->stall);
        leave_gap(&area, top_y);
        top_y = area.y;
        if (state->source)
            draw_source(state, &area, seen, area.height / 10);
        leave_gap(&area, top_y);
    }
    draw_stack(state, &area, seen->stall);
    if (area.height > 4) {
        take_top(&area, 1);
        draw_time_split(&area, seen->stall);
    }
}

Area take_preview(Area *area, int stacked_rows)
{
    if (area->width < LEAST_COLUMNS_SIDE_BY_SIDE)
        return take_bottom(area, stacked_rows >= 3 ? stacked_rows : 0);
    Area preview = take_right(area, area->width * 2 / 5);
    take_right(area, 1);
    return preview;
}
