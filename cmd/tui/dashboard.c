#include "cmd/tui/dashboard.h"

#include "cmd/tui/labels.h"
#include "cmd/tui/saver.h"
#include "cmd/tui/view.h"
#include "model/duration.h"

#define MESSAGE_MS 5000
#define LEAST_THRESHOLD_NS NS_PER_MS
#define LEAST_ROWS_FOR_BARS 8

const View *const views[] = {&loops_view, &stalls_view, &culprits_view, &distribution_view, &flame_view};

struct Dashboard {
    DashboardOptions options;
    State state;
    Terminal *terminal;
    int page_rows;
    bool is_typing;
    char *message; /* shown for a while in place of the key bar */
    Role message_role;
    guint message_source;
    Saver *saver;
    GString *farewell;
};

static void clear_message(Dashboard *dashboard)
{
    g_clear_pointer(&dashboard->message, g_free);
    g_clear_handle_id(&dashboard->message_source, g_source_remove);
}

static gboolean on_message_expired(gpointer data)
{
    Dashboard *dashboard = data;
    clear_message(dashboard);
    terminal_redraw(dashboard->terminal);
    return G_SOURCE_REMOVE;
}

G_GNUC_PRINTF(3, 4) static void say(Dashboard *dashboard, Role role, const char *format, ...)
{
    clear_message(dashboard);
    va_list arguments;
    va_start(arguments, format);
    dashboard->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    dashboard->message_role = role;
    dashboard->message_source = g_timeout_add(MESSAGE_MS, on_message_expired, dashboard);
    terminal_redraw(dashboard->terminal);
}

static const View *top_view(const State *state)
{
    if (state->shows_help)
        return &help_page;
    return state->opened ? &detail_page : views[state->view];
}

static Situation situation(State *state)
{
    const View *view = top_view(state);
    bool can_leave = view != views[state->view] || state->lens.filter->len || state->lens.loop_key;
    return IN_DASHBOARD | (state->playback.is_live ? IN_LIVE : IN_REPLAY) |
           (state->playback.is_paused ? IN_PAUSE : 0) | (can_leave ? IN_SOMETHING_TO_LEAVE : 0) |
           (view->situation ? view->situation(state) : 0);
}

static void close_pages(State *state)
{
    state->shows_help = false;
    g_clear_pointer(&state->opened, seen_stall_unref);
}

static void go_back(State *state)
{
    if (state->shows_help) {
        state->shows_help = false;
    } else if (state->opened) {
        close_pages(state);
    } else if (state->view == VIEW_FLAME && state->flame.zoom_depth > 0) {
        state->flame.zoom_depth = 0;
    } else if (state->lens.filter->len > 0) {
        g_string_truncate(state->lens.filter, 0);
        scene_selection_changed(state->scene);
    } else {
        state->lens.loop_key = 0;
        scene_scope_changed(state->scene);
    }
    state->page_top = 0;
}

/* The next of 1, 2, 5, 10 ms and so on, by way of the threshold that the run began with. */
static uint64_t next_threshold_ns(uint64_t now_ns, int direction, uint64_t first_ns)
{
    uint64_t below_ns = now_ns, above_ns = now_ns;
    for (int band = 0; band < DELAY_BAND_COUNT; band++) {
        uint64_t step_ns = delay_band_floor_ns[band];
        if (step_ns >= LEAST_THRESHOLD_NS && step_ns < now_ns)
            below_ns = step_ns;
        if (step_ns >= LEAST_THRESHOLD_NS && step_ns > now_ns && above_ns == now_ns)
            above_ns = step_ns;
    }
    if (direction < 0)
        return first_ns < now_ns && (first_ns > below_ns || below_ns == now_ns) ? first_ns : below_ns;
    return first_ns > now_ns && (first_ns < above_ns || above_ns == now_ns) ? first_ns : above_ns;
}

/* Raising it only hides stalls, so that a saved recording and the final summary stay true to the threshold
 * that they state. */
static void change_threshold(Dashboard *dashboard, int direction)
{
    Lens *lens = &dashboard->state.lens;
    const Run *run = summary_overview(scene_summary(dashboard->state.scene))->run;
    if (!run)
        return;
    uint64_t threshold_ns = next_threshold_ns(lens->threshold_ns, direction, run->threshold_ns);
    if (threshold_ns < run->threshold_ns && !dashboard->options.set_threshold) {
        say(dashboard, ROLE_DEGRADED, "This recording holds only the stalls over %s",
            round_label(run->threshold_ns).text);
        return;
    }
    bool is_new_ground = threshold_ns < MIN(lens->threshold_ns, run->threshold_ns);
    lens->threshold_ns = threshold_ns;
    scene_selection_changed(dashboard->state.scene);
    if (dashboard->options.set_threshold)
        dashboard->options.set_threshold(MIN(threshold_ns, run->threshold_ns), dashboard->options.context);
    say(dashboard, ROLE_STRONG, "A stall is a turn over %s%s", round_label(threshold_ns).text,
        is_new_ground ? ", from now on" : "");
}

static void on_saved(bool is_saved, const char *outcome, void *context)
{
    Dashboard *dashboard = context;
    say(dashboard, is_saved ? ROLE_STRONG : ROLE_BLOCKED, "%s", outcome);
    g_string_append_printf(dashboard->farewell, "looplag: %s\n", outcome);
}

static void save(Dashboard *dashboard)
{
    const Tape *tape = player_tape(dashboard->options.player);
    if (tape_end(tape) == 0)
        return;
    say(dashboard, ROLE_STRONG, "Saving");
    if (saver_is_busy(dashboard->saver))
        return;
    saver_free(dashboard->saver);
    dashboard->saver = saver_start(tape, on_saved, dashboard);
}

static void navigate(Dashboard *dashboard, Intent intent)
{
    State *state = &dashboard->state;
    const View *view = top_view(state);
    if (intent.kind == INTENT_VIEW || intent.kind == INTENT_CYCLE_VIEW) {
        int from = intent.kind == INTENT_VIEW ? 0 : (int)state->view;
        state->view = (ViewId)((from + intent.amount + VIEW_COUNT) % VIEW_COUNT);
        close_pages(state);
    } else if (intent.kind == INTENT_HELP) {
        state->shows_help = !state->shows_help;
        state->page_top = 0;
    } else if (intent.kind == INTENT_BACK) {
        go_back(state);
    } else if (intent.kind == INTENT_SIDEWAYS) {
        flame_move_sideways(state, intent.amount);
    } else if (intent.kind == INTENT_OPEN && view->open) {
        view->open(state);
    } else if ((intent.kind == INTENT_MOVE || intent.kind == INTENT_PAGE) && view->move_by) {
        view->move_by(state, intent.amount * (intent.kind == INTENT_PAGE ? dashboard->page_rows : 1));
    }
}

static void change_lens(State *state, IntentKind intent)
{
    Lens *lens = &state->lens;
    if (intent == INTENT_WINDOW) {
        lens->window = (lens->window + 1) % WINDOW_COUNT;
        scene_scope_changed(state->scene);
        return;
    }
    if (intent == INTENT_ORDER)
        lens->order = (lens->order + 1) % ORDER_COUNT;
    else
        lens->unfolded = !lens->unfolded;
    scene_selection_changed(state->scene);
}

static void act(Dashboard *dashboard, Intent intent)
{
    State *state = &dashboard->state;
    Player *player = dashboard->options.player;
    switch (intent.kind) {
    case INTENT_QUIT:
        if (state->shows_help)
            go_back(state);
        else
            dashboard->options.quit(dashboard->options.context);
        break;
    case INTENT_FILTER:
        close_pages(state);
        dashboard->is_typing = true;
        break;
    case INTENT_WINDOW:
    case INTENT_ORDER:
    case INTENT_FOLD:
        change_lens(state, intent.kind);
        break;
    case INTENT_THRESHOLD:
        change_threshold(dashboard, intent.amount);
        break;
    case INTENT_SAVE:
        save(dashboard);
        break;
    case INTENT_PAUSE:
        player_toggle_pause(player);
        break;
    case INTENT_SEEK_SECONDS:
        player_seek(player, intent.amount * (int64_t)NS_PER_S);
        break;
    case INTENT_SPEED:
        player_set_speed(player, state->playback.speed * (intent.amount > 0 ? 2 : 0.5));
        break;
    default:
        navigate(dashboard, intent);
    }
}

static void on_key(Key key, void *context)
{
    Dashboard *dashboard = context;
    State *state = &dashboard->state;
    clear_message(dashboard);
    state->playback = player_playback(dashboard->options.player);
    if (dashboard->is_typing) {
        dashboard->is_typing = key_edit_filter(key, state->lens.filter);
        scene_selection_changed(state->scene);
    } else {
        act(dashboard, key_intent(key, situation(state)));
    }
}

static void draw_footer(Dashboard *dashboard, Area *screen)
{
    State *state = &dashboard->state;
    if (dashboard->is_typing) {
        draw_filter_prompt(take_bottom(screen, 1), state->lens.filter);
    } else if (dashboard->message) {
        int rows = text_columns(screen->theme, dashboard->message) > screen->width - 2 ? 2 : 1;
        Area area = take_bottom(screen, rows);
        put_paragraph(&area, dashboard->message_role, dashboard->message);
    } else if (screen->height >= LEAST_ROWS_FOR_BARS) {
        draw_key_bar(take_bottom(screen, 1), situation(state));
    }
}

/* Whether the screen will change without a new event. */
static bool is_moving(State *state)
{
    const Playback *playback = &state->playback;
    const LoopRow *worst = scene_worst_loop(state->scene);
    bool has_running_clock =
        !playback->is_paused && (!playback->is_live || (worst && loop_is_stalled(worst->seen)));
    return has_running_clock || playback->is_seeking || scene_is_stale(state->scene) ||
           source_take_wait(state->source);
}

static void on_draw(Area screen, void *context)
{
    Dashboard *dashboard = context;
    State *state = &dashboard->state;
    const View *view = top_view(state);
    state->playback = player_playback(dashboard->options.player);
    scene_refresh(state->scene);
    if (screen.height >= LEAST_ROWS_FOR_BARS)
        draw_title(state, take_top(&screen, 1));
    draw_footer(dashboard, &screen);
    if (view == views[state->view])
        draw_headline(state, &screen);
    dashboard->page_rows = MAX(screen.height - 3, 1);
    view->draw(state, screen);
    if (is_moving(state))
        terminal_redraw(dashboard->terminal);
}

static void on_quit(void *context)
{
    const Dashboard *dashboard = context;
    dashboard->options.quit(dashboard->options.context);
}

static void on_played(bool only_stalls, void *context)
{
    Dashboard *dashboard = context;
    State *state = &dashboard->state;
    const Summary *summary = player_summary(dashboard->options.player);
    const Run *run = summary_overview(summary)->run;
    if (run && state->lens.threshold_ns == 0)
        state->lens.threshold_ns = run->threshold_ns;
    scene_summary_changed(state->scene, summary, only_stalls);
    terminal_redraw(dashboard->terminal);
}

Dashboard *dashboard_new(const DashboardOptions *options, GError **error)
{
    static const TerminalCalls calls = {.press = on_key, .draw = on_draw, .quit = on_quit};
    g_autoptr(Dashboard) dashboard = g_new0(Dashboard, 1);
    dashboard->options = *options;
    dashboard->farewell = g_string_new(NULL);
    State *state = &dashboard->state;
    bool is_live = player_playback(options->player).is_live;
    state->lens = (Lens){.window = is_live ? WINDOW_1MIN : WINDOW_ALL, .filter = g_string_new(NULL)};
    state->scene = scene_new(&state->lens, player_summary(options->player));
    state->source = is_live ? source_new() : NULL;
    state->flame.path = g_ptr_array_new_with_free_func(frame_unref);
    dashboard->terminal = terminal_open(&calls, dashboard, error);
    if (!dashboard->terminal)
        return NULL;
    player_notify(options->player, on_played, dashboard);
    on_played(false, dashboard);
    return g_steal_pointer(&dashboard);
}

void dashboard_free(Dashboard *dashboard)
{
    if (!dashboard)
        return;
    State *state = &dashboard->state;
    saver_free(dashboard->saver);
    clear_message(dashboard);
    terminal_close(dashboard->terminal);
    fputs(dashboard->farewell->str, stderr);
    g_string_free(dashboard->farewell, TRUE);
    close_pages(state);
    g_ptr_array_unref(state->flame.path);
    source_free(state->source);
    scene_free(state->scene);
    g_string_free(state->lens.filter, TRUE);
    player_free(dashboard->options.player);
    g_free(dashboard);
}
