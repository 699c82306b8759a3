/* Any bytes as a recording, through the reader, a summary, the writer and a report. */
#include <sys/mman.h>
#include <unistd.h>

#include "model/json.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "report/report.h"
#include "tests/fuzz/fuzz.h"

/* One format for each input, as all of them would slow the fuzzing. */
static void write_report(const Summary *summary, size_t choice)
{
    g_autofree char *names = report_format_names();
    g_auto(GStrv) formats = g_strsplit(names, ", ", -1);
    const ReportFormat *format = report_format_named(formats[choice % g_strv_length(formats)], NULL);
    g_autofree char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    format->write(summary, out, NULL);
    fclose(out);
    g_assert_true(format->binary || g_utf8_validate_len(text, length, NULL));
    if (format->write == report_json) {
        g_autoptr(json_t) report = json_loadb(text, length, 0, NULL);
        g_assert_nonnull(json_object_get(report, "verdict"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("recording", 0);
    g_assert_true(write(fd, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(RecordingReader) reader = recording_reader_open(path, NULL);
    close(fd);
    if (!reader)
        return 0;

    FILE *sink = fopen("/dev/null", "we");
    g_autoptr(RecordingWriter) writer = recording_writer_new(sink, "nowhere");
    g_autoptr(Summary) summary = summary_new(&(SummaryOptions){.endless = true, .rolling = true});
    for (Event event; recording_reader_next(reader, &event, NULL); event_clear(&event)) {
        summary_add(&event, summary);
        g_assert_true(recording_writer_add(writer, &event, NULL));
    }
    fclose(sink);
    for (Window window = 0; window < WINDOW_COUNT; window++)
        figures_free(summary_figures(summary, NULL, window));
    write_report(summary, size);
    return 0;
}
