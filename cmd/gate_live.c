#include "cmd/gate_live.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cmd/child.h"
#include "model/duration.h"
#include "model/error.h"
#include "recording/writer.h"
#include "summary/judgement.h"

#define STATUS_NOT_FOUND 127
#define TICK_MS 25
#define CONNECT_PATIENCE_US 100000
/* The turn that opened the port may go on loading modules; by this time it shows as a stall. */
#define SETTLE_NS (100 * NS_PER_MS)
#define MOST_SETTLE_NS (3 * NS_PER_S)
#define LINGER_NS NS_PER_S

typedef enum {
    STAGE_WAITING,   /* for a loop to poll and the port to accept */
    STAGE_SETTLING,  /* for an interval to end with no stall in progress */
    STAGE_STARTING,  /* for the mark, so that no load comes before it */
    STAGE_MEASURING, /* until the load or the duration ends */
    STAGE_LINGERING, /* for the turns that were in progress then: one that ends is no hang */
} Stage;

typedef struct {
    const GateDrive *drive;
    uint64_t duration_ns;
    Evidence *evidence;
    Session *session;
    RecordingWriter *writer;
    Child *load;
    int load_status;
    bool gave_up;
    Stage stage;
    uint64_t stage_start_ns;
    GError *error;
} LiveGate;

static bool accepts(const void *address, socklen_t size)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    struct timeval patience = {.tv_usec = CONNECT_PATIENCE_US};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    bool connected = connect(fd, address, size) == 0;
    close(fd);
    return connected;
}

static bool port_accepts(uint16_t port)
{
    struct sockaddr_in v4 = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 v6 = {
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
    return accepts(&v4, sizeof v4) || accepts(&v6, sizeof v6);
}

static void enter(LiveGate *gate, Stage stage)
{
    gate->stage = stage;
    gate->stage_start_ns = session_now_ns(gate->session);
}

static void keep(LiveGate *gate, const Event *event)
{
    evidence_add(event, gate->evidence);
    if (gate->writer && !gate->error && !recording_writer_add(gate->writer, event, &gate->error))
        session_stop(gate->session);
}

static void stop_measuring(LiveGate *gate)
{
    if (gate->stage != STAGE_MEASURING)
        return;
    enter(gate, STAGE_LINGERING);
    session_mark(gate->session, MARK_LOAD_END);
}

static void on_load_exit(int status, void *context)
{
    LiveGate *gate = context;
    if (gate->stage == STAGE_MEASURING)
        gate->load_status = status;
    stop_measuring(gate);
}

static void start_load(LiveGate *gate)
{
    enter(gate, STAGE_MEASURING);
    if (gate->load && !gate->error && !child_start(gate->load, on_load_exit, gate, &gate->error))
        session_stop(gate->session);
}

static void give_up(LiveGate *gate)
{
    gate->gave_up = true;
    session_stop(gate->session);
}

static gboolean on_tick(gpointer context)
{
    LiveGate *gate = context;
    uint64_t elapsed_ns = session_now_ns(gate->session) - gate->stage_start_ns;
    if (gate->stage == STAGE_WAITING && evidence_has_polling_loop(gate->evidence) &&
        (gate->drive->port == 0 || port_accepts(gate->drive->port)))
        enter(gate, STAGE_SETTLING);
    else if (gate->stage < STAGE_STARTING && elapsed_ns > gate->drive->timeout_ns)
        give_up(gate);
    else if (gate->duration_ns > 0 && elapsed_ns >= gate->duration_ns)
        stop_measuring(gate);
    return G_SOURCE_CONTINUE;
}

/* The age of the oldest turn in progress in a judged loop, at the end of the latest interval. */
static uint64_t oldest_turn_ns(const Evidence *evidence, bool *is_accepted)
{
    g_autoptr(GPtrArray) loops = evidence_loops(evidence);
    uint64_t oldest_ns = 0;
    for (guint i = 0; i < loops->len; i++) {
        const LoopState *state = loops->pdata[i];
        if (state->exemption || state->open_ns <= oldest_ns)
            continue;
        oldest_ns = state->open_ns;
        *is_accepted = state->ongoing && rules_ignore_stall(evidence->rules, state->ongoing);
    }
    return oldest_ns;
}

static void advance(LiveGate *gate)
{
    const Evidence *evidence = gate->evidence;
    bool is_accepted = false;
    uint64_t oldest_ns = oldest_turn_ns(evidence, &is_accepted);
    uint64_t end_mark_ns = evidence->mark_ns[MARK_LOAD_END];
    if (gate->stage == STAGE_SETTLING && evidence->latest_ns >= gate->stage_start_ns + SETTLE_NS) {
        /* A server that stalls all the time is never calm, but its stalls are not its start-up. */
        bool is_restless = evidence->latest_ns > gate->stage_start_ns + MOST_SETTLE_NS &&
                           evidence->latest_ns - oldest_ns > gate->stage_start_ns + SETTLE_NS;
        if (oldest_ns < summary_overview(evidence->summary)->run->threshold_ns || is_restless) {
            enter(gate, STAGE_STARTING);
            session_mark(gate->session, MARK_LOAD_START);
        }
    } else if (end_mark_ns > 0) {
        uint64_t lingered_ns = evidence->latest_ns - MIN(end_mark_ns, evidence->latest_ns);
        uint64_t patience_ns =
            is_accepted ? gate->drive->timeout_ns : MAX(LINGER_NS, rules_hang_ns(evidence->rules));
        if (oldest_ns <= lingered_ns || oldest_ns > patience_ns)
            session_stop(gate->session);
    }
}

/* A load that waits for a hung server would otherwise keep the job running until the CI system kills it. */
static void give_up_on_hang(LiveGate *gate, const Stall *stall)
{
    const LoopState *state = g_tree_lookup(gate->evidence->loops, GUINT_TO_POINTER(stall->loop_id));
    if (stall->ongoing && state && !state->exemption &&
        stall->duration_ns > MAX(gate->drive->timeout_ns, rules_hang_ns(gate->evidence->rules)))
        give_up(gate);
}

static char *never_ready_text(const LiveGate *gate, EndReason end)
{
    if (end == END_STOPPED && !gate->gave_up)
        return g_strdup("A signal ended the run before the load began, so nothing was measured under load.");
    g_autofree char *reason =
        gate->stage > STAGE_WAITING ? g_strdup("The server did not settle")
        : gate->drive->port && evidence_has_polling_loop(gate->evidence)
            ? g_strdup_printf("Port %u accepted no connection on loopback", gate->drive->port)
            : g_strdup("No loop to judge was polling");
    return g_strdup_printf(
        "%s after %s, so nothing was measured under load. Check the server's output, --port and --timeout.",
        reason, duration_text(summary_time(gate->evidence->summary, session_now_ns(gate->session))).text);
}

/* A run that we ended early must not pass, now or from its recording, even if the stall ended meanwhile. */
static void note_early_end(LiveGate *gate, EndReason end)
{
    g_auto(Event) event = event_new(EVENT_NOTICE);
    event.notice->kind = NOTICE_NOT_MEASURED;
    event.notice->text = gate->stage < STAGE_MEASURING
                             ? never_ready_text(gate, end)
                             : g_strdup("A stall or a start-up outlasted --timeout, which ended the run.");
    keep(gate, &event);
}

static void on_event(const Event *event, void *context)
{
    LiveGate *gate = context;
    if (event->kind == EVENT_END) {
        Event end = *event;
        if (gate->stage < STAGE_MEASURING || gate->gave_up)
            note_early_end(gate, end.end.reason);
        if (gate->load_status != 0)
            end.end.command_status = gate->load_status;
        keep(gate, &end);
        return;
    }
    keep(gate, event);
    if (event->kind == EVENT_RUN)
        enter(gate, gate->drive->load || gate->drive->port ? STAGE_WAITING : STAGE_MEASURING);
    else if (event->kind == EVENT_STALL)
        give_up_on_hang(gate, event->stall);
    else if (event->kind == EVENT_MARK && event->mark.kind == MARK_LOAD_START)
        start_load(gate);
    else if (event->kind == EVENT_INTERVAL || event->kind == EVENT_MARK)
        advance(gate);
}

bool gate_run_live(const SessionOptions *target, const GateDrive *drive, Evidence *evidence, GError **error)
{
    if (target->command && drive->port && port_accepts(drive->port))
        return fail(
            error, LOOPLAG_ERROR_ENVIRONMENT,
            "port %u is already in use, so the load would go to another server. Stop that one, or use "
            "another port.",
            drive->port);
    SessionOptions options = *target;
    options.duration_ns = 0;
    options.command_gets_stdin = !drive->load;
    g_autoptr(Session) session = session_new(&options, error);
    if (!session)
        return false;
    const char *shell[] = {"/bin/sh", "-c", drive->load, NULL};
    g_autoptr(Child) load = drive->load ? child_new((char *const *)shell, STDERR_FILENO, false, error) : NULL;
    if (drive->load && !load)
        return false;
    g_autoptr(RecordingWriter) writer =
        drive->recording ? recording_writer_new(drive->recording->file, drive->recording->name) : NULL;

    LiveGate gate = {.drive = drive,
                     .duration_ns = target->duration_ns,
                     .evidence = evidence,
                     .session = session,
                     .writer = writer,
                     .load = load};
    guint ticker = g_timeout_add(TICK_MS, on_tick, &gate);
    g_autoptr(GError) run_error = NULL;
    session_run(session, on_event, &gate, &run_error);
    g_source_remove(ticker);

    const Overview *overview = summary_overview(evidence->summary);
    /* Why a command could not be started is told only by the error. */
    int status = overview->end.command_status;
    bool is_in_evidence = g_error_matches(run_error, LOOPLAG_ERROR, LOOPLAG_ERROR_NO_VERDICT) ||
                          (status != 0 && status != STATUS_NOT_FOUND);
    if (!gate.error && run_error && !is_in_evidence)
        gate.error = g_steal_pointer(&run_error);
    if (!gate.error)
        return true;
    g_propagate_error(error, gate.error);
    return false;
}
