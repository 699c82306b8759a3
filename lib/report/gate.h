/* A gate's judgement and a diff, for people and for CI systems. The caller checks `out` when it closes it. */
#pragma once

#include <stdio.h>

#include "summary/judgement.h"

#define GATE_LISTED_LOOPS 8 /* in text and on GitHub; JUnit has them all */

/* `root` is the checkout's directory, or NULL: paths inside it are written relative to it. */
void gate_write_text(const Judgement *judgement, const char *root, FILE *out);
void gate_write_junit(const Judgement *judgement, const char *root, FILE *out);
/* GitHub Actions: workflow commands for standard output, and Markdown for the job's summary. */
void gate_write_annotations(const Judgement *judgement, const char *root, FILE *out);
void gate_write_job_summary(const Judgement *judgement, const char *root, FILE *out);

void diff_write_text(const Comparison *comparison, const char *root, FILE *out);
