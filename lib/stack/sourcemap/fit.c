/* Holds a map against the text that is really running. A deployment can replace the map and leave the
 * process: its segments then fall past the ends of lines and into the middle of words. */
#include <string.h>

#include "stack/sourcemap/map.h"

#define STALE_MISFIT_PERCENT 5
/* An edit late in a large bundle spoils too little of the map to pass that share, so blocks are judged too.
 */
#define BLOCK_SEGMENTS 64
#define STALE_BLOCK_MISFITS 6
#define MAX_IDENTIFIER_UNITS 128
#define MAX_HEAD_UNITS 64

typedef struct {
    const ScriptText *text;
    uint32_t number;
    size_t start, end;
} Line;

static void find_line_end(Line *line)
{
    line->end = line->start;
    while (line->end < line->text->length && !is_line_end(script_unit(line->text, line->end)))
        line->end++;
}

static bool advance_to_line(Line *line, uint32_t number)
{
    const ScriptText *text = line->text;
    for (; line->number < number && line->end < text->length; line->number++) {
        bool is_crlf = script_unit(text, line->end) == '\r' && line->end + 1 < text->length &&
                       script_unit(text, line->end + 1) == '\n';
        line->start = line->end + (is_crlf ? 2 : 1);
        find_line_end(line);
    }
    return line->number == number;
}

static bool is_word_at(const Line *line, size_t at)
{
    gunichar unit = at < line->end ? script_unit(line->text, at) : ' ';
    return unit > 0x7f ? g_unichar_isalpha(unit) : g_ascii_isalnum(unit) || unit == '_' || unit == '$';
}

static bool fits(Line *line, Point point)
{
    if (!advance_to_line(line, point.line) || point.column > line->end - line->start)
        return false;
    size_t at = line->start + point.column;
    return point.column == 0 || !is_word_at(line, at - 1) || !is_word_at(line, at);
}

uint32_t identifier_hash(const ScriptText *text, size_t start, size_t end)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t at = start; at < end; at++)
        hash = (hash ^ script_unit(text, at)) * 16777619U;
    return hash;
}

static bool has_at(const Line *line, size_t at, const char *token)
{
    for (; *token; token++, at++)
        if (at >= line->end || script_unit(line->text, at) != (gunichar)*token)
            return false;
    return true;
}

/* Past what can stand between a function's name and its parameters, as in `a = async function* (`. */
static size_t past_function_head(const Line *line, size_t name_end)
{
    static const char *const tokens[] = {" ", "=", "*", "{", "async", "function", "class", "constructor"};
    size_t at = name_end;
    for (size_t i = 0; i < G_N_ELEMENTS(tokens) && at - name_end < MAX_HEAD_UNITS;) {
        bool found = has_at(line, at, tokens[i]);
        at += found ? strlen(tokens[i]) : 0;
        i = found ? 0 : i + 1;
    }
    return at;
}

static void note_rename(SourceMap *map, const Line *line, const Segment *segment)
{
    size_t start = line->start + segment->generated.column, end = start;
    while (end - start < MAX_IDENTIFIER_UNITS && is_word_at(line, end))
        end++;
    size_t last = past_function_head(line, end);
    if (end == start || (last == end && !has_at(line, end, "(")))
        return;
    Rename rename = {
        .end = {line->number, (uint32_t)(end - line->start)},
        .last_column = (uint32_t)(last - line->start),
        .identifier_hash = identifier_hash(line->text, start, end),
        .name = segment->name,
    };
    g_array_append_val(map->renames, rename);
}

static guint fit_block(SourceMap *map, Line *line, Segment *block, guint count)
{
    guint misfits = 0, renames_before = map->renames->len;
    for (guint i = 0; i < count; i++) {
        if (!fits(line, block[i].generated))
            misfits += block[i].source != NO_INDEX;
        else if (block[i].name != NO_INDEX)
            note_rename(map, line, &block[i]);
    }
    if (misfits * BLOCK_SEGMENTS >= STALE_BLOCK_MISFITS * MAX(count, BLOCK_SEGMENTS / 2)) {
        for (guint i = 0; i < count; i++)
            block[i].source = NO_INDEX;
        g_array_set_size(map->renames, renames_before);
    }
    return misfits;
}

bool source_map_fit(SourceMap *map, const ScriptText *text)
{
    Line line = {.text = text};
    find_line_end(&line);
    guint count = map->segments->len, misfits = 0;
    for (guint first = 0; first < count; first += BLOCK_SEGMENTS)
        misfits += fit_block(map, &line, &g_array_index(map->segments, Segment, first),
                             MIN(BLOCK_SEGMENTS, count - first));
    return misfits * 100 <= count * STALE_MISFIT_PERCENT;
}
