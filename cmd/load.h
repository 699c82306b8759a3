/* Recordings named on the command line. */
#pragma once

#include "model/event.h"

/* recordings_read, showing progress on a terminal once it has taken a second. */
bool load_recordings(const char *const *paths, EventFunc emit, void *context, GError **error);
