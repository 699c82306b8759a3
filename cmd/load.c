#include "cmd/load.h"

#include <stdio.h>
#include <unistd.h>

#include "recording/reader.h"

#define QUIET_US G_USEC_PER_SEC
#define REDRAW_US (G_USEC_PER_SEC / 10)

typedef struct {
    gint64 start_us, drawn_us;
    int width;
} Progress;

static void draw_progress(double fraction, void *context)
{
    Progress *progress = context;
    gint64 now_us = g_get_monotonic_time();
    if (now_us - progress->start_us < QUIET_US || now_us - progress->drawn_us < REDRAW_US)
        return;
    progress->drawn_us = now_us;
    if (fraction < 0)
        progress->width =
            fprintf(stderr, "\rReading: %3d s", (int)((now_us - progress->start_us) / G_USEC_PER_SEC));
    else
        progress->width = fprintf(stderr, "\rReading: %3.0f %%", 100 * fraction);
}

bool load_recordings(const char *const *paths, EventFunc emit, void *context, GError **error)
{
    Progress progress = {.start_us = g_get_monotonic_time()};
    bool is_read =
        recordings_read(paths, emit, context, isatty(STDERR_FILENO) ? draw_progress : NULL, &progress, error);
    if (progress.width > 0)
        fprintf(stderr, "\r%*s\r", progress.width, "");
    return is_read;
}
