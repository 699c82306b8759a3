/* Decodes a map, and looks positions up in it. */
#include <limits.h>
#include <string.h>

#include "stack/sourcemap/map.h"
#include "stack/sourcemap/skim.h"

#define MAX_STRINGS (2U << 20)
#define MAX_STRING_BYTES (64U << 20) /* in all, once each source has its root in front */
#define SEGMENT_FIELDS 5

enum { KEY_VERSION, KEY_SECTIONS, KEY_ROOT, KEY_SOURCES, KEY_NAMES, KEY_MAPPINGS, KEY_COUNT };
static const char *const map_keys[KEY_COUNT] = {"\"version\"", "\"sections\"", "\"sourceRoot\"",
                                                "\"sources\"", "\"names\"",    "\"mappings\""};

typedef struct {
    SourceMap *map;
    const char *directory;
    size_t string_bytes;
    /* Of the section being read: a plain map is one section. */
    Point offset;
    guint first_source, first_name;
} Parser;

static int compare_points(gconstpointer a, gconstpointer b)
{
    const Point *left = a, *right = b;
    if (left->line != right->line)
        return left->line < right->line ? -1 : 1;
    return left->column < right->column ? -1 : left->column > right->column;
}

/* webpack://PROJECT/./src/a.ts?hash is ./src/a.ts in a directory that the map does not give. */
static char *source_path(const char *source, const char *root, const char *directory)
{
    bool is_rooted = root && *root && !g_path_is_absolute(source) && !g_uri_peek_scheme(source);
    g_autofree char *url = is_rooted ? g_strconcat(root, g_str_has_suffix(root, "/") ? "" : "/", source, NULL)
                                     : g_strdup(source);
    const char *slash = g_str_has_prefix(url, "webpack://") ? strchr(url + strlen("webpack://"), '/') : NULL;
    if (slash)
        return g_strndup(slash + 1, strcspn(slash + 1, "?"));
    char *path = url_path(url, directory);
    return path ? path : g_steal_pointer(&url);
}

static bool add_string(Parser *parser, GPtrArray *array, const char *string)
{
    parser->string_bytes += string ? strlen(string) : 0;
    g_ptr_array_add(array, string && *string ? g_string_chunk_insert(parser->map->strings, string) : NULL);
    return array->len <= MAX_STRINGS && parser->string_bytes <= MAX_STRING_BYTES;
}

static bool parse_strings(Parser *parser, const Span *members)
{
    SourceMap *map = parser->map;
    parser->first_source = map->sources->len;
    parser->first_name = map->names->len;
    g_autofree char *root = skim_string(members[KEY_ROOT]);
    size_t prefix_bytes = strlen(parser->directory) + (root ? strlen(root) : 0);
    Span value;
    for (Span rest = skim_inside(members[KEY_SOURCES], '['); skim_next(&rest, &value);) {
        g_autofree char *source = skim_string(value);
        bool is_path = source && *source && strlen(source) < PATH_MAX;
        g_autofree char *path = is_path ? source_path(source, root, parser->directory) : NULL;
        parser->string_bytes += prefix_bytes; /* ".." can hide this work from the path's length */
        if (!add_string(parser, map->sources, path))
            return false;
    }
    for (Span rest = skim_inside(members[KEY_NAMES], '['); skim_next(&rest, &value);) {
        g_autofree char *name = skim_string(value);
        if (!add_string(parser, map->names, name))
            return false;
    }
    return true;
}

/* Each base64 digit's value plus one; 0 for other bytes. */
static const uint8_t *digit_table(void)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    static uint8_t table[256];
    for (uint8_t i = 0; !table['/']; i++)
        table[(uint8_t)alphabet[i]] = i + 1;
    return table;
}

/* Adds one segment's base64 VLQ deltas to `fields`, and returns how many there were; -1 if malformed. */
static int read_deltas(const char **cursor, int64_t fields[SEGMENT_FIELDS])
{
    const uint8_t *digits = digit_table(), *at = (const uint8_t *)*cursor;
    int count = 0;
    for (; digits[*at]; count++) {
        uint64_t value = 0;
        for (unsigned shift = 0, digit = 32; digit & 32; shift += 5) {
            if (!digits[*at] || shift > 30 || count == SEGMENT_FIELDS)
                return -1;
            digit = digits[*at++] - 1U;
            value |= (uint64_t)(digit & 31) << shift;
        }
        fields[count] += value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
        if (fields[count] < 0 || fields[count] >= INT32_MAX)
            return -1;
    }
    *cursor = (const char *)at;
    return count;
}

static bool add_segment(Parser *parser, uint32_t line, const int64_t *fields, int count)
{
    SourceMap *map = parser->map;
    Segment segment = {
        .generated = {parser->offset.line + line, (line ? 0 : parser->offset.column) + (uint32_t)fields[0]},
        .original = {(uint32_t)fields[2], (uint32_t)fields[3]},
        .source = count >= 4 ? parser->first_source + (uint32_t)fields[1] : NO_INDEX,
        .name = count == 5 ? parser->first_name + (uint32_t)fields[4] : NO_INDEX,
    };
    if (count == 2 || count == 3 || (count >= 4 && segment.source >= map->sources->len) ||
        (count == 5 && segment.name >= map->names->len) || map->segments->len == SOURCE_MAP_MAX_SEGMENTS)
        return false;
    g_array_append_val(map->segments, segment);
    return true;
}

static bool parse_section(Parser *parser, const Span *members)
{
    g_autofree char *mappings = skim_string(members[KEY_MAPPINGS]);
    if (!mappings || !parse_strings(parser, members))
        return false;
    int64_t fields[SEGMENT_FIELDS] = {0};
    /* What precedes a section's first segment does not belong to the section before. */
    if (compare_points(&parser->offset, &(Point){0}) > 0 && !add_segment(parser, 0, fields, 1))
        return false;
    uint32_t line = 0;
    for (const char *at = mappings; *at; at += *at != '\0') {
        int count = read_deltas(&at, fields);
        if (count < 0 || (count > 0 && !add_segment(parser, line, fields, count)))
            return false;
        if (*at == ';') {
            line++;
            fields[0] = 0;
        } else if (*at && *at != ',') {
            return false;
        }
    }
    return true;
}

static bool parse_offset(Span object, Point *offset)
{
    Span members[2];
    skim_members(object, (const char *const[]){"\"line\"", "\"column\""}, members, 2);
    guint64 numbers[2];
    for (size_t i = 0; i < 2; i++) {
        g_autofree char *digits = g_strndup(members[i].at, (gsize)(members[i].end - members[i].at));
        if (!digits || !g_ascii_string_to_unsigned(digits, 10, 0, INT32_MAX, &numbers[i], NULL))
            return false;
    }
    *offset = (Point){(uint32_t)numbers[0], (uint32_t)numbers[1]};
    return true;
}

static bool parse_map(Parser *parser, Span object)
{
    Span members[KEY_COUNT], section;
    skim_members(object, map_keys, members, KEY_COUNT);
    if (!skim_is(members[KEY_VERSION], "3") && !skim_is(members[KEY_VERSION], "\"3\""))
        return false;
    if (!members[KEY_SECTIONS].at)
        return parse_section(parser, members);
    for (Span rest = skim_inside(members[KEY_SECTIONS], '['); skim_next(&rest, &section);) {
        Span parts[2];
        skim_members(section, (const char *const[]){"\"offset\"", "\"map\""}, parts, 2);
        skim_members(parts[1], map_keys, members, KEY_COUNT);
        if (!parse_offset(parts[0], &parser->offset) || !parse_section(parser, members))
            return false;
    }
    return true;
}

static void sort_segments(GArray *segments)
{
    for (guint i = 1; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        if (compare_points(segment - 1, segment) > 0) {
            g_array_sort(segments, compare_points);
            return;
        }
    }
}

SourceMap *source_map_parse(const char *json, size_t size, const char *directory, const ScriptText *text)
{
    /* A byte-order mark or the guard line )]}' may come first. */
    const char *brace = size > 0 && size <= SOURCE_MAP_MAX_BYTES ? memchr(json, '{', size) : NULL;
    Span object;
    if (!brace || !skim_next(&(Span){brace, json + size}, &object))
        return NULL;

    g_autoptr(SourceMap) map = g_new(SourceMap, 1);
    *map = (SourceMap){
        .segments = g_array_new(FALSE, FALSE, sizeof(Segment)),
        .renames = g_array_new(FALSE, FALSE, sizeof(Rename)),
        .sources = g_ptr_array_new(),
        .names = g_ptr_array_new(),
        .strings = g_string_chunk_new(1024),
    };
    if (!parse_map(&(Parser){.map = map, .directory = directory}, object))
        return NULL;
    sort_segments(map->segments);
    return source_map_fit(map, text) ? g_steal_pointer(&map) : NULL;
}

void source_map_free(SourceMap *map)
{
    if (!map)
        return;
    g_array_unref(map->segments);
    g_array_unref(map->renames);
    g_ptr_array_unref(map->sources);
    g_ptr_array_unref(map->names);
    g_string_chunk_free(map->strings);
    g_free(map);
}

/* The last entry on that line at or before that column. Each entry of `array` begins with a Point. */
static const void *entry_at(GArray *array, uint32_t line, uint32_t column)
{
    if (line == 0 || column == 0)
        return NULL;
    Point point = {line - 1, column - 1};
    size_t entry_size = g_array_get_element_size(array);
    const Point *found = NULL;
    for (size_t low = 0, high = array->len; low < high;) {
        size_t middle = (low + high) / 2;
        const void *entry = array->data + middle * entry_size;
        if (compare_points(entry, &point) > 0) {
            high = middle;
        } else {
            found = entry;
            low = middle + 1;
        }
    }
    return found && found->line == point.line ? found : NULL;
}

bool source_map_position(const SourceMap *map, uint32_t line, uint32_t column, SourcePosition *original)
{
    const Segment *segment = map ? entry_at(map->segments, line, column) : NULL;
    const char *file = segment && segment->source != NO_INDEX ? map->sources->pdata[segment->source] : NULL;
    if (file)
        *original = (SourcePosition){file, segment->original.line + 1, segment->original.column + 1};
    return file != NULL;
}

const char *source_map_function(const SourceMap *map, const char *name, uint32_t line, uint32_t column)
{
    const Rename *rename = map ? entry_at(map->renames, line, column) : NULL;
    if (!rename || column - 1 > rename->last_column || !map->names->pdata[rename->name])
        return name;
    glong length = 0;
    g_autofree gunichar2 *units = g_utf8_to_utf16(name, -1, NULL, &length, NULL);
    ScriptText identifier = {.units = units, .length = (size_t)length, .two_byte = true};
    bool is_same = units && identifier_hash(&identifier, 0, identifier.length) == rename->identifier_hash;
    return is_same ? map->names->pdata[rename->name] : name;
}
