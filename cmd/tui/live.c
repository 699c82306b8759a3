#include "cmd/tui/live.h"

#include "cmd/tui/dashboard.h"

typedef struct {
    Player *player;
    uint64_t threshold_ns;
    EventFunc also;
    void *context;
} Relay;

static void on_event(const Event *event, void *context)
{
    Relay *relay = context;
    if (event->kind == EVENT_RUN)
        relay->threshold_ns = event->run->threshold_ns;
    player_add(relay->player, event);
    /* The threshold may have been lowered since the run stated it. */
    bool is_below_threshold = event->kind == EVENT_STALL && !event->stall->startup &&
                              event->stall->duration_ns < relay->threshold_ns;
    if (!is_below_threshold)
        relay->also(event, relay->context);
}

static void on_quit(void *session)
{
    session_stop(session);
}

static void on_threshold(uint64_t threshold_ns, void *session)
{
    session_set_threshold(session, threshold_ns);
}

static uint64_t read_clock(void *session)
{
    return session_now_ns(session);
}

bool tui_run_session(Session *session, EventFunc also, void *context, GError **error)
{
    Relay relay = {.player = player_new_live(read_clock, session), .also = also, .context = context};
    const DashboardOptions options = {
        .player = relay.player, .set_threshold = on_threshold, .quit = on_quit, .context = session};
    g_autoptr(Dashboard) dashboard = dashboard_new(&options, error);
    return dashboard && session_run(session, on_event, &relay, error);
}
