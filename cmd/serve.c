/* looplag serve: a live run as Prometheus metrics. */
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/metrics_server.h"
#include "cmd/output.h"
#include "cmd/session.h"
#include "recording/writer.h"
#include "report/metrics.h"

#define DEFAULT_ADDRESS "127.0.0.1:9464"

typedef struct {
    Session *session;
    Metrics *metrics;
    MetricsServer *server;
    FILE *console;
    RecordingWriter *recording; /* or NULL */
    GError *recording_error;
} Exporter;

static void publish(Exporter *exporter)
{
    g_autofree char *openmetrics = metrics_text(exporter->metrics, METRICS_OPENMETRICS);
    g_autofree char *classic = metrics_text(exporter->metrics, METRICS_CLASSIC);
    metrics_server_publish(exporter->server, openmetrics, classic);
}

static void on_event(const Event *event, void *context)
{
    Exporter *exporter = context;
    if (exporter->recording && !exporter->recording_error &&
        !recording_writer_add(exporter->recording, event, &exporter->recording_error))
        session_stop(exporter->session);
    metrics_add(exporter->metrics, event);
    if (event->kind == EVENT_RUN || event->kind == EVENT_INTERVAL)
        publish(exporter);
    if (event->kind == EVENT_RUN) {
        fprintf(exporter->console, "Serving metrics at %s\n", metrics_server_url(exporter->server));
        fflush(exporter->console);
    }
    if (event->kind == EVENT_NOTICE)
        fprintf(stderr, "looplag: pid %d: %s\n", event->notice->pid, event->notice->text);
}

static bool serve(const SessionOptions *options, MetricsServer *server, Output *output, GError **error)
{
    /* The thread starts after the session has forked its command, and given up the rights it can. */
    g_autoptr(Session) session = session_new(options, error);
    if (!session || !metrics_server_start(server, error))
        return false;
    g_autoptr(Metrics) metrics = metrics_new();
    g_autoptr(RecordingWriter) recording = output ? recording_writer_new(output->file, output->name) : NULL;
    Exporter exporter = {.session = session,
                         .metrics = metrics,
                         .server = server,
                         .console = output && output->file == stdout ? stderr : stdout,
                         .recording = recording};
    bool ran = session_run(session, on_event, &exporter, error);
    if (exporter.recording_error) {
        g_clear_error(error);
        g_propagate_error(error, exporter.recording_error);
        return false;
    }
    return ran && (!output || output_finish(output, error));
}

Status command_serve(char **argv, GError **error)
{
    g_autofree char *address = NULL, *path = NULL;
    gboolean force = FALSE;
    const GOptionEntry entries[] = {
        {"listen", 'l', 0, G_OPTION_ARG_STRING, &address,
         "Where to listen (default " DEFAULT_ADDRESS "); port 0 takes a free one", "HOST:PORT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Also write a recording", "FILE"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Replace FILE if it exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("TARGET");
    g_option_context_set_summary(context, "Serves the target's delay and stalls to Prometheus, at /metrics.");
    g_option_context_set_description(
        context,
        "Examples:\n  sudo looplag serve 4242\n"
        "  sudo looplag serve --cgroup /sys/fs/cgroup/system.slice/api.service --listen 0.0.0.0:9464\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(SessionOptions) options = {0};
    if (!session_options_parse(&options, context, argv, NULL, error))
        return STATUS_CANNOT;

    g_autoptr(MetricsServer) server = metrics_server_new(address ? address : DEFAULT_ADDRESS, error);
    if (!server)
        return STATUS_CANNOT;
    g_autoptr(Output) output = path ? output_open(path, force ? OUTPUT_REPLACE : OUTPUT_NEW, error) : NULL;
    if (path && !output)
        return STATUS_CANNOT;
    return serve(&options, server, output, error) ? STATUS_DONE : STATUS_CANNOT;
}
