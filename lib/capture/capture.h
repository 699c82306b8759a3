/* Live measuring: turns what the probe sees into the model's events. It runs on GLib's default main
 * context, in slices short enough to share it with a dashboard. */
#pragma once

#include "model/event.h"

typedef struct {
    const char *hook; /* NULL for the cheapest that works */
    uint64_t threshold_ns;
    bool profile;
    bool launched;
} CaptureOptions;

typedef struct Capture Capture;

Capture *capture_new(const CaptureOptions *options, GError **error);
void capture_free(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)

/* Emits RUN once these processes are being measured. For a launched command, it is held before its exec. */
bool capture_start(Capture *capture, const GArray *pids, EventFunc emit, void *context, GError **error);
/* Adds processes to a capture that has started. Those that are watched already cost little. */
bool capture_watch(Capture *capture, const GArray *pids, GError **error);
/* These two emit the interval so far, so neither may be called from an event. */
void capture_mark(Capture *capture, MarkKind kind);
void capture_finish(Capture *capture, EndReason reason, int command_status);

void capture_set_threshold(Capture *capture, uint64_t threshold_ns);
uint64_t capture_now_ns(const Capture *capture);
const char *capture_hook(const Capture *capture);

typedef struct {
    uint32_t loops_seen; /* ever */
    uint32_t loops;      /* now */
    uint32_t threads;    /* watched now, loops or not */
} Census;

Census capture_census(const Capture *capture);
