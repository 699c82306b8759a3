#include "cmd/stream.h"

#include "recording/writer.h"
#include "report/lines.h"
#include "report/report.h"

typedef struct {
    Session *session;
    Summary *summary;
    FILE *file;
    RecordingWriter *writer; /* NULL for plain lines */
    GError *write_error;
} Stream;

static void on_event(const Event *event, void *context)
{
    Stream *stream = context;
    if (stream->summary)
        summary_add(event, stream->summary);
    if (stream->write_error)
        return;
    if (stream->writer)
        recording_writer_add(stream->writer, event, &stream->write_error);
    else
        report_line(stream->summary, event, stream->file);
    if (stream->write_error || fflush(stream->file) != 0 || ferror(stream->file))
        session_stop(stream->session);
}

void stream_print_summary(const Summary *summary, FILE *out)
{
    if (summary_loops(summary)->len == 0)
        return;
    fputc('\n', out);
    report_text(summary, out, NULL);
}

bool stream_session(Session *session, Output *output, StreamFormat format, FILE *summary_file, GError **error)
{
    SummaryOptions options = {.reader = READER_TEXT, .endless = true, .rolling = format == STREAM_LINES};
    g_autoptr(Summary) summary = summary_file ? summary_new(&options) : NULL;
    g_autoptr(RecordingWriter) writer =
        format == STREAM_JSON ? recording_writer_new(output->file, output->name) : NULL;
    g_autoptr(GError) run_error = NULL;
    Stream stream = {session, summary, output->file, writer, NULL};
    session_run(session, on_event, &stream, &run_error);
    if (summary && !stream.write_error)
        stream_print_summary(summary, summary_file);
    if (stream.write_error || !output_finish(output, &stream.write_error)) {
        g_propagate_error(error, stream.write_error);
        return false;
    }
    if (!run_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&run_error));
    return false;
}
