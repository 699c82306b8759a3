#include "stack/v8/source.h"

#include <string.h>

#include "model/text.h"
#include "stack/v8/positions.h"

#define MAX_SOURCE_UNITS (96U << 20)
#define MAX_LINES (8U << 20)
#define EVAL_FILE "(eval)"

enum { SCRIPT_NAME = 16, SCRIPT_LINE_OFFSET = 24, SCRIPT_COLUMN_OFFSET = 32 };

struct V8Source {
    char *path;
    GArray *line_starts; /* of uint32_t; NULL if the text is too long, or of a kind that we cannot read */
    uint32_t length;
    int32_t line_offset, column_offset; /* as given to node:vm */
    SourceMap *map;
};

char *v8_script_path(const char *name)
{
    char *path = g_str_has_prefix(name, "file:///")
                     ? g_uri_unescape_segment(name + strlen("file://"), name + strcspn(name, "?#"), NULL)
                     : NULL;
    return path ? path : g_strdup(*name ? name : EVAL_FILE);
}

FrameOwner v8_path_owner(const char *path)
{
    if (g_str_has_prefix(path, "node:"))
        return OWNER_SYSTEM;
    /* Generated code has no file to open, so it is of use only beside its caller. */
    bool is_dependency = strstr(path, "/node_modules/") || g_str_has_prefix(path, "node_modules/") ||
                         strcmp(path, EVAL_FILE) == 0;
    return is_dependency ? OWNER_DEPENDENCY : OWNER_APP;
}

static GArray *find_line_starts(const ScriptText *text)
{
    enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
    g_autoptr(GArray) starts = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_array_set_size(starts, 1);
    for (uint32_t next = 1; next <= text->length; next++) {
        unsigned unit = script_text_unit(text, next - 1);
        if (unit > '\r' && unit < LINE_SEPARATOR)
            continue;
        if (unit == '\n' || unit == LINE_SEPARATOR || unit == PARAGRAPH_SEPARATOR ||
            (unit == '\r' && (next == text->length || script_text_unit(text, next) != '\n')))
            g_array_append_val(starts, next);
        if (starts->len > MAX_LINES)
            return NULL;
    }
    return g_steal_pointer(&starts);
}

V8Source *v8_source_new(V8Heap *heap, uint64_t script, const Process *process)
{
    guint begun = v8_heap_begin(heap);
    uint64_t name = v8_pointer(heap, script, SCRIPT_NAME),
             string = v8_pointer(heap, script, V8_SCRIPT_SOURCE);
    g_autofree char *name_text = v8_is_string(heap, name) ? v8_string(heap, name, 0, TEXT_MAX_BYTES)
                                 : v8_type(heap, name) != V8_NO_TYPE ? g_strdup("")
                                                                     : NULL;
    V8Source source = {
        .length = v8_u32(heap, string, V8_STRING_LENGTH),
        .line_offset = v8_smi(heap, script, SCRIPT_LINE_OFFSET),
        .column_offset = v8_smi(heap, script, SCRIPT_COLUMN_OFFSET),
    };
    bool readable = name_text && v8_type(heap, string) != V8_NO_TYPE &&
                    v8_type(heap, script) == heap->layout->type.script;
    ScriptText text = {0};
    if (readable && source.length <= MAX_SOURCE_UNITS)
        v8_string_text(heap, string, 0, source.length, &text);
    g_autofree void *units = (void *)text.units;
    if (!v8_heap_end(heap, begun) || !readable)
        return NULL;

    source.path = v8_script_path(name_text);
    source.line_starts = units ? find_line_starts(&text) : NULL;
    if (process && source.line_starts && source.path[0] == '/')
        source.map = source_map_find(process, source.path, &text);
    return g_memdup2(&source, sizeof source);
}

void v8_source_free(gpointer data)
{
    V8Source *source = data;
    if (!source)
        return;
    source_map_free(source->map);
    g_clear_pointer(&source->line_starts, g_array_unref);
    g_free(source->path);
    g_free(source);
}

size_t v8_source_bytes(const V8Source *source)
{
    return sizeof *source + strlen(source->path) + (source->map ? source->length : 0) +
           (source->line_starts ? source->line_starts->len * sizeof(uint32_t) : 0);
}

static bool locate(const V8Source *source, int32_t offset, SourcePosition *position)
{
    if (!source->line_starts || offset < 0 || (uint32_t)offset > source->length)
        return false;
    const uint32_t *starts = (const uint32_t *)(const void *)source->line_starts->data;
    uint32_t low = 0, high = source->line_starts->len;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(starts[middle] <= (uint32_t)offset ? &low : &high) = middle;
    }
    int64_t line = (int64_t)low + 1 + source->line_offset;
    int64_t column = (int64_t)offset - starts[low] + 1 + (low == 0 ? source->column_offset : 0);
    *position = (SourcePosition){source->path, (uint32_t)MAX(line, 0), (uint32_t)MAX(column, 0)};
    return line > 0;
}

Frame *v8_source_frame(const V8Source *source, const char *name, int32_t start, int32_t position)
{
    SourcePosition definition, generated = {.file = source->path}, original;
    FramePrecision precision = locate(source, position, &generated) ? PRECISION_LINE
                               : locate(source, start, &generated)  ? PRECISION_DEFINITION
                                                                    : PRECISION_FUNCTION;
    const SourcePosition *shown = &generated;
    if (precision != PRECISION_FUNCTION &&
        source_map_position(source->map, generated.line, generated.column, &original)) {
        shown = &original;
        if (locate(source, start, &definition))
            name = source_map_function(source->map, name, definition.line, definition.column);
    }
    /* A package's own source map does not make its code the application's. */
    FrameOwner owner = MIN(v8_path_owner(source->path), MAX(v8_path_owner(shown->file), OWNER_DEPENDENCY));
    return frame_new(&(Frame){
        .function = *name ? name : "(anonymous)",
        .file = shown->file,
        .line = shown->line,
        .column = shown->column,
        .kind = FRAME_JS,
        .owner = owner,
        .precision = precision,
    });
}
