/* What the writer and the reader agree on. docs/recording.md explains it. */
#pragma once

#include "model/event.h"

#define RECORDING_FORMAT 1

#define RECORDING_MAX_LINE_BYTES (8U << 20)
#define RECORDING_MAX_LOOPS 1000000U
#define RECORDING_MAX_BINS 8192U
#define RECORDING_MAX_ID 65535U /* of a frame or a stack; ids are reused */
#define RECORDING_MAX_TIME_NS (UINT64_C(1) << 62)
#define RECORDING_MAX_DURATION_NS (UINT64_C(1) << 58) /* nine years */

/* Appends the entry's bins, `open` and `carried` as text that needs no escaping. Close bins are joined. */
void turns_encode(const LoopInterval *entry, GString *text);
/* Fills a new entry. False if the text is malformed or a series' sum is impossible. */
bool turns_decode(const char *text, LoopInterval *entry);
