/* A live run as plain lines: one a second, and one for each stall. */
#pragma once

#include <stdio.h>

#include "summary/summary.h"

/* `summary` is live, and has been given `event` already. */
void report_line(const Summary *summary, const Event *event, FILE *out);
