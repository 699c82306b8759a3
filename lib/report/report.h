/* The formats of `looplag report`: one file each, and one row in the table in report.c. */
#pragma once

#include <stdio.h>

#include "summary/summary.h"

/* Fails only where the summary cannot be put in this format. The caller checks `out` when it closes it. */
typedef bool (*ReportFunc)(const Summary *summary, FILE *out, GError **error);

typedef struct {
    const char *name;
    const char *endings[4]; /* of the file names that imply it, such as ".json"; the longest match wins */
    bool binary;            /* not for a terminal */
    ReportFunc write;
} ReportFormat;

/* In any letter case. The error lists the formats. */
const ReportFormat *report_format_named(const char *name, GError **error);
/* The format that a file's name implies, or NULL. */
const ReportFormat *report_format_of_path(const char *path);
/* "text, json, ..." */
char *report_format_names(void);

/* Never fails. `watch` and `record` print it when they end. */
bool report_text(const Summary *summary, FILE *out, GError **error);
bool report_json(const Summary *summary, FILE *out, GError **error);
