/* Source maps (ECMA-426): from a place in generated JavaScript back to the place that was written.
 * Lines and columns count from 1, as in Frame; a column counts UTF-16 units, as V8 does. */
#pragma once

#include "target/process.h"

#define SOURCE_MAP_MAX_BYTES (128U << 20)
#define SOURCE_MAP_MAX_SEGMENTS (8U << 20)

/* A script's text as V8 holds it. It is only read during the call that it is given to. */
typedef struct {
    const void *units; /* Latin-1 bytes, or UTF-16 units */
    size_t length;     /* in units */
    bool two_byte;
} ScriptText;

typedef struct SourceMap SourceMap;

/* The map of the script at `path` (absolute, or a file:// URL): the one that its last sourceMappingURL
 * comment holds or names, else PATH.map. NULL if there is none, or it is broken, past a limit, or evidently
 * made for another text. Reads inside the process's root, and never from the network. Call it once for each
 * script: it takes time in proportion to the map. */
SourceMap *source_map_find(const Process *process, const char *path, const ScriptText *text);

/* The same from the map's JSON. Relative sources resolve against `directory`. */
SourceMap *source_map_parse(const char *json, size_t size, const char *directory, const ScriptText *text);

void source_map_free(SourceMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceMap, source_map_free)

typedef struct {
    const char *file; /* the map keeps it; not yet printable */
    uint32_t line, column;
} SourcePosition;

/* False where the position is unmapped or `map` is NULL: keep the generated one. */
bool source_map_position(const SourceMap *map, uint32_t line, uint32_t column, SourcePosition *original);

/* The name that the function called `name` was written with; `name` itself where the map does not tell or
 * is NULL. The position is where V8 says that the function starts: at or just after its name. */
const char *source_map_function(const SourceMap *map, const char *name, uint32_t line, uint32_t column);
