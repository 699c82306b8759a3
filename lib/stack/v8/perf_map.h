/* The names of compiled code that Node writes to /tmp/perf-PID.map under --perf-basic-prof. They stand in
 * where V8's heap cannot be read. */
#pragma once

#include "model/frame.h"
#include "stack/stack_reader.h"
#include "target/process.h"

typedef struct PerfMap PerfMap;

/* The process must outlive it. With NULL, it holds only what it is given. */
PerfMap *perf_map_new(const Process *process);
void perf_map_free(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)

/* Takes in "START SIZE NAME", which replaces whatever it overlaps. Any text is accepted. */
void perf_map_add_line(PerfMap *map, const char *line);

/* A new reference, or NULL. It first takes in what was added to the file. */
Frame *perf_map_find(PerfMap *map, uint64_t pc);
/* A small builtin keeps no frame, so the unwinder steps over the function that called it. Puts that back. */
void perf_map_restore_caller(PerfMap *map, const RawSample *sample, Stack **stack);
