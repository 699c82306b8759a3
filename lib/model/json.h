/* The model as JSON, where the recording and the JSON report agree. Each returns a new reference. */
#pragma once

#include <jansson.h>

#include "model/event.h"

/* Fifteen digits give any duration below eleven days to the nanosecond, and no binary noise. */
#define JSON_LINE_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

json_t *ms_json(uint64_t duration_ns);
json_t *count_json(uint64_t count);
/* To four decimal places. */
json_t *share_json(double share);
/* Null for NULL. */
json_t *frame_json(const Frame *frame);
/* Milliseconds under each name, zeros left out. */
json_t *split_json(const uint64_t *time_ns, const char *const *names, size_t count);
json_t *lost_json(const Lost *lost);
json_t *notice_json(const Notice *notice);
json_t *loop_json(const Loop *loop);
/* All but its stacks. */
json_t *stall_json(const Stall *stall, int32_t pid, int32_t tid);
