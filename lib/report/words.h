/* Phrases that the text report and the plain lines share. */
#pragma once

#include "model/stall.h"

/* Local time, in a g_date_time_format format. */
char *wall_text(int64_t wall_ns, const char *format);
/* "file: read /srv/menu.json, in fs.readFileSync, poll phase" */
char *stall_circumstances(const Stall *stall);
