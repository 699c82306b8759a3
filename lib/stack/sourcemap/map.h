/* A loaded map, as the files of this folder share it. Here lines and columns count from 0. */
#pragma once

#include "stack/sourcemap/sourcemap.h"

#define NO_INDEX UINT32_MAX

typedef struct {
    uint32_t line, column;
} Point;

typedef struct {
    Point generated; /* first, as in Rename: both are searched by it */
    Point original;
    uint32_t source; /* NO_INDEX where the generated code has no origin */
    uint32_t name;   /* or NO_INDEX */
} Segment;

/* An identifier that was written under another name, and may name a function that starts in the columns
 * from its end up to `last_column`. */
typedef struct {
    Point end;
    uint32_t last_column;
    uint32_t identifier_hash;
    uint32_t name;
} Rename;

struct SourceMap {
    GArray *segments;           /* ascending */
    GArray *renames;            /* ascending */
    GPtrArray *sources, *names; /* an entry may be NULL */
    GStringChunk *strings;
};

static inline gunichar script_unit(const ScriptText *text, size_t index)
{
    return text->two_byte ? ((const uint16_t *)text->units)[index] : ((const uint8_t *)text->units)[index];
}

static inline bool is_line_end(gunichar unit)
{
    return unit == '\n' || unit == '\r' || unit == 0x2028 || unit == 0x2029;
}

/* Holds the segments against the text, and fills `renames`. False if the map was made for another text. */
bool source_map_fit(SourceMap *map, const ScriptText *text);
uint32_t identifier_hash(const ScriptText *text, size_t start, size_t end);

/* The path that a file:// URL or a URL with no scheme means; NULL for other schemes. */
char *url_path(const char *url, const char *directory);
