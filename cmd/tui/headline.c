/* The top of every view: whether the service is healthy, which loop is not, and which line to fix. It goes by
 * the worst loop, which merging would dilute. */
#include <inttypes.h>

#include "cmd/tui/labels.h"
#include "cmd/tui/view.h"
#include "model/duration.h"

#define NAME_COLUMNS 8
#define TABS_COLUMNS 57
#define BADGE_COLUMNS 11
#define LEAST_BLAME_COLUMNS 30
#define LEAST_ROWS_FOR_LOAD 14
#define LEAST_ROWS_FOR_GAPS 36
#define ROWS_FOR_EACH_WARNING 14

static Label playback_label(const Playback *playback)
{
    if (playback->is_live)
        return label_printf("%s", playback->is_paused ? "PAUSED" : "live");
    uint64_t at_s = playback->position_ns / NS_PER_S, of_s = playback->length_ns / NS_PER_S;
    Label mode = playback->is_seeking                           ? label_printf("seeking")
                 : playback->position_ns == playback->length_ns ? label_printf("end")
                 : playback->is_paused                          ? label_printf("paused")
                                                                : label_printf("play");
    Label speed = playback->speed == 1 ? label_printf("%s", "") : label_printf(" %gx", playback->speed);
    return label_printf("%s%s %" PRIu64 ":%02" PRIu64 "/%" PRIu64 ":%02" PRIu64, mode.text, speed.text,
                        at_s / 60, at_s % 60, of_s / 60, of_s % 60);
}

void draw_title(State *state, Area line)
{
    const Playback *playback = &state->playback;
    const Overview *overview = summary_overview(scene_summary(state->scene));
    take_right(&line, 1);
    Label mode = playback_label(playback),
          clock = label_printf(" %s", clock_label(overview->to_wall_ns).text);
    int spare = line.width - NAME_COLUMNS - TABS_COLUMNS - text_columns(line.theme, mode.text);
    if (overview->to_wall_ns && spare >= text_columns(line.theme, clock.text))
        put_right(&line, ROLE_FAINT, clock.text);
    bool is_held = playback->is_live && playback->is_paused;
    put_right(&line, is_held ? ROLE_BADGE_DEGRADED : ROLE_PLAIN, mode.text);
    if (spare >= 0)
        put(&line, ROLE_STRONG, " looplag");
    put(&line, ROLE_PLAIN, " ");
    bool has_all_names = line.width >= TABS_COLUMNS - 1;
    for (ViewId view = 0; view < VIEW_COUNT; view++) {
        bool is_current = view == state->view;
        putf(&line, is_current ? ROLE_SELECTED : ROLE_KEY, " %u ", view + 1);
        if (is_current || has_all_names)
            putf(&line, is_current ? ROLE_SELECTED : ROLE_PLAIN, "%s ", views[view]->name);
    }
}

static void put_badge(Area *line, Role role, const char *word)
{
    g_autofree char *upper = g_ascii_strup(word, -1);
    Area badge = take_left(line, BADGE_COLUMNS);
    fill(badge, role, " ");
    take_left(&badge, (BADGE_COLUMNS - text_columns(line->theme, upper)) / 2);
    put(&badge, role, upper);
    take_left(line, 1);
}

static Area take_row(Area *area, Role role, const char *name)
{
    Area line = take_line(area);
    Area label = take_left(&line, line.width > 50 ? BADGE_COLUMNS + 1 : 0);
    put(&label, role, name);
    return line;
}

static void put_loop_counts(Area *line, const GPtrArray *rows)
{
    guint counts[HEALTH_COUNT] = {0};
    for (guint i = 0; i < rows->len; i++) {
        const LoopRow *row = rows->pdata[i];
        counts[loop_is_stalled(row->seen) ? HEALTH_BLOCKED : row->health]++;
    }
    guint behind = counts[HEALTH_BLOCKED] + counts[HEALTH_DEGRADED];
    if (behind > 0)
        putf(line, ROLE_PLAIN, "%u of %u loops behind, worst ", behind, rows->len);
    else
        putf(line, ROLE_PLAIN, "%u loops, worst ", rows->len);
}

static void draw_health(State *state, Area line, const LoopRow *worst)
{
    static const Role badges[HEALTH_COUNT] = {ROLE_BADGE_NEUTRAL, ROLE_BADGE_HEALTHY, ROLE_BADGE_DEGRADED,
                                              ROLE_BADGE_BLOCKED};
    /* A hang may be too young to have moved p99, and what is not measured may be anything. */
    Health health = loop_is_stalled(worst->seen) ? HEALTH_BLOCKED : worst->health;
    if (health == HEALTH_HEALTHY && !state->lens.loop_key &&
        summary_has_unmeasured(scene_summary(state->scene)))
        health = HEALTH_UNKNOWN;
    put_badge(&line, badges[health], health == HEALTH_UNKNOWN ? "no verdict" : health_names[health]);
    if (line.width > 50)
        put_right(&line, ROLE_FAINT,
                  state->lens.window == WINDOW_ALL
                      ? " whole run"
                      : label_printf(" last %s", window_names[state->lens.window]).text);

    const GPtrArray *rows = scene_loops(state->scene);
    const Loop *loop = worst->seen->loop;
    g_autofree char *name = loop_label(loop);
    if (rows->len > 1)
        put_loop_counts(&line, rows);
    if (state->lens.loop_key)
        put(&line, ROLE_KEY, "only ");
    put(&line, ROLE_STRONG, name);
    putf(&line, ROLE_PLAIN, " %s%s", rows->len > 1 ? "" : "pid ", loop_id_label(loop).text);
    if (worst->seen->ended)
        put(&line, ROLE_FAINT, " (ended)");
    if (line.width > text_columns(line.theme, loop->runtime) + 3) {
        put_separator(&line);
        put(&line, ROLE_FAINT, loop->runtime);
    }
}

/* Left out unless it fits whole. */
static void put_figure(Area *line, const char *before, Role role, const char *value, const char *after)
{
    const Theme *theme = line->theme;
    if (text_columns(theme, before) + text_columns(theme, value) + text_columns(theme, after) > line->width)
        return;
    put(line, ROLE_FAINT, before);
    put(line, role, value);
    put(line, ROLE_FAINT, after);
    take_left(line, 3);
}

static void draw_delay(Area line, const Figures *figures)
{
    if (figures->observed_ns == 0) {
        put(&line, ROLE_FAINT, "measuring the first second");
        return;
    }
    uint64_t p99_ns = figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_P99]);
    put_figure(&line, "p50 ", ROLE_STRONG,
               duration_text(figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_P50])).text, "");
    put_figure(&line, "p99 ", delay_role(p99_ns), duration_text(p99_ns).text, "");
    put_figure(&line, "max ", ROLE_STRONG,
               duration_text(figures_percentile(figures, MEASURE_DELAY, rank_ppm[RANK_MAX])).text, "");
    if (looplag_histogram_count(figures->histograms[MEASURE_TIMER_LATE]) == 0)
        put_figure(&line, "no timers seen", ROLE_PLAIN, "", "");
    else
        put_figure(&line, "timers late p99 ", ROLE_STRONG,
                   duration_text(figures_percentile(figures, MEASURE_TIMER_LATE, rank_ppm[RANK_P99])).text,
                   "");
}

static void draw_load(Area line, const LoopRow *row)
{
    const Figures *figures = row->figures;
    if (figures->observed_ns == 0)
        return;
    double rate = (double)figures->turns * NS_PER_S / (double)figures->observed_ns;
    Label turns = rate < 10000 ? label_printf("%.*f", rate < 10, rate) : label_printf("%.0fk", rate / 1000);
    put_figure(&line, "", ROLE_STRONG, percent_label(row->utilization).text, " utilized");
    put_figure(&line, "", ROLE_STRONG, turns.text, " turns/s");
    put_figure(&line, "CPU ", ROLE_STRONG, percent_label(row->cpu_cores).text, "");
    put_figure(&line, "RSS ", ROLE_STRONG, memory_label(row->process.total.rss_bytes).text, "");
    if (row->process.total.pool_threads > 0)
        put_figure(&line, "pool full ",
                   process_pool_is_saturated(&row->process) ? ROLE_DEGRADED : ROLE_STRONG,
                   percent_label(process_pool_saturation(&row->process)).text, "");
    if (row->seen->loop->startup_ns > 0)
        put_figure(&line, "start-up ", ROLE_STRONG, duration_text(row->seen->loop->startup_ns).text, "");
}

/* Of `culprit`, or if that is NULL, of the one stall. */
static void put_blame_and_facts(Area line, const Culprit *culprit, const SeenStall *seen, const char *facts)
{
    const Stall *example = seen->stall;
    int facts_columns = text_columns(line.theme, facts) + 3;
    Area kept = take_right(&line, line.width - facts_columns >= LEAST_BLAME_COLUMNS ? facts_columns : 0);
    if (culprit)
        put_culprit_blame(&line, culprit);
    else
        put_stall_blame(&line, seen);
    line.width += kept.width;
    if (line.width >= facts_columns) {
        put_separator(&line);
        put(&line, ROLE_PLAIN, facts);
    }
    const char *what = example->detail ? example->detail : stall_api(example);
    if (what && (!culprit || example->cause == culprit->cause) && line.width > 24) {
        put_separator(&line);
        put(&line, ROLE_FAINT, what);
    }
}

static void draw_culprit(State *state, Area *area, const LoopRow *worst)
{
    if (loop_is_stalled(worst->seen)) {
        const Stall *stall = worst->seen->ongoing->stall;
        Area line = take_row(area, ROLE_BLOCKED, state->playback.is_live ? "Right now" : "Ongoing");
        putf(&line, ROLE_BADGE_BLOCKED, " stalled %s ", stall_length_label(state, area->theme, stall).text);
        take_left(&line, 1);
        put_blame_and_facts(line, NULL, worst->seen->ongoing, cause_names[stall->cause]);
        return;
    }
    bool is_whole = true;
    const Culprit *culprit = scene_top_culprit(state->scene, &is_whole);
    Area line = take_row(area, ROLE_FAINT, "Culprit");
    if (!culprit) {
        bool has_lost = !is_whole || worst->max_ns > state->lens.threshold_ns;
        if (has_lost)
            put(&line, ROLE_FAINT, "none known");
        else
            putf(&line, ROLE_FAINT, "none: no stall over %s", round_label(state->lens.threshold_ns).text);
        return;
    }
    g_autofree char *facts = g_strdup_printf("%s, %s%s in %" PRIu64 " stall%s", cause_names[culprit->cause],
                                             is_whole ? "" : area->theme->glyphs->at_least,
                                             duration_text(culprit->tally.blocked_ns).text,
                                             culprit->tally.count, culprit->tally.count == 1 ? "" : "s");
    put_blame_and_facts(line, culprit, culprit->longest, facts);
}

static void add_pool_warning(State *state, GPtrArray *warnings)
{
    const GPtrArray *rows = scene_loops(state->scene);
    for (guint i = 0; i < rows->len; i++) {
        const LoopRow *row = rows->pdata[i];
        if (row->seen->ended || !process_pool_is_saturated(&row->process))
            continue;
        g_ptr_array_add(warnings, g_strdup_printf("Pid %d: the thread pool is saturated, mostly by %s work.",
                                                  row->process.pid,
                                                  pool_work_names[process_pool_main_work(&row->process)]));
        return;
    }
}

/* Of char *, the gravest first. */
static GPtrArray *warnings_new(State *state)
{
    const Summary *summary = scene_summary(state->scene);
    const Lost *lost = &summary_overview(summary)->lost;
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    add_pool_warning(state, warnings);
    if (lost->loops > 0)
        g_ptr_array_add(warnings,
                        g_strdup_printf("Not measured: %" PRIu64 " loops that found no room.", lost->loops));
    if (lost->stalls > 0)
        g_ptr_array_add(warnings,
                        g_strdup_printf("Stalls lost: %" PRIu64 ". The delay counts them; the lists do not.",
                                        lost->stalls));
    const SeenLoop *only = scene_find_loop(state->scene, state->lens.loop_key);
    const GPtrArray *notices = summary_notices(summary);
    for (guint i = 0; i < notices->len; i++) {
        const Notice *notice = notices->pdata[i];
        if (only && notice->pid != only->loop->pid)
            continue;
        bool is_unmeasured = notice->kind == NOTICE_NOT_MEASURED;
        g_ptr_array_insert(warnings, is_unmeasured ? 0 : -1,
                           g_strdup_printf("%s %d: %s", is_unmeasured ? "Not measured, pid" : "Pid",
                                           notice->pid, notice->text));
    }
    if (lost->samples > 0)
        g_ptr_array_add(warnings, g_strdup_printf("Stack samples lost: %" PRIu64
                                                  ". Delays and lengths are still exact.",
                                                  lost->samples));
    return warnings;
}

static void draw_warnings(State *state, Area *area)
{
    g_autoptr(GPtrArray) warnings = warnings_new(state);
    guint shown = MIN(warnings->len, (guint)MAX(area->height / ROWS_FOR_EACH_WARNING, 1));
    for (guint i = 0; i < shown; i++) {
        Area line = take_line(area);
        put(&line, ROLE_DEGRADED, "! ");
        bool has_more = i + 1 == shown && warnings->len > shown;
        if (has_more)
            put_right(&line, ROLE_FAINT, label_printf(" ? %u more", warnings->len - shown).text);
        else if (text_columns(line.theme, warnings->pdata[i]) > line.width)
            put_right(&line, ROLE_FAINT, " ? more");
        put(&line, ROLE_DEGRADED, warnings->pdata[i]);
    }
}

void draw_notices(State *state, Area *area)
{
    g_autoptr(GPtrArray) warnings = warnings_new(state);
    if (warnings->len == 0)
        return;
    put_heading(area, "Warnings", NULL);
    for (guint i = 0; i < warnings->len; i++)
        put_paragraph(area, ROLE_DEGRADED, warnings->pdata[i]);
    take_top(area, 1);
}

void draw_headline(State *state, Area *area)
{
    int gap_rows = area->height >= LEAST_ROWS_FOR_GAPS;
    take_top(area, gap_rows);
    const LoopRow *worst = scene_worst_loop(state->scene);
    if (worst) {

        draw_health(state, take_line(area), worst);
        draw_delay(take_row(area, ROLE_FAINT, "Delay"), worst->figures);
        if (area->height >= LEAST_ROWS_FOR_LOAD)
            draw_load(take_row(area, ROLE_FAINT, "Load"), worst);
        draw_culprit(state, area, worst);
    } else {
        Area line = take_line(area);
        put_badge(&line, ROLE_BADGE_NEUTRAL, "no verdict");
        bool had_loops = summary_loops(scene_summary(state->scene))->len > 0;
        putf(&line, ROLE_PLAIN, "No event loop has been seen %s%s.", had_loops ? "in " : "yet",
             had_loops ? window_label(state->lens.window).text : "");
    }
    draw_warnings(state, area);
    if (state->lens.filter->len > 0) {
        Area line = take_row(area, ROLE_FAINT, "Filter");
        put(&line, ROLE_KEY, state->lens.filter->str);
    }
    take_top(area, gap_rows);
}
