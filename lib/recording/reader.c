#include "recording/reader.h"

#include <inttypes.h>
#include <string.h>

#include "model/error.h"
#include "recording/format.h"
#include "recording/lines.h"
#include "recording/parser.h"

#define EVENTS_PER_PROGRESS 256

struct RecordingReader {
    Lines *lines;
    Parser *parser;
    Event run;
    bool gave_run;
};

static bool refuse_line(const RecordingReader *reader, uint64_t number, const char *problem, GError **error)
{
    return fail(error, LOOPLAG_ERROR_INPUT,
                "line %" PRIu64 " of %s is damaged: %s. To report on what comes before it, cut the file with "
                "'head -n %" PRIu64 "'.",
                number, lines_name(reader->lines), problem, number - 1);
}

static bool is_run(const json_t *line)
{
    return g_strcmp0(json_string_value(json_object_get(line, "type")), "run") == 0 &&
           json_is_number(json_object_get(line, "format"));
}

/* False with no error for a line that gives no event. */
static bool take_line(RecordingReader *reader, const json_t *line, Event *event, GError **error)
{
    double format = is_run(line) ? json_number_value(json_object_get(line, "format")) : 0;
    if (format > RECORDING_FORMAT)
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "%s is in recording format %g, and looplag " LOOPLAG_VERSION
                    " reads format %d. Use a newer looplag.",
                    lines_name(reader->lines), format, RECORDING_FORMAT);
    const char *bad_key = NULL;
    if (parser_take(reader->parser, line, event, &bad_key))
        return true;
    if (!bad_key)
        return false;
    g_autofree char *problem = g_strdup_printf("its \"%s\" is missing, impossible or past a limit", bad_key);
    if (!reader->gave_run)
        return fail(error, LOOPLAG_ERROR_INPUT, "the first line of %s is damaged: %s. Record it again.",
                    lines_name(reader->lines), problem);
    return refuse_line(reader, lines_number(reader->lines), problem, error);
}

static bool read_run(RecordingReader *reader, GError **error)
{
    const char *name = lines_name(reader->lines);
    size_t length = 0;
    GError *failure = NULL;
    const char *text = lines_next(reader->lines, &length, &failure);
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    if (!text)
        return fail(error, LOOPLAG_ERROR_INPUT, "%s is empty. Make a recording with 'looplag record'.", name);
    if (length > 1 && memcmp(text, "\xFF\xFE", 2) == 0)
        return fail(
            error, LOOPLAG_ERROR_INPUT,
            "%s is in UTF-16, and a recording is in UTF-8. Convert it with 'iconv -f UTF-16 -t UTF-8'.",
            name);
    g_autoptr(json_t) line = json_loadb(text, length, 0, NULL);
    if (!is_run(line))
        return fail(error, LOOPLAG_ERROR_INPUT,
                    "%s is not a looplag recording: it does not begin with a \"run\" line. Make one with "
                    "'looplag record'.",
                    name);
    return take_line(reader, line, &reader->run, error);
}

RecordingReader *recording_reader_open(const char *path, GError **error)
{
    g_autoptr(RecordingReader) reader = g_new0(RecordingReader, 1);
    reader->parser = parser_new();
    reader->lines = lines_open(path, error);
    return reader->lines && read_run(reader, error) && reader->run.run ? g_steal_pointer(&reader) : NULL;
}

void recording_reader_free(RecordingReader *reader)
{
    if (!reader)
        return;
    lines_free(reader->lines);
    parser_free(reader->parser);
    event_clear(&reader->run);
    g_free(reader);
}

bool recording_is_at(const char *path)
{
    Lines *lines = lines_open(path, NULL);
    size_t length = 0;
    const char *text = lines ? lines_next(lines, &length, NULL) : NULL;
    g_autoptr(json_t) line = text ? json_loadb(text, length, 0, NULL) : NULL;
    lines_free(lines);
    return is_run(line);
}

const Run *recording_reader_run(const RecordingReader *reader)
{
    return reader->run.run;
}

/* A line that is not JSON is torn if it stops short and is the last one. A crash can leave zeros after it. */
static void refuse_unless_torn(RecordingReader *reader, const json_error_t *syntax, char last, GError **error)
{
    uint64_t number = lines_number(reader->lines);
    bool is_deep = json_error_code(syntax) == json_error_stack_overflow;
    bool is_whole = last == '}' && json_error_code(syntax) != json_error_premature_end_of_input;
    size_t length = 0;
    if (is_deep || is_whole || lines_next(reader->lines, &length, error))
        refuse_line(reader, number, is_deep ? "it is nested too deeply" : "it is not JSON", error);
}

bool recording_reader_next(RecordingReader *reader, Event *event, GError **error)
{
    if (!reader->gave_run) {
        reader->gave_run = true;
        *event = event_copy(&reader->run);
        return true;
    }
    GError *failure = NULL;
    size_t length = 0;
    for (const char *text; !failure && (text = lines_next(reader->lines, &length, &failure));) {
        json_error_t syntax;
        g_autoptr(json_t) line = json_loadb(text, length, 0, &syntax);
        if (!line)
            refuse_unless_torn(reader, &syntax, text[length - 1], &failure);
        else if (take_line(reader, line, event, &failure))
            return true;
    }
    if (failure)
        g_propagate_error(error, failure);
    return false;
}

double recording_reader_progress(const RecordingReader *reader)
{
    uint64_t size = lines_file_bytes(reader->lines);
    return size ? MIN((double)lines_read_bytes(reader->lines) / (double)size, 1) : -1;
}

typedef struct {
    const char *path;
    Event run;
    uint64_t bytes;
    RecordingReader *reader; /* kept open only where it cannot be opened again */
} Source;

static void source_clear(gpointer data)
{
    Source *source = data;
    event_clear(&source->run);
    recording_reader_free(source->reader);
}

static int compare_starts(gconstpointer a, gconstpointer b)
{
    int64_t left = ((const Source *)a)->run.run->start_wall_ns;
    int64_t right = ((const Source *)b)->run.run->start_wall_ns;
    return (left > right) - (left < right);
}

static bool add_source(GArray *sources, const char *path, GError **error)
{
    g_autoptr(RecordingReader) reader = recording_reader_open(path, error);
    if (!reader)
        return false;
    const Run *run = reader->run.run;
    for (guint i = 0; i < sources->len; i++) {
        const Run *other = g_array_index(sources, Source, i).run.run;
        if (other->start_ns == run->start_ns && other->start_wall_ns == run->start_wall_ns)
            return fail(error, LOOPLAG_ERROR_INPUT,
                        "%s holds the same run as an earlier file, and would count twice. Give it once.",
                        lines_name(reader->lines));
    }
    Source source = {path, event_copy(&reader->run), lines_file_bytes(reader->lines), NULL};
    if (source.bytes == 0 || strcmp(path, "-") == 0)
        source.reader = g_steal_pointer(&reader);
    g_array_append_val(sources, source);
    return true;
}

bool recordings_read(const char *const *paths, EventFunc emit, void *context, ProgressFunc progress,
                     void *progress_context, GError **error)
{
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(Source));
    g_array_set_clear_func(sources, source_clear);
    double total_bytes = 0, done_bytes = 0;
    for (guint i = 0; paths[i]; i++) {
        if (!add_source(sources, paths[i], error))
            return false;
        total_bytes += (double)g_array_index(sources, Source, i).bytes;
    }
    g_array_sort(sources, compare_starts);

    GError *failure = NULL;
    for (guint i = 0; i < sources->len && !failure; i++) {
        Source *source = &g_array_index(sources, Source, i);
        g_autoptr(RecordingReader) reader =
            source->reader ? g_steal_pointer(&source->reader) : recording_reader_open(source->path, &failure);
        Event event;
        for (guint count = 0; reader && recording_reader_next(reader, &event, &failure); count++) {
            emit(&event, context);
            event_clear(&event);
            if (progress && count % EVENTS_PER_PROGRESS == 0)
                progress(source->bytes ? (done_bytes + (double)lines_read_bytes(reader->lines)) / total_bytes
                                       : -1,
                         progress_context);
        }
        done_bytes += (double)source->bytes;
    }
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}
