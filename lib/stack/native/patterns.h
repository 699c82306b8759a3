#pragma once

#include <glib.h>
#include <stdbool.h>

/* `patterns` ends with NULL; in each, '*' stands for any text. */
static inline bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && !g_pattern_match_simple(*patterns, text))
        patterns++;
    return *patterns != NULL;
}
