/* What page.js draws. Every list is cut to a fixed length, so the page's size does not follow the
 * recording's. Durations and times are in milliseconds. */
#pragma once

#include <jansson.h>

#include "summary/summary.h"

json_t *html_data(const Summary *summary);
