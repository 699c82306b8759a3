/* The file may be on the very disk or mount that stalls the target, so a thread of its own reads it. */
#include "cmd/tui/source.h"

#include <string.h>

#include "model/text.h"
#include "target/process.h"

#define FILE_MAX_BYTES ((size_t)16 << 20)
#define TAB_COLUMNS 4
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Shared with the thread, which may outlive the dashboard. */
typedef struct {
    int32_t pid;
    char *path;
    uint32_t line;
    Excerpt excerpt;
    gint is_done;
} Request;

struct Source {
    Request *request;
    bool is_awaited;
};

static void request_clear(gpointer data)
{
    Request *request = data;
    g_free(request->path);
    g_ptr_array_unref(request->excerpt.lines);
}

static void request_unref(Request *request)
{
    if (request)
        g_atomic_rc_box_release_full(request, request_clear);
}

static char *printable_line(const char *start, const char *end)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (const char *at = start; at < end && line->len < TEXT_MAX_BYTES; at++) {
        if (*at == '\t')
            g_string_append_printf(line, "%*s", TAB_COLUMNS - (int)(line->len % TAB_COLUMNS), "");
        else if (*at != '\r' || at + 1 < end)
            g_string_append_c(line, *at);
    }
    return text_printable(line->str + (g_str_has_prefix(line->str, BYTE_ORDER_MARK) ? 3 : 0));
}

static void cut_excerpt(Request *request, GBytes *file)
{
    Excerpt *excerpt = &request->excerpt;
    gsize size = 0;
    const char *at = g_bytes_get_data(file, &size), *end = size ? at + size : at;
    uint64_t number = 1;
    for (; at < end && number <= (uint64_t)request->line + SOURCE_CONTEXT_LINES; number++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        if (number >= excerpt->first_line)
            g_ptr_array_add(excerpt->lines, printable_line(at, newline ? newline : end));
        at = newline ? newline + 1 : end;
    }
    if (number <= request->line)
        g_ptr_array_set_size(excerpt->lines, 0);
}

static gpointer read_excerpt(gpointer data)
{
    Request *request = data;
    g_autoptr(Process) process = process_open(request->pid, NULL);
    g_autoptr(GBytes) file = process ? process_read_file(process, request->path, FILE_MAX_BYTES) : NULL;
    if (file)
        cut_excerpt(request, file);
    g_atomic_int_set(&request->is_done, TRUE);
    request_unref(request);
    return NULL;
}

static Request *request_start(int32_t pid, const Frame *frame)
{
    Request *request = g_atomic_rc_box_new0(Request);
    request->pid = pid;
    request->path = g_strdup(frame->file);
    request->line = frame->line;
    request->excerpt.first_line = MAX(frame->line, SOURCE_CONTEXT_LINES + 1) - SOURCE_CONTEXT_LINES;
    request->excerpt.lines = g_ptr_array_new_with_free_func(g_free);
    GThread *thread = g_thread_try_new("source", read_excerpt, g_atomic_rc_box_acquire(request), NULL);
    if (thread) {
        g_thread_unref(thread);
    } else {
        request->is_done = TRUE;
        request_unref(request);
    }
    return request;
}

Source *source_new(void)
{
    return g_new0(Source, 1);
}

void source_free(Source *source)
{
    if (source)
        request_unref(source->request);
    g_free(source);
}

const Excerpt *source_excerpt(Source *source, int32_t pid, const Frame *frame)
{
    Request *request = source->request;
    bool is_done = request && g_atomic_int_get(&request->is_done);
    source->is_awaited = !is_done || request->pid != pid || request->line != frame->line ||
                         strcmp(request->path, frame->file) != 0;
    if (!source->is_awaited)
        return &request->excerpt;
    if (!request || is_done) {
        request_unref(request);
        source->request = request_start(pid, frame);
    }
    return NULL;
}

bool source_take_wait(Source *source)
{
    bool is_awaited = source && source->is_awaited;
    if (source)
        source->is_awaited = false;
    return is_awaited;
}
