/* Numbers distinct values from 0, in order of appearance, for formats that refer to a table. */
#pragma once

#include <glib.h>

/* The values stay the caller's. */
typedef struct {
    GHashTable *numbers;
    GPtrArray *values;
} Numbering;

Numbering numbering_new(GHashFunc hash, GEqualFunc equal);
guint numbering_of(Numbering *numbering, const void *value);
void numbering_clear(Numbering *numbering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Numbering, numbering_clear)
