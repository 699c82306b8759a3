/* The V8 walker and decoder on saved memory, and the perf map on text. */
#include "stack/v8/perf_map.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/v8_replay.h"

static void fuzz_perf_map(const uint8_t *data, size_t size)
{
    g_autoptr(PerfMap) map = perf_map_new(NULL);
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        perf_map_add_line(map, line);
        frame_unref(perf_map_find(map, g_ascii_strtoull(line, NULL, 16)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(SavedIsolate)) {
        fuzz_perf_map(data, size);
        return 0;
    }
    SavedIsolate saved;
    g_autoptr(Memory) memory = replay_open_isolate(data, size, &saved);
    g_autoptr(GArray) frames = script_frames_new();
    replay_decode(&saved, memory, memory, frames);
    return 0;
}
