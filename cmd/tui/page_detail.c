/* One stall in full. */
#include "cmd/tui/labels.h"
#include "cmd/tui/stall_panes.h"
#include "cmd/tui/view.h"
#include "model/duration.h"
#include "summary/advice.h"

#define LEAST_COLUMNS_SIDE_BY_SIDE 150
#define LEAST_ROWS_FOR_GAPS 36
#define MOST_OTHER_STACKS 8

/* An opened stall that is still going on is replaced by each later word of it. */
static void follow_ongoing(State *state)
{
    const SeenStall *opened = state->opened;
    if (!opened->stall->ongoing)
        return;
    const GPtrArray *stalls = scene_stalls(state->scene);
    for (guint i = 0; i < stalls->len; i++) {
        const SeenStall *seen = stalls->pdata[i];
        if (seen->loop_key == opened->loop_key && seen->stall->start_ns == opened->stall->start_ns) {
            SeenStall *later = seen_stall_ref(seen);
            seen_stall_unref(state->opened);
            state->opened = later;
            return;
        }
    }
}

static Area take_fact(Area *page, const char *name)
{
    Area line = take_line(page);
    put_cell(&line, -7, ROLE_FAINT, name);
    return line;
}

static void draw_facts(const State *state, Area *page, const SeenStall *seen)
{
    const Stall *stall = seen->stall;
    g_autofree char *name = loop_label(seen->loop);
    Area line = take_fact(page, "Stall");
    put(&line, delay_role(stall->duration_ns), stall_length_label(state, page->theme, stall).text);
    putf(&line, ROLE_PLAIN, "%s %s %s on %s, pid %s", stall->ongoing ? ", ongoing," : "",
         stall->lower_bound ? "from before the attach at" : "from", clock_label(seen->wall_ns).text, name,
         loop_id_label(seen->loop).text);

    line = take_fact(page, "Culprit");
    if (stall_culprit(stall))
        put_frame(&line, ROLE_CULPRIT, stall_culprit(stall), true);
    else
        put_stall_blame(&line, seen);
    if (stall_app_caller(stall)) {
        line = take_fact(page, "Caller");
        put_frame(&line, ROLE_STRONG, stall_app_caller(stall), true);
    }

    line = take_fact(page, "Cause");
    put(&line, cause_role(stall->cause), cause_phrase(stall->cause));
    if (stall_api(stall))
        putf(&line, ROLE_PLAIN, " in %s", stall_api(stall));

    if (stall->detail) {
        line = take_fact(page, "Detail");
        put(&line, ROLE_PLAIN, stall->detail);
    }
    if (stall->phase != PHASE_UNKNOWN || stall->pattern != PATTERN_UNKNOWN) {
        line = take_fact(page, "Phase");
        put(&line, ROLE_PLAIN, phase_names[stall->phase]);
        if (stall->pattern != PATTERN_UNKNOWN)
            putf(&line, ROLE_PLAIN, ", %s", pattern_names[stall->pattern]);
    }
}

static void draw_other_stacks(Area *page, const Stall *stall)
{
    if (stall->profile->len < 2)
        return;
    put_heading(page, "Stacks",
                label_printf("%u, from %u samples", stall->profile->len, stall->samples).text);
    for (guint i = 0; i < MIN(stall->profile->len, MOST_OTHER_STACKS); i++) {
        const WeightedStack *entry = &g_array_index(stall->profile, WeightedStack, i);
        const Frame *own = stack_culprit(entry->stack);
        Area line = take_line(page);
        put_cell(&line, 7, ROLE_PLAIN, duration_text(entry->weight_ns).text);
        if (own)
            put_frame(&line, ROLE_STRONG, own, false);
        if (entry->stack->depth > 0 && entry->stack->frames[0] != own)
            putf(&line, ROLE_FAINT, "%s%s", own ? " in " : "", entry->stack->frames[0]->function);
    }
}

static void draw_page(State *state, Area *page)
{
    const Stall *stall = state->opened->stall;
    bool is_roomy = page->end_visible_y - page->first_visible_y >= LEAST_ROWS_FOR_GAPS;
    take_top(page, is_roomy);
    draw_facts(state, page, state->opened);
    take_top(page, is_roomy);
    bool is_wide = page->width >= LEAST_COLUMNS_SIDE_BY_SIDE;
    Area right = take_right(page, is_wide ? page->width / 2 : 0);
    draw_time_split(page, stall);
    take_top(page, is_roomy);
    draw_advice(page, stall);
    take_top(page, is_roomy && stall_advice(stall));
    int source_y = page->y;
    draw_source(state, page, state->opened, is_roomy && is_wide ? SOURCE_CONTEXT_LINES : 2);
    take_top(page, is_roomy && page->y > source_y);
    Area *stacks = is_wide ? &right : page;
    draw_stack(state, stacks, stall);
    take_top(stacks, is_roomy);
    draw_other_stacks(stacks, stall);
    take_top(page, stacks->y - page->y);
}

static void draw(State *state, Area area)
{
    follow_ongoing(state);
    draw_scrolled(state, area, draw_page);
}

static Situation situation(State *state G_GNUC_UNUSED)
{
    return IN_DETAIL;
}

const View detail_page = {.name = "Stall", .draw = draw, .situation = situation, .move_by = scroll_page};
