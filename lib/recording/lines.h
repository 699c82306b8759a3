/* The lines of a file that may be gzip, of bounded length, without blank ones or a byte-order mark. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Lines Lines;

/* "-" is standard input. */
Lines *lines_open(const char *path, GError **error);
void lines_free(Lines *lines);

/* The next line, which holds until the next call. NULL at the end, or with `error` set. A line that cannot be
 * a JSON object is given as soon as that is plain, cut short, so that a huge file of another kind is not
 * read. */
const char *lines_next(Lines *lines, size_t *length, GError **error);

/* The path made printable, or "standard input". */
const char *lines_name(const Lines *lines);
uint64_t lines_number(const Lines *lines);
/* 0 where it is not a regular file. */
uint64_t lines_file_bytes(const Lines *lines);
uint64_t lines_read_bytes(const Lines *lines);
