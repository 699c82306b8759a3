#include "cmd/tui/saver.h"

#include "cmd/output.h"
#include "model/duration.h"
#include "recording/writer.h"

#define SLICE_US 8000

struct Saver {
    GArray *events; /* of Event; NULL once written */
    guint next;
    Output *output;
    RecordingWriter *writer;
    uint64_t length_ns;
    bool lacks_start;
    guint source;
    SavedFunc saved;
    void *context;
};

static char *unused_name(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stem = g_date_time_format(now, "looplag-%Y%m%d-%H%M%S");
    char *name = g_strconcat(stem, ".jsonl", NULL);
    for (int number = 2; g_file_test(name, G_FILE_TEST_EXISTS); number++) {
        g_free(name);
        name = g_strdup_printf("%s-%d.jsonl", stem, number);
    }
    return name;
}

static void finish(Saver *saver, const GError *error)
{
    g_autofree char *outcome =
        error ? g_strdup(error->message)
              : g_strdup_printf("Saved %s%s to %s%s", saver->lacks_start ? "the last " : "",
                                duration_text(saver->length_ns).text, saver->output->name,
                                saver->lacks_start ? "; the start was dropped" : "");
    g_clear_pointer(&saver->writer, recording_writer_free);
    g_clear_pointer(&saver->output, output_free);
    g_clear_pointer(&saver->events, g_array_unref);
    saver->saved(!error, outcome, saver->context);
}

static gboolean write_slice(gpointer data)
{
    Saver *saver = data;
    g_autoptr(GError) error = NULL;
    gint64 deadline_us = g_get_monotonic_time() + SLICE_US;
    while (saver->next < saver->events->len && !error) {
        if (g_get_monotonic_time() > deadline_us)
            return G_SOURCE_CONTINUE;
        recording_writer_add(saver->writer, &g_array_index(saver->events, Event, saver->next++), &error);
    }
    if (!error)
        output_finish(saver->output, &error);
    finish(saver, error);
    return G_SOURCE_REMOVE;
}

/* The recording ends where its last interval does. Returns that time. */
static uint64_t add_end(GArray *events)
{
    uint64_t end_ns = g_array_index(events, Event, 0).run->start_ns;
    for (guint i = 0; i < events->len; i++)
        if (g_array_index(events, Event, i).kind == EVENT_INTERVAL)
            end_ns = g_array_index(events, Event, i).interval->end_ns;
    Event end = {.kind = EVENT_END, .end = {.reason = END_STOPPED, .time_ns = end_ns}};
    if (g_array_index(events, Event, events->len - 1).kind != EVENT_END)
        g_array_append_val(events, end);
    return end_ns;
}

Saver *saver_start(const Tape *tape, SavedFunc saved, void *context)
{
    g_autofree char *name = unused_name();
    g_autoptr(GError) error = NULL;
    Output *output = output_open(name, OUTPUT_NEW, &error);
    if (!output) {
        saved(false, error->message, context);
        return NULL;
    }
    Saver *saver = g_new(Saver, 1);
    *saver = (Saver){
        .events = tape_copy(tape),
        .output = output,
        .writer = recording_writer_new(output->file, output->name),
        .lacks_start = tape_first(tape) > 0,
        .saved = saved,
        .context = context,
    };
    saver->length_ns = add_end(saver->events);
    saver->length_ns -= g_array_index(saver->events, Event, 0).run->start_ns;
    saver->source = g_idle_add_full(G_PRIORITY_DEFAULT, write_slice, saver, NULL);
    return saver;
}

bool saver_is_busy(const Saver *saver)
{
    return saver && saver->events;
}

void saver_free(Saver *saver)
{
    if (saver_is_busy(saver))
        g_source_remove(saver->source);
    while (saver_is_busy(saver))
        write_slice(saver);
    g_free(saver);
}
