#include "cmd/tui/player.h"

#include "model/duration.h"

#define LIVE_TAPE_BYTES ((size_t)48 << 20)
#define LIVE_TAPE_NS (NS_PER_S * 60 * 30)
#define SLICE_US 8000
#define TICK_MS 100

struct Player {
    ClockFunc clock; /* NULL in a replay */
    void *clock_context;
    Tape *tape;
    Summary *shown;
    Summary *rewound; /* takes the place of `shown` once it has reached the position */
    size_t next;      /* the first event not yet played */
    uint64_t now_ns;  /* where a replay or a pause stands */
    gint64 ticked_us;
    double speed;
    bool is_paused;
    guint tick_source, catch_up_source;
    PlayerFunc changed;
    void *context;
};

static Summary *live_summary_new(void)
{
    return summary_new(&(SummaryOptions){.reader = READER_DASHBOARD, .endless = true, .rolling = true});
}

static bool follows_clock(const Player *player)
{
    return player->clock && !player->is_paused;
}

static bool is_behind(const Player *player)
{
    if (player->next == tape_end(player->tape))
        return false;
    return player->clock ? !player->is_paused : tape_time_ns(player->tape, player->next) <= player->now_ns;
}

static void play_slice(Player *player)
{
    bool only_stalls = true, has_played = false;
    gint64 deadline_us = g_get_monotonic_time() + SLICE_US;
    while (is_behind(player) && g_get_monotonic_time() < deadline_us) {
        const Event *event = tape_event(player->tape, player->next++);
        summary_add(event, player->rewound ? player->rewound : player->shown);
        only_stalls = only_stalls && event->kind == EVENT_STALL;
        has_played = true;
    }
    if (player->rewound && !is_behind(player)) {
        summary_free(player->shown);
        player->shown = g_steal_pointer(&player->rewound);
        only_stalls = false;
    }
    if (has_played && !player->rewound && player->changed)
        player->changed(only_stalls, player->context);
}

static gboolean on_catch_up(gpointer data)
{
    Player *player = data;
    play_slice(player);
    if (is_behind(player))
        return G_SOURCE_CONTINUE;
    player->catch_up_source = 0;
    return G_SOURCE_REMOVE;
}

static void catch_up(Player *player)
{
    if (player->catch_up_source)
        return;
    play_slice(player);
    /* Not at idle priority, at which a storm of stalls would keep it behind for ever. */
    if (is_behind(player))
        player->catch_up_source = g_idle_add_full(G_PRIORITY_DEFAULT, on_catch_up, player, NULL);
}

static uint64_t start_ns(const Player *player)
{
    return tape_time_ns(player->tape, tape_first(player->tape));
}

static uint64_t end_ns(const Player *player)
{
    return tape_time_ns(player->tape, tape_end(player->tape) - 1);
}

static Player *player_new(Tape *tape)
{
    Player *player = g_new(Player, 1);
    *player = (Player){.tape = tape, .shown = live_summary_new(), .speed = 1};
    return player;
}

Player *player_new_live(ClockFunc clock, void *clock_context)
{
    Player *player = player_new(tape_new());
    player->clock = clock;
    player->clock_context = clock_context;
    return player;
}

Player *player_new_replay(Tape *tape, uint64_t from_ns)
{
    Player *player = player_new(tape);
    player->is_paused = true;
    player->now_ns = start_ns(player) + MIN(from_ns, end_ns(player) - start_ns(player));
    while (is_behind(player))
        play_slice(player);
    return player;
}

void player_free(Player *player)
{
    if (!player)
        return;
    g_clear_handle_id(&player->tick_source, g_source_remove);
    g_clear_handle_id(&player->catch_up_source, g_source_remove);
    summary_free(player->shown);
    summary_free(player->rewound);
    tape_free(player->tape);
    g_free(player);
}

void player_notify(Player *player, PlayerFunc changed, void *context)
{
    player->changed = changed;
    player->context = context;
}

static bool holds_too_much(const Player *player)
{
    bool is_too_long = end_ns(player) - start_ns(player) > LIVE_TAPE_NS;
    return tape_bytes(player->tape) > LIVE_TAPE_BYTES || (is_too_long && !player->is_paused);
}

/* Whether the events that dropping an interval would take have all been played. */
static bool has_played_interval(const Player *player)
{
    for (size_t number = tape_first(player->tape); number < player->next; number++)
        if (tape_event(player->tape, number)->kind == EVENT_INTERVAL)
            return true;
    return false;
}

void player_add(Player *player, const Event *event)
{
    tape_add(player->tape, event);
    while (event->kind == EVENT_INTERVAL && holds_too_much(player)) {
        /* A pause ends, rather than lose what it has not yet shown. */
        if (!has_played_interval(player))
            player->is_paused = false;
        if (!has_played_interval(player) || !tape_drop_interval(player->tape))
            break;
    }
    catch_up(player);
}

const Summary *player_summary(const Player *player)
{
    return player->shown;
}

const Tape *player_tape(const Player *player)
{
    return player->tape;
}

Playback player_playback(const Player *player)
{
    return (Playback){
        .is_live = player->clock != NULL,
        .is_paused = player->is_paused,
        .is_seeking = player->catch_up_source != 0,
        .now_ns = follows_clock(player) ? player->clock(player->clock_context) : player->now_ns,
        .position_ns = player->clock ? 0 : player->now_ns - start_ns(player),
        .length_ns = player->clock ? 0 : end_ns(player) - start_ns(player),
        .speed = player->speed,
    };
}

void player_seek(Player *player, int64_t by_ns)
{
    if (by_ns < 0)
        player->now_ns -= MIN((uint64_t)-by_ns, player->now_ns - start_ns(player));
    else
        player->now_ns += MIN((uint64_t)by_ns, end_ns(player) - player->now_ns);
    /* A summary cannot forget, so going back is playing again from the start. */
    if (player->next > 0 && tape_time_ns(player->tape, player->next - 1) > player->now_ns) {
        summary_free(player->rewound);
        player->rewound = live_summary_new();
        player->next = 0;
    }
    catch_up(player);
}

static gboolean on_tick(gpointer data)
{
    Player *player = data;
    gint64 now_us = g_get_monotonic_time();
    if (!is_behind(player))
        player_seek(player, (int64_t)((double)(now_us - player->ticked_us) * NS_PER_US * player->speed));
    player->ticked_us = now_us;
    if (player->now_ns < end_ns(player))
        return G_SOURCE_CONTINUE;
    player->is_paused = true;
    player->tick_source = 0;
    return G_SOURCE_REMOVE;
}

void player_toggle_pause(Player *player)
{
    player->now_ns = player_playback(player).now_ns;
    player->is_paused = !player->is_paused;
    g_clear_handle_id(&player->tick_source, g_source_remove);
    if (!player->is_paused && !player->clock) {
        if (player->now_ns == end_ns(player))
            player_seek(player, -INT64_MAX);
        player->ticked_us = g_get_monotonic_time();
        player->tick_source = g_timeout_add(TICK_MS, on_tick, player);
    }
    catch_up(player);
}

void player_set_speed(Player *player, double speed)
{
    player->speed = CLAMP(speed, PLAYER_SLOWEST, PLAYER_FASTEST);
}
