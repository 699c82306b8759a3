/* A script, and after a zero byte what every file beside it holds. */
#include <string.h>

#include "stack/sourcemap/sourcemap.h"
#include "tests/fuzz/fuzz.h"

static const uint8_t *file_start, *file_end;

/* Stands in for the real one, so that no path in the input reaches the file system. */
GBytes *process_read_file(G_GNUC_UNUSED const Process *process, G_GNUC_UNUSED const char *path,
                          G_GNUC_UNUSED size_t max_bytes)
{
    return g_bytes_new(file_start, (gsize)(file_end - file_start));
}

static void look_up(const SourceMap *map)
{
    for (uint32_t line = 0; map && line < 4; line++) {
        for (uint32_t column = 0; column < 300; column += 3) {
            SourcePosition position;
            if (source_map_position(map, line, column, &position))
                g_assert_true(*position.file && position.line > 0 && position.column > 0);
            g_assert_true(*source_map_function(map, "r", line, column));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *zero = memchr(data, 0, size);
    size_t length = zero ? (size_t)(zero - data) : size;
    g_autofree uint16_t *wide = g_new(uint16_t, length + 1);
    for (size_t i = 0; i < length; i++)
        wide[i] = data[i] < 0x80 ? data[i] : (uint16_t)(data[i] << 8);
    ScriptText text = size % 2 ? (ScriptText){wide, length, true} : (ScriptText){data, length, false};
    file_end = data + size;
    file_start = zero ? zero + 1 : file_end;
    g_autoptr(SourceMap) map = source_map_find(NULL, "file:///srv/dist/a.js", &text);
    look_up(map);
    return 0;
}
