/* co_linetable: where in the source each instruction comes from. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t start, end;         /* the instructions, in bytes */
    int64_t line, end_line;     /* 0 where they come from no line */
    int64_t column, end_column; /* in bytes of UTF-8, from 0; -1 where unknown */
} Location;

typedef struct {
    const uint8_t *at, *end;
    int64_t line, offset;
} LocationReader;

/* The table must outlive it. */
LocationReader locations_open(GBytes *table, uint32_t first_line);
bool locations_next(LocationReader *reader, Location *location);
bool locations_find(LocationReader reader, int64_t instruction, Location *location);
